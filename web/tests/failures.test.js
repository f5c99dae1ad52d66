// Failures that a browser reports late. Each test makes one call to WebGPU go wrong.

import assert from "node:assert/strict";
import { test } from "node:test";

import { matchEach, onDevice, PATIENCE } from "./harness.js";

test("a failed allocation spoils its own array, and no other", PATIENCE, async () => {
  const results = await onDevice("webgpu", async (device, failure) => {
    const x = device.array([1, 2, 3]);
    const { createBuffer } = GPUDevice.prototype;
    const doomed = async () => {
      GPUDevice.prototype.createBuffer = function (descriptor) {
        GPUDevice.prototype.createBuffer = createBuffer;
        return this.createBuffer({ ...descriptor, size: this.limits.maxBufferSize + 4 });
      };
      const array = await device.run("x * 2", { x });
      device.eval(array);
      return array;
    };
    const read = async (formula, inputs) => String(await (await device.run(formula, inputs)).read());
    const bad = await doomed();
    const neighbour = read("x * 2", { x });
    const outcomes = [await failure(() => read("bad + 1", { bad })), await failure(() => bad.read()), await neighbour];
    // This buffer reaches the pool before it is known to be invalid.
    (await doomed()).free();
    await device.wait();
    return [...outcomes, await read("x * 2", { x })];
  });
  matchEach(results, [/exceeds the max buffer size/, /exceeds the max buffer size/, /^2,4,6$/, /^2,4,6$/]);
});

test("a rejected shader fails the read and the drawing", PATIENCE, async () => {
  const results = await onDevice("webgpu", async (device, failure) => {
    const x = device.array([1, 2], { shape: [1, 2] });
    const { createShaderModule } = GPUDevice.prototype;
    GPUDevice.prototype.createShaderModule = function () {
      GPUDevice.prototype.createShaderModule = createShaderModule;
      return this.createShaderModule({ code: "nonsense" });
    };
    const bad = await device.run("x * 2", { x });
    device.eval(bad);
    const outcomes = [failure(() => bad.draw(new OffscreenCanvas(1, 1))), failure(() => bad.read())];
    return Promise.all([...outcomes, (await device.run("x + x", { x })).read().then(String)]);
  });
  matchEach(results, [/parsing WGSL/, /^Compile: .*parsing WGSL/, /^2,4$/]);
});

test("a lost device rejects whatever waits for it", PATIENCE, async () => {
  const keepDevice = () => {
    const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = async function (descriptor) {
      return (globalThis.gpu = await requestDevice.call(this, descriptor));
    };
  };
  const lose = async (device, failure) => {
    const x = device.array([1, 2], { shape: [1, 2] });
    const during = failure(() => x.read());
    globalThis.gpu.destroy();
    await globalThis.gpu.lost;
    const later = [
      () => x.read(),
      () => device.wait(),
      () => x.draw(new OffscreenCanvas(1, 1)),
      async () => (await device.run("x + 1", { x })).read(),
    ];
    const errors = await Promise.all([during, ...later.map(failure)]);
    return [errors, String(await (await gridstride.open({ backend: "webgpu" })).array([5]).read())];
  };
  const [errors, reopened] = await onDevice("webgpu", lose, keepDevice);
  matchEach(errors, Array(5).fill(/^Device: .*lost/));
  assert.equal(reopened, "5");
});

test("a panic rejects every promise", PATIENCE, async () => {
  const errors = await onDevice("webgpu", async (device, failure) => {
    const x = device.array([1, 2]);
    const waiting = failure(() => x.read());
    // wgpu unwraps this call.
    GPUDevice.prototype.createBuffer = () => {
      throw new RangeError("no buffer today");
    };
    return [await failure(() => device.array([3])), await waiting, await failure(() => device.wait())];
  });
  matchEach(errors, Array(3).fill(/^Internal: .*no buffer today/s));
});
