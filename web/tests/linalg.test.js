// Linear algebra, and the second module that the host's part of it is in.

import assert from "node:assert/strict";
import { test } from "node:test";

import { onBoth, PATIENCE, visit } from "./harness.js";

onBoth(
  "the blocked methods multiply back, and a singular matrix is named",
  async (device, failure) => {
    const a = await device.run("x = normal((70, 70), 1); x @ x.T / 70 + eye(70)");
    const residuals = [
      "a @ inv(a) - eye(70)",
      "l = cholesky(a); l @ l.T - a",
      "q, r = qr(a); q @ r - a",
      "w, v = eigh(a); v * w @ v.T - a",
      "u, s, v = svd(a); u * s @ v - a",
      "w, v = eig(a[:9, 1:10]); a[:9, 1:10] @ v - v * w",
    ];
    const wrong = [];
    for (const residual of residuals) {
      const r = await device.run(residual, { a });
      const [largest] = await (await device.run("max(abs(r))", { r })).read();
      if (!(largest < 1e-4)) wrong.push(`${residual}: ${largest}`);
    }
    const singular = await failure(async () => (await device.run("inv(stack([eye(2), ones((2, 2))]))")).read());
    return [wrong, /matrix 1 of the batch.* is singular/.test(singular)];
  },
  (result) => assert.deepEqual(result, [[], true]),
);

test("the second module is fetched when a formula needs it, and again after a failure", PATIENCE, async () => {
  const steps = async () => {
    const fetched = () => performance.getEntriesByType("resource").some(({ name }) => name.includes("solver"));
    const [gpu, cpu] = [await gridstride.open({ backend: "webgpu" }), await gridstride.open({ backend: "cpu" })];
    const determinant = async (device) => (await (await device.run("det(2 * eye(2))")).read())[0];
    const before = [await determinant(gpu), (await (await cpu.run("sum(eye(2))")).read())[0], fetched()];
    await gridstride.open({ backend: "cpu", solver: new Uint8Array(8) });
    const refusal = await determinant(cpu).catch((error) => error.message.split(":")[0]);
    await gridstride.open({ backend: "cpu", solver: "../dist/gridstride_solver.wasm" });
    return [...before, refusal, ...(await Promise.all([determinant(cpu), determinant(cpu)]))];
  };
  const wanted = [4, 2, false, "cannot load the wasm module for linear algebra", 4, 4];
  assert.deepEqual(await visit({}, (page) => page.evaluate(steps)), wanted);
});
