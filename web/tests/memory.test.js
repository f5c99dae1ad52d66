import assert from "node:assert/strict";
import { test } from "node:test";

import { BACKENDS, onDevice, PATIENCE, watchMemory } from "./harness.js";

async function churn(device) {
  const x = device.array(new Float32Array(1000).fill(1));
  const formula = device.parse("x * k + y");
  let wrong = 0;
  const rounds = async (count) => {
    for (let k = 0; k < count; k++) {
      await device.scope(async (scope) => {
        const y = scope.array([1]);
        const result = await scope.run(k % 2 ? formula : formula.text, { x, y, k });
        device.eval(result);
        await scope.run("x + oops", { x }).catch(() => {});
        if (k % 50 === 0 && (await result.read())[999] !== k + 1) wrong++;
      });
    }
    await device.wait();
    return globalThis.measure();
  };
  return { early: await rounds(500), late: await rounds(10_000), wrong, launches: device.counters().launches };
}

for (const backend of BACKENDS) {
  test(`10,000 rounds leave memory flat (${backend})`, PATIENCE, async (t) => {
    const { early, late, wrong, launches } = await onDevice(backend, churn, watchMemory);
    t.diagnostic(`bytes before ${JSON.stringify(early)}, after ${JSON.stringify(late)}`);
    assert.deepEqual([wrong, launches, early.gpu > 0], [0, 10_500, backend === "webgpu"]);
    assert.deepEqual(late, early);
  });
}

test("ready keeps a loop at most two rounds ahead of the GPU", PATIENCE, async () => {
  const { ahead, value } = await onDevice("webgpu", async (device) => {
    const { onSubmittedWorkDone } = GPUQueue.prototype;
    let [round, finished, ahead] = [0, 0, 0];
    GPUQueue.prototype.onSubmittedWorkDone = async function () {
      const asked = round;
      await onSubmittedWorkDone.call(this);
      finished = Math.max(finished, asked);
    };
    let x = device.array(new Float32Array(4096));
    for (round = 1; round <= 100; round++) {
      const next = await device.run("x + 1", { x });
      device.eval(next);
      x.free();
      x = next;
      ahead = Math.max(ahead, round - finished);
      await device.ready();
    }
    return { ahead, value: (await x.read())[0] };
  });
  assert.deepEqual([ahead, value], [2, 100]);
});
