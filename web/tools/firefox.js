// Headless Firefox. Playwright drives only builds of its own, so the page asks our server for its work.

import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

import { serve } from "./browser.js";
import { WEB } from "./paths.js";

const SECONDS_TO_START = 120;
const PREFERENCES = {
  "gfx.webgpu.ignore-blocklist": true,
  "media.navigator.streams.fake": true,
  "media.navigator.permission.disabled": true,
  "media.autoplay.default": 0,
  "dom.max_script_run_time": 0,
  "network.http.response.timeout": 0,
  // Nothing leaves this machine.
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.update.disabledForTesting": true,
  "app.normandy.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "browser.safebrowsing.update.enabled": false,
  "browser.newtabpage.enabled": false,
  "browser.aboutwelcome.enabled": false,
  "browser.preonboarding.enabled": false,
  "dom.push.connection.enabled": false,
};

/**
 * WebGPU is whichever Vulkan driver the system has.
 * @param {{ webgpu: boolean }} options
 * @returns {Promise<import("./session.js").Session>}
 */
export async function openFirefox({ webgpu }) {
  const profile = mkdtempSync(join(tmpdir(), "gridstride-firefox-"));
  const preferences = Object.entries({ ...PREFERENCES, "dom.webgpu.enabled": webgpu });
  writeFileSync(
    join(profile, "user.js"),
    preferences.map(([name, value]) => `user_pref("${name}", ${value});\n`).join(""),
  );

  const page = new EventEmitter();
  const server = await serve(WEB, (request, response, next) => {
    if (request.url !== "/remote") return next();
    json(request).then((outcome) => page.emit("outcome", outcome, response), next);
  });
  const args = ["--headless", "--no-remote", "--profile", profile, `${server.url}tools/blank.html?remote`];
  const firefox = spawn(process.env.FIREFOX ?? "firefox", args, { stdio: "ignore" });
  const ended = new Promise((resolve) => {
    firefox.on("error", () => resolve("there is no Firefox on PATH; install it, or set FIREFOX to its path"));
    firefox.on("exit", (code, signal) => resolve(`Firefox ended with ${signal ?? code}`));
  });
  /** @param {AbortSignal} [signal] */
  const outcome = (signal) =>
    Promise.race([
      once(page, "outcome", { signal }),
      ended.then((reason) => Promise.reject(new Error(String(reason)))),
    ]);

  const close = async () => {
    firefox.kill();
    await ended;
    await server.close();
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  };
  let [, waiting] = await outcome(AbortSignal.timeout(SECONDS_TO_START * 1000)).catch(
    async (/** @type {Error} */ error) => {
      await close();
      throw error.name === "AbortError" ? new Error(`Firefox showed no page in ${SECONDS_TO_START} s`) : error;
    },
  );
  /** @type {(expression: string) => Promise<unknown>} */
  const evaluate = async (expression) => {
    waiting.end(expression);
    const [{ value, error }, response] = await outcome();
    waiting = response;
    if (error !== undefined) throw new Error(error);
    return value;
  };
  return { evaluate, close };
}
