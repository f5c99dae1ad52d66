// The declared types take every call that the cases make, hold what it really gives, and refuse mistakes.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { open } from "gridstride";

import { formulaOf, readCases, syntaxTrees } from "../tools/cases.js";
import { readDeclarations } from "../tools/generate.js";
import { judge } from "../tools/judge.js";
import { camelCase, isArray, throughMethods } from "../tools/methods.js";
import { ROOT, WEB } from "../tools/paths.js";
import { PATIENCE, scratch } from "./harness.js";

/** For the functions that no case calls. The methods must give what these give as formulas. */
const FURTHER = `
  select(x > 0, x, 1.0) + isfinite(x) + copysign(x, -1.0) + idy(x) + nextafter(x, 9.0) + ln(a) + sig(x) + quad(x)
  bitcast(x, int32) + allclose(x, x) + zeros_like(x, int32) + ones_like(x, int32) + full_like(i[0], 16777217)
  linspace(0.0, 1.0, 4) + uniform(4, 1) + normal([4], 2) + exponential(4, split_seed(3)[1])
  integers(-2, 9, [4], 1) + bernoulli(0.5, 4, 2) + categorical(x, 3) + permutation(4, 4) + choice(7, 4, 5)
  broadcast_to(squeeze(expand_dims(x[0], [0, 2]), 2), [4, 4]) + stop_gradient(x) + sliding_window_view(x, 4, 1)[:, 0]
  split(x, [1, 3], 1)[1] + split(x, 2, axis=1)[0] + vector_norm(x, 3.0)
  searchsorted_right(i, [1, 16777217]) + dynamic_slice(i, 1, 2) + set_dynamic_slice(i, 1, [16777217, 2])[1:3]
  index_put(i, [0, 3], 16777217) + bincount([0, 3, 3])
  outer(x[0], x[1]) + solve_with_status(a, x).solution + inv_with_status(a).inverse + lu_solve(lu_factor(a), x)
  cho_solve((cholesky_with_status(a).factor, True), x) + eigh_with_status(a).eigenvalues + svd_with_status(a).S
  abs(eig(a).eigenvalues) + sparse_matmul([1.0, 2.0], [0, 3], [0, 1, 1, 2, 2], x[0])
  irfftn(ihfftn(x)) + hfft2(ihfft2(x)) + hfftn(ihfftn(x)) + idct(dct(x, 3), norm='ortho')
  dropout(x, 0.5, 1) + sample_logits(x, 2, top_k=2) + resize(x[:2], [4, 4], 'cubic')
  w = tile(x, [1, 8]); q = quantize(w, 8); quantized_matmul(w, q[0], q[1], bits=8) + dequantize(q[0], q[1], bits=8)[0, 0]`;

const spellings = ({ name, aliases }) => [name, ...aliases].map(camelCase);

function typeErrors(file) {
  const paths = { gridstride: [join(WEB, "dist/index.d.ts")] };
  const compilerOptions = { target: "es2022", module: "preserve", strict: true, noEmit: true, types: [], paths };
  writeFileSync(join(scratch, "tsconfig.json"), JSON.stringify({ compilerOptions, files: [file] }));
  const tsc = join(WEB, "node_modules/typescript/bin/tsc");
  const { status, stdout } = spawnSync(process.execPath, [tsc], { cwd: scratch, encoding: "utf8" });
  return status === 0 ? stdout : stdout || "tsc failed";
}

/** TypeScript for a value like this one. Numbers that a type can name stay as they are. */
function spelled(value) {
  if (isArray(value)) return value.dtype;
  if (Array.isArray(value)) return `[${value.slice(0, 6).map(spelled).join(", ")}]`;
  if (typeof value === "bigint") return "1n";
  if (typeof value === "number") return [0, 1, 2, 3].includes(value) ? String(value) : "4";
  if (Object(value) !== value) return JSON.stringify(value);
  return `{ ${Object.entries(value).map(([key, item]) => `${key}: ${spelled(item)}`)} }`;
}

