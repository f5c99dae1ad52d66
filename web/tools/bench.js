// Times the package's CPU backend under Node: `node tools/bench.js [FOLDER]`, where the default is dist/.

import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { WEB } from "./paths.js";

const ROUNDS = 15;
const INPUTS = { x: "normal(1 << 20, 1)", a: "normal((512, 512), 2)", w: "normal((2048, 2048), 3)" };
const FORMULAS = [
  "a @ a",
  "astype(a, float64) @ astype(a, float64)",
  "w @ w[0]",
  "w[0] @ w",
  "x * 2 + x * x - 1",
  "sqrt(abs(x)) / maximum(x, 1)",
  "exp(x)",
  "sum(x)",
  "sum(w, 0)",
  "softmax(a)",
];

const folder = resolve(process.argv[2] ?? join(WEB, "dist"));
const { open } = /** @type {typeof import("gridstride")} */ (
  await import(pathToFileURL(join(folder, "index.js")).href)
);
const device = await open({ backend: "cpu", wasm: readFileSync(join(folder, "gridstride_bg.wasm")) });
const made = await Promise.all(Object.entries(INPUTS).map(async ([name, text]) => [name, await device.run(text)]));
const inputs = Object.fromEntries(made);
device.eval(...Object.values(inputs));
for (const formula of FORMULAS) {
  let best = Infinity;
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    await device.scope(async (scope) => device.eval(await scope.run(formula, inputs)));
    await device.wait();
    best = Math.min(best, performance.now() - start);
  }
  console.log(`${best.toFixed(2).padStart(8)} ms  ${formula}`);
}
