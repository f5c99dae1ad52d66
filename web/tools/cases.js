// Reads case files.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

import { ROOT } from "./paths.js";

/** @typedef {{ place: string, text: string }} Line */

/** @type {(path: string) => Line[]} */
export function readCases(path) {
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

/** @type {(line: Line) => string} */
export function formulaOf({ text }) {
  return JSON.parse(text).formula;
}

/** @type {(formulas: string[]) => import("./methods.js").Node[][]} Python's. */
export function syntaxTrees(formulas) {
  const input = JSON.stringify(formulas);
  const tool = join(ROOT, "tests/tools/syntax_trees.py");
  return JSON.parse(execFileSync("python3", [tool], { input, encoding: "utf8", maxBuffer: Infinity }));
}
