// Browsers, pages and the native command, for the tests of one file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { PNG } from "pngjs";

import { launch, serve } from "../tools/browser.js";
import { ROOT, TARGET, WEB } from "../tools/paths.js";

export const BACKENDS = ["webgpu", "cpu"];
/** For a test. A promise that hangs must fail it. */
export const PATIENCE = { timeout: 240_000 };

const contexts = new Map();
const servers = new Map();
export const scratch = mkdtempSync(join(tmpdir(), "gridstride-"));

after(async () => {
  for (const context of contexts.values()) await context.browser().close();
  for (const server of servers.values()) await server.close();
  rmSync(scratch, { recursive: true, force: true });
});

/** Calls `body` with a new page, and fails if that page logs an error or a WebGPU warning, or leaves one uncaught. */
export async function visit({ folder = WEB, path = "tools/blank.html", webgpu = true, before, handler }, body) {
  if (!contexts.has(webgpu)) contexts.set(webgpu, await (await launch({ webgpu })).newContext());
  const site = handler ?? folder;
  if (!servers.has(site)) servers.set(site, await serve(folder, handler));
  const page = await contexts.get(webgpu).newPage();
  const complaints = [];
  page.setDefaultTimeout(PATIENCE.timeout / 2);
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (line) => {
    if (line.type() === "error" || line.text().includes("While calling")) complaints.push(line.text());
  });
  try {
    if (before) await page.addInitScript(before);
    await page.goto(servers.get(site).url + path);
    const result = await body(page);
    assert.deepEqual(complaints, []);
    return result;
  } finally {
    await page.close();
  }
}

/**
 * Runs `body(device, failure)` in a page, where `await failure(() => …)` gives the error of what must fail.
 * Naming the backend rules out the fallback.
 */
export function onDevice(backend, body, before) {
  const failure = async (action) => {
    try {
      await action();
    } catch (error) {
      return error instanceof Error ? `${error.kind ?? error.name}: ${error.message}` : "not an Error";
    }
    return "no error";
  };
  const call = `gridstride.open({ backend: "${backend}", linalg: true }).then((device) => (${body})(device, ${failure}))`;
  return visit({ before }, (page) => page.evaluate(call));
}

/** A test for each backend, in which `check` judges what `body` returns from the page. */
export function onBoth(name, body, check) {
  for (const backend of BACKENDS) {
    test(`${name} (${backend})`, PATIENCE, async () => check(await onDevice(backend, body), backend));
  }
}

/** Runs the native command, which `cargo build --features cli` makes. */
export function native(...args) {
  const command = process.env.GRIDSTRIDE_COMMAND ?? join(TARGET, "debug/gridstride");
  return execFileSync(command, [...args, "--device=cpu"], { cwd: ROOT, encoding: "utf8" });
}

/** Runs a native example, which scripts/test.sh builds. */
export function example(name, ...args) {
  const env = { ...process.env, GRIDSTRIDE_DEVICE: "cpu", GRIDSTRIDE_CACHE: "off" };
  return execFileSync(join(TARGET, "debug/examples", name), args, { cwd: ROOT, encoding: "utf8", env });
}

export function decodeDataUrl(url) {
  return PNG.sync.read(Buffer.from(url.split(",")[1], "base64"));
}

export function matchEach(texts, patterns) {
  assert.equal(texts.length, patterns.length);
  patterns.forEach((pattern, index) => assert.match(texts[index], pattern));
}

/** Measures from outside the library, and leaves the garbage collector no way to free anything for it. */
export function watchMemory() {
  const { instantiateStreaming } = WebAssembly;
  const { createBuffer } = GPUDevice.prototype;
  const { destroy } = GPUBuffer.prototype;
  const buffers = new Set();
  let memory;
  WebAssembly.instantiateStreaming = async (...args) => {
    const result = await instantiateStreaming(...args);
    memory = result.instance.exports.memory;
    return result;
  };
  GPUDevice.prototype.createBuffer = function (descriptor) {
    const buffer = createBuffer.call(this, descriptor);
    buffers.add(buffer);
    return buffer;
  };
  GPUBuffer.prototype.destroy = function () {
    buffers.delete(this);
    destroy.call(this);
  };
  FinalizationRegistry.prototype.register = () => {};
  globalThis.measure = () => ({
    wasm: memory.buffer.byteLength,
    gpu: [...buffers].reduce((bytes, { size }) => bytes + size, 0),
  });
}
