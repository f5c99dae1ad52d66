// The package under Node. Each test has a process of its own, which must end by itself.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { WEB } from "../tools/paths.js";
import { PATIENCE } from "./harness.js";

const WORK = `
  const x = device.array([[2, 0], [1, 3]]);
  const refusal = await x.take([9]).read().catch((error) => error.kind);
  console.log(device.info.backend, await x.det().item(), String(await grad((x) => x.matmul(x))(x).read()), refusal);`;

function run(program) {
  const args = ["--input-type=module", "--eval", `import { grad, open } from "gridstride"; ${program}`];
  return execFileSync(process.execPath, args, { cwd: WEB, encoding: "utf8", ...PATIENCE }).trim();
}

test("it opens the CPU with no options, with its linear algebra", () => {
  assert.equal(run(`const device = await open(); ${WORK}`), "cpu 6 5,7,5,7 Index");
});

test("it opens a GPU object that the caller passes, and leaves the globals as they were", () => {
  const program = `import { create, globals } from "webgpu";
    const gpu = create([]);
    console.log(await open({ gpu, backend: "webgpu" }).catch((error) => error.message));
    Object.assign(globalThis, globals);
    const before = globalThis.navigator;
    const device = await open({ gpu });
    ${WORK}
    console.log(globalThis.navigator === before, "WorkerGlobalScope" in globalThis);
    device.free();`;
  const [refusal, ...lines] = run(program).split("\n");
  assert.match(refusal, /Object.assign\(globalThis, globals\)/);
  assert.deepEqual(lines, ["webgpu 6 5,7,5,7 Index", "true false"]);
});

test("the module adds and multiplies four floats at a time", () => {
  const module = readFileSync(join(WEB, "dist/gridstride_bg.wasm"));
  // f32x4.add, f32x4.mul, and f32x4.sqrt, which only the loops of elementwise work have.
  for (const code of [0xe4, 0xe6, 0xe3]) assert.ok(module.includes(Uint8Array.of(0xfd, code, 0x01)));
});
