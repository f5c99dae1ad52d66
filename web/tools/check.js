// `gridstride check`, in headless Chromium.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";

import { launch, serve } from "./browser.js";
import { WEB } from "./paths.js";

const USAGE = "usage: npm --prefix web run check -- FILE-OR-FOLDER... [--device webgpu|cpu]";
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

/** @type {(page: import("playwright-core").Page, lines: Line[], backend: import("gridstride").Backend) => Promise<number>} */
async function countFailures(page, lines, backend) {
  const judge = await page.evaluateHandle(async (backend) => {
    const [{ open }, { judge }] = await Promise.all([import("gridstride"), import("./judge.js")]);
    // Naming the backend rules out the fallback.
    const device = await open({ backend });
    return (/** @type {string} */ text) => judge(text, device);
  }, backend);
  let failed = 0;
  for (const [index, { place, text }] of lines.entries()) {
    if (process.stderr.isTTY) process.stderr.write(`${index}/${lines.length}\r`);
    const verdict = judge.evaluate((judge, text) => judge(text), text);
    const result = await Promise.race([verdict, setTimeout(SECONDS_PER_CASE * 1000, undefined, { ref: false })]);
    if (!result) throw new Error(`${place} gave no result in ${SECONDS_PER_CASE} s`);
    if (result.reason === undefined) continue;
    failed++;
    console.log(`${result.id ? `${result.id} (${place})` : place}: ${result.reason.trim()}`);
  }
  return failed;
}

/** @returns {{ paths: string[], backend: import("gridstride").Backend }} */
function readArguments() {
  try {
    const { values, positionals } = parseArgs({ options: { device: { type: "string" } }, allowPositionals: true });
    const backend = values.device ?? "webgpu";
    if (positionals.length > 0 && (backend === "webgpu" || backend === "cpu")) return { paths: positionals, backend };
  } catch (error) {
    console.error(String(error));
  }
  console.error(USAGE);
  return process.exit(2);
}

const { paths, backend } = readArguments();
let server, browser;
try {
  const lines = paths.flatMap(readCases);
  server = await serve(WEB);
  browser = await launch({ webgpu: backend === "webgpu" });
  const page = await browser.newPage();
  await page.goto(`${server.url}tools/blank.html`);
  const failed = await countFailures(page, lines, backend);
  console.log(`${lines.length - failed} passed, ${failed} failed`);
  process.exitCode = failed === 0 ? 0 : 1;
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
} finally {
  await browser?.close();
  await server?.close();
}
