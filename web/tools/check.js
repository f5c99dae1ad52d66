// `gridstride check`, in a headless browser.

import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";

import { formulaOf, readCases, syntaxTrees } from "./cases.js";
import { readDeclarations } from "./generate.js";
import { BROWSERS } from "./session.js";

const USAGE =
  "usage: npm --prefix web run check -- FILE-OR-FOLDER... [--device webgpu|cpu] [--browser chromium|firefox] [--methods]";
const SECONDS_PER_CASE = 120;

/** @type {(session: import("./session.js").Session, lines: import("./cases.js").Line[], backend: string, methods: boolean) => Promise<number>} */
async function countFailures(session, lines, backend, methods) {
  // Naming the backend rules out the fallback.
  await session.evaluate(`(async () => {
    const device = await gridstride.open({ backend: "${backend}", linalg: true });
    const [{ judge }, { throughMethods }] = await Promise.all([import("/tools/judge.js"), import("/tools/methods.js")]);
    const declarations = ${JSON.stringify(methods && readDeclarations())};
    const call = (holder, name, args) => holder[name](...args);
    globalThis.judge = async (text, tree) => {
      const verdict = await judge(text, device);
      if (verdict.reason !== undefined || !declarations) return verdict;
      const evaluate = (scope, inputs) => throughMethods(tree, inputs, { scope, declarations, call });
      const { id, reason } = await judge(text, device, evaluate);
      return { id, reason: reason && "through the methods, " + reason };
    };
  })()`);
  const trees = methods ? syntaxTrees(lines.map(formulaOf)) : [];
  let failed = 0;
  for (const [index, { place, text }] of lines.entries()) {
    if (process.stderr.isTTY) process.stderr.write(`${index}/${lines.length}\r`);
    const verdict = /** @type {Promise<{ id?: string, reason?: string }>} */ (
      session.evaluate(`judge(${JSON.stringify(text)}, ${JSON.stringify(trees[index])})`)
    );
    const result = await Promise.race([verdict, setTimeout(SECONDS_PER_CASE * 1000, undefined, { ref: false })]);
    if (!result) throw new Error(`${place} gave no result in ${SECONDS_PER_CASE} s`);
    if (result.reason === undefined) continue;
    failed++;
    console.log(`${result.id ? `${result.id} (${place})` : place}: ${result.reason.trim()}`);
  }
  return failed;
}

/** @returns {{ paths: string[], backend: string, methods: boolean, openBrowser: typeof import("./firefox.js").openFirefox }} */
function readArguments() {
  try {
    const { values, positionals } = parseArgs({
      options: {
        device: { type: "string", default: "webgpu" },
        browser: { type: "string", default: "chromium" },
        methods: { type: "boolean", default: false },
      },
      allowPositionals: true,
    });
    const [backend, openBrowser] = [values.device, BROWSERS.get(values.browser)];
    if (positionals.length > 0 && ["webgpu", "cpu"].includes(backend) && openBrowser) {
      return { paths: positionals, backend, methods: values.methods, openBrowser };
    }
  } catch (error) {
    console.error(String(error));
  }
  console.error(USAGE);
  return process.exit(2);
}

const { paths, backend, methods, openBrowser } = readArguments();
let session;
try {
  const lines = paths.flatMap(readCases);
  session = await openBrowser({ webgpu: backend === "webgpu" });
  const failed = await countFailures(session, lines, backend, methods);
  console.log(`${lines.length - failed} passed, ${failed} failed`);
  process.exitCode = failed === 0 ? 0 : 1;
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
} finally {
  await session?.close();
}