/** A statement that compiles if the call does, and if its declared result could be the real one. */
function statement(call, result, waits) {
  const getters = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(result)));
  const names = Array.isArray(result) ? getters.filter(([, { get }]) => get).map(([name]) => name) : [];
  const items = spelled(Array.isArray(result) ? [...result] : result);
  const named = spelled(Object.fromEntries(names.map((name) => [name, result[name]])));
  const real = names.length > 0 ? `Object.assign(tuple(...${items} as const), ${named} as const)` : items;
  return `{ let result = ${waits ? `await awaited(${call})` : call}; result = ${real}; }`;
}

test("the types fit every call of the cases, and every function is called", PATIENCE, async () => {
  const [device, declarations] = [await open(), readDeclarations()];
  const [statements, called] = [new Set(), new Set()];
  const repeats = [];
  /** The same call, with every number among the defaults written out. It fails if one is declared as the wrong kind. */
  const withNumbers = async (holder, name, args) => {
    const { parameters } = declarations.find((found) => spellings(found).includes(name));
    const given = args.at(-1)?.constructor === Object && !("re" in args.at(-1)) ? args.at(-1) : undefined;
    const placed = given ? args.slice(0, -1) : args;
    const rest = parameters.slice(placed.length + Number(isArray(holder))).filter((found) => isFinite(found.default));
    const options = Object.fromEntries(rest.map((found) => [camelCase(found.name), Number(found.default)]));
    const outcome = async (...options) =>
      String(await (async () => holder[name](...placed, ...options))().catch(String));
    const [before, after] = await Promise.all([outcome(given ?? {}), outcome({ ...options, ...given })]);
    assert.equal(after, before);
  };
  const call = (holder, name, args) => {
    const text = `${isArray(holder) ? holder.dtype : "np"}.${name}(${args.map(spelled).join(", ")})`;
    const note = (result, waits) => (statements.add(statement(text, result, waits)), called.add(name), result);
    const result = holder[name](...args);
    if (!called.has(name)) repeats.push(withNumbers(holder, name, args));
    return result instanceof Promise ? result.then((value) => note(value, true)) : note(result, false);
  };
  const lines = ["tests/cases", "tests/cases/numpy"].flatMap((folder) => readCases(join(ROOT, folder)));
  const failures = [];
  for (const [place, tree] of syntaxTrees(lines.map(formulaOf)).entries()) {
    const evaluate = (scope, inputs) => throughMethods(tree, inputs, { scope, declarations, call });
    const { id, reason } = await judge(lines[place].text, device, evaluate);
    if (reason) failures.push(`${id}: ${reason}`);
  }
  assert.deepEqual(failures, []);
  const [x, i] = [device.normal([4, 4], 0), device.arange(4)];
  const inputs = { x, i, a: x.abs().matmul(x.abs().T).add(device.eye(4)) };
  const formulas = FURTHER.trim().split(/\n */);
  for (const [place, tree] of syntaxTrees(formulas).entries()) {
    const got = await throughMethods(tree, inputs, { scope: device, declarations, call });
    assert.deepEqual(await got.read(), await (await device.run(formulas[place], inputs)).read(), formulas[place]);
  }
  await Promise.all(repeats);
  const uncalled = declarations.filter((found) => !spellings(found).some((name) => called.has(name)));
  assert.deepEqual(uncalled.map(({ name }) => name).join(" "), "");

  const preamble = [
    'import type { Device, NDArray } from "gridstride";',
    "declare const np: Device;",
    "declare function tuple<T extends unknown[]>(...items: T): T;",
    "declare function awaited<T>(promise: Promise<T>): Promise<T>;",
    ...device.info.elementTypes.map((dtype) => `declare const ${dtype}: NDArray<"${dtype}">;`),
  ];
  const program = [...preamble, ...[...statements].map((text) => `void (async () => ${text});`)];
  writeFileSync(join(scratch, "calls.ts"), program.join("\n"));
  const errors = typeErrors("calls.ts").replace(
    /^calls\.ts\((\d+),.*/gm,
    (error, line) => `${program[line - 1]}\n${error}`,
  );
  assert.equal(errors, "");
});

test("programs compile, and their mistakes do not", PATIENCE, () => {
  cpSync(join(WEB, "tests/types.ts"), join(scratch, "types.ts"));
  assert.equal(typeErrors("types.ts"), "");
});
