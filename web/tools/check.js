// `gridstride check`, in a headless browser.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";

import { BROWSERS } from "./session.js";

const USAGE =
  "usage: npm --prefix web run check -- FILE-OR-FOLDER... [--device webgpu|cpu] [--browser chromium|firefox]";
const SECONDS_PER_CASE = 120;

/** @typedef {{ place: string, text: string }} Line */

/** @type {(path: string) => Line[]} */
function readCases(path) {
  // npm runs its scripts in web/.
  const locate = (/** @type {string} */ file) => resolve(process.env.INIT_CWD ?? ".", file);
  const inFolder = () => readdirSync(locate(path)).filter((name) => name.endsWith(".jsonl"));
  const files = statSync(locate(path)).isDirectory()
    ? inFolder()
        .sort()
        .map((name) => join(path, name))
    : [path];
  const lines = files.flatMap((file) =>
    readFileSync(locate(file), "utf8")
      .split("\n")
      .flatMap((text, index) => (text.trim() ? [{ place: `${file}:${index + 1}`, text }] : [])),
  );
  if (lines.length === 0) throw new Error(`${path} holds no cases`);
  return lines;
}

/** @type {(session: import("./session.js").Session, lines: Line[], backend: string) => Promise<number>} */
async function countFailures(session, lines, backend) {
  // Naming the backend rules out the fallback.
  await session.evaluate(`Promise.all([gridstride.open({ backend: "${backend}" }), import("/tools/judge.js")]).then(
    ([device, { judge }]) => void (globalThis.judge = (text) => judge(text, device)))`);
  let failed = 0;
  for (const [index, { place, text }] of lines.entries()) {
    if (process.stderr.isTTY) process.stderr.write(`${index}/${lines.length}\r`);
    const verdict = /** @type {Promise<{ id?: string, reason?: string }>} */ (
      session.evaluate(`judge(${JSON.stringify(text)})`)
    );
    const result = await Promise.race([verdict, setTimeout(SECONDS_PER_CASE * 1000, undefined, { ref: false })]);
    if (!result) throw new Error(`${place} gave no result in ${SECONDS_PER_CASE} s`);
    if (result.reason === undefined) continue;
    failed++;
    console.log(`${result.id ? `${result.id} (${place})` : place}: ${result.reason.trim()}`);
  }
  return failed;
}

/** @returns {{ paths: string[], backend: string, openBrowser: typeof import("./firefox.js").openFirefox }} */
function readArguments() {
  try {
    const { values, positionals } = parseArgs({
      options: { device: { type: "string", default: "webgpu" }, browser: { type: "string", default: "chromium" } },
      allowPositionals: true,
    });
    const [backend, openBrowser] = [values.device, BROWSERS.get(values.browser)];
    if (positionals.length > 0 && ["webgpu", "cpu"].includes(backend) && openBrowser) {
      return { paths: positionals, backend, openBrowser };
    }
  } catch (error) {
    console.error(String(error));
  }
  console.error(USAGE);
  return process.exit(2);
}

const { paths, backend, openBrowser } = readArguments();
let session;
try {
  const lines = paths.flatMap(readCases);
  session = await openBrowser({ webgpu: backend === "webgpu" });
  const failed = await countFailures(session, lines, backend);
  console.log(`${lines.length - failed} passed, ${failed} failed`);
  process.exitCode = failed === 0 ? 0 : 1;
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
} finally {
  await session?.close();
}
