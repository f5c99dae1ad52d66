import assert from "node:assert/strict";
import { test } from "node:test";

import { BACKENDS, example, onBoth, onDevice, PATIENCE, watchMemory } from "./harness.js";

/** As tests/tools/training_step.rs. */
async function countLaunches(device) {
  const { adam, compile, consume, tidy, valueAndGrad } = gridstride;
  const gradients = valueAndGrad((layers, x) => {
    const y = layers.reduce((y, { weights, bias }) => y.matmul(weights).add(bias).tanh(), x);
    return y.sub(x).square().mean();
  });
  const layer = (_, place) => ({ weights: device.normal([8, 8], place + 1).mul(0.4), bias: device.zeros(8) });
  let layers = tidy(() => Array.from({ length: 16 }, layer));
  const [x, optimizer, compiled] = [device.normal([4, 8], 0), adam(layers), compile(gradients)];
  device.eval(x);
  const counts = [gradients, gradients, gradients, compiled, compiled].map((slopes) => {
    const before = device.counters().launches;
    layers = tidy(() => optimizer.step(consume(layers), slopes(layers, x)[1]));
    return device.counters().launches - before;
  });
  const { limits } = await navigator.gpu.requestAdapter();
  const limit = device.info.backend === "webgpu" && String(limits.maxStorageBuffersPerShaderStage);
  return [counts[2], counts[4], await gradients(layers, x)[0].item(), limit].filter(Boolean);
}

async function trainLong(device) {
  const { adam, compile, consume, tidy, valueAndGrad } = gridstride;
  const [x, y] = [device.array([[1], [2], [3], [4]]), device.array([5, 7, 9, 11])];
  const gradients = valueAndGrad(({ slope, offset }, x) => x.matmul(slope).add(offset).sub(y).square().mean());
  let line = { slope: device.zeros(1), offset: device.zeros([]) };
  const [optimizer, compiled] = [adam(line, { learningRate: 0.01 }), compile(gradients)];
  const steps = async (count) => {
    for (let step = 0; step < count; step++) {
      const [loss, moved] = tidy(() => {
        const [loss, slopes] = (step % 2 ? compiled : gradients)(line, x.mul(1));
        return [step % 100 === 0 && loss.item(), optimizer.step(consume(line), slopes)];
      });
      line = moved;
      await loss;
    }
    await device.wait();
    return { ...globalThis.measure(), inUse: device.counters().bytesInUse };
  };
  const [early, late] = [await steps(500), await steps(10_000)];
  return { early, late, fit: [await line.slope.item(), await line.offset.item()] };
}

for (const backend of BACKENDS) {
  test(`a step of 16 layers takes as many launches as from Rust (${backend})`, PATIENCE, async (t) => {
    const [plain, compiled, loss, ...limit] = await onDevice(backend, countLaunches);
    const rust = example("training_step", ...limit)
      .split(" ")
      .map(Number);
    t.diagnostic(`launches: ${plain} plain and ${compiled} compiled; from Rust ${rust[0]} and ${rust[1]}`);
    assert.deepEqual([plain, compiled], rust.slice(0, 2));
    assert.ok(Math.abs(loss - rust[2]) < 1e-4);
  });

  test(`10,000 steps leave memory flat (${backend})`, PATIENCE, async (t) => {
    const { early, late, fit } = await onDevice(backend, trainLong, watchMemory);
    t.diagnostic(`bytes before ${JSON.stringify(early)}, after ${JSON.stringify(late)}`);
    assert.deepEqual(late, early);
    assert.deepEqual(
      fit.map((value) => value.toFixed(1)),
      ["2.0", "3.0"],
    );
  });
}

onBoth(
  "each optimizer takes the first step that its formula gives",
  async (device) => {
    const [x, g] = [device.array([1]), device.array([2])];
    const first = (name, options) =>
      gridstride[name](x, { learningRate: 0.1, ...options })
        .step(x, g)
        .item();
    const plain = ["sgd", "momentum", "adagrad", "rmsprop", "adam"].map((name) => first(name));
    const decays = [{ weightDecay: 0.5 }, { decoupledWeightDecay: 2 }, { clipNorm: 0.5 }].map((set) =>
      first("sgd", set),
    );
    const betas = [
      first("momentum", { beta1: 0.5 }),
      first("rmsprop", { beta2: 0.75 }),
      first("adagrad", { epsilon: 2 }),
    ];
    const groups = [{ matches: (name) => name === "b.0", learningRateFactor: 3 }];
    const optimizer = gridstride.sgd({ a: x, b: [x] }, { groups });
    optimizer.setLearningRate(0.05);
    const { a, b } = optimizer.step({ a: x, b: [x] }, { b: [g], a: g });
    return (await Promise.all([...plain, ...decays, ...betas, a.item(), b[0].item()])).map(
      (value) => +value.toFixed(4),
    );
  },
  (moved) => assert.deepEqual(moved, [0.8, 0.98, 0.9, 0.6838, 0.9, 0.75, 0.6, 0.95, 0.9, 0.8, 0.95, 0.9, 0.7]),
);

onBoth(
  "a step that fails consumes nothing, and a saved state goes on as the unbroken one does",
  async (device, failure) => {
    const { adam, consume, grad, toSafetensors } = gridstride;
    const slopes = grad(({ w, b }) => w.square().sum().mul(b));
    let p = { w: device.array([1, 2]), b: device.array([3]) };
    const optimizer = adam(p, { learningRate: 0.1 });
    const errors = [
      await failure(() => optimizer.step(consume(p), { w: p.b, b: p.b })),
      await failure(() => optimizer.step(consume(p), { w: p.w })),
      (await failure(() => adam(p, { rate: 1 }))).split(";")[0],
      await failure(() => adam({ ...p, layers: 2 })),
      await failure(() => optimizer.loadState(p)),
    ];
    const old = p;
    p = optimizer.step(consume(p), slopes(p));
    errors.push(await failure(() => old.w.read()));
    const { arrays } = await device.loadArchive(toSafetensors({ ...p, ...optimizer.state() }));
    const resumed = adam({ b: p.b, w: p.w }, { learningRate: 0.1 });
    await resumed.loadState(arrays);
    const ends = await Promise.all([optimizer, resumed].map((stepper) => stepper.step(p, slopes(p)).w.toList()));
    return { errors, names: Object.keys(arrays).sort(), steps: resumed.steps, ends };
  },
  ({ errors, names, steps, ends }) => {
    assert.deepEqual(errors, [
      "Shape: step: parameter w has shape [2], and its gradient [1]",
      "Argument: the arrays in the gradients lack one at `b`",
      "Argument: adam has no option `rate`",
      "Argument: `layers` in the parameters is a number; make it an array with asarray",
      "Io: there is no state of adam: `adam.steps` is missing",
      "Argument: the array has been freed",
    ]);
    assert.deepEqual([names.join(), steps], ["adam.b.m,adam.b.v,adam.steps,adam.w.m,adam.w.v,b,w", 2]);
    assert.deepEqual(ends[1], ends[0]);
  },
);
