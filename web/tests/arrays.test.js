import assert from "node:assert/strict";
import { test } from "node:test";

import { matchEach, onBoth, onDevice, PATIENCE, visit } from "./harness.js";

test("open prefers WebGPU, and otherwise takes the CPU and says why", PATIENCE, async () => {
  const describe = (page) =>
    page.evaluate(async () => ({
      ...(await gridstride.open()).info,
      insisting: await gridstride.open({ backend: "webgpu" }).then(() => "opened", String),
    }));
  const gpu = await visit({}, describe);
  assert.deepEqual([gpu.backend, gpu.fallbackReason, gpu.insisting], ["webgpu", undefined, "opened"]);
  assert.match(gpu.name, /swiftshader/i);
  const refused = await visit({ webgpu: false }, describe);
  const absent = await visit({ before: () => delete Navigator.prototype.gpu }, describe);
  for (const cpu of [refused, absent]) {
    assert.equal(cpu.backend, "cpu");
    matchEach([cpu.fallbackReason, cpu.insisting], [/no WebGPU/, /GridstrideError.*no WebGPU/]);
  }
});

test("a module that fails to load can be loaded again", PATIENCE, async () => {
  const retry = async () => [
    await gridstride.open({ wasm: new Uint8Array(8) }).catch(String),
    (await gridstride.open({ wasm: "../dist/gridstride_bg.wasm" })).info.backend,
  ];
  matchEach(await visit({}, (page) => page.evaluate(retry)), [/cannot load the wasm module/, /webgpu/]);
});

onBoth(
  "elements come back as they went",
  async (device) => {
    const trip = async (...args) => {
      const array = device.array(...args);
      const values = await array.read();
      return [array.dtype, array.shape, values.constructor.name, [...values]];
    };
    const everyType = [];
    for (const dtype of device.info.dtypes) everyType.push((await trip([1, 0, 1], { dtype }))[3].map(Number));
    return [
      everyType,
      await trip(Float32Array.of(9, 1.5, NaN, -Infinity, 4).subarray(1), { shape: [2, 2] }),
      await trip(Int32Array.of(-(2 ** 31), 7)),
      await trip(Uint32Array.of(2 ** 32 - 1), { shape: [] }),
      await trip(Uint8ClampedArray.of(1, 2, 255)),
      await trip(Int16Array.of(-5)),
      await trip([0, 2, true], { dtype: "bool" }),
      await trip(Float64Array.of(0.1), { dtype: "float32" }),
      await trip([], { shape: [3, 0] }),
    ];
  },
  ([everyType, ...trips]) => {
    assert.ok(everyType.length >= 5);
    everyType.forEach((values) => assert.deepEqual(values, [1, 0, 1]));
    assert.deepEqual(trips, [
      ["float32", [2, 2], "Float32Array", [1.5, NaN, -Infinity, 4]],
      ["int32", [2], "Int32Array", [-(2 ** 31), 7]],
      ["uint32", [], "Uint32Array", [2 ** 32 - 1]],
      ["uint8", [3], "Uint8Array", [1, 2, 255]],
      ["int32", [1], "Int32Array", [-5]],
      ["bool", [3], "Uint8Array", [0, 1, 1]],
      ["float32", [1], "Float32Array", [Math.fround(0.1)]],
      ["float32", [3, 0], "Float32Array", []],
    ]);
  },
);

onBoth(
  "narrow integers keep their size, and a tuple can be several results",
  async (device) => {
    const x = device.array([-128, 127, 5], { dtype: "int8" });
    const results = await device.runAll("x + 1, astype(x, uint16), unique(x > 0)", { x });
    const described = results.map(async (y) => [y.dtype, (await y.read()).constructor.name, ...(await y.read())]);
    return [
      [device.info.dtypes.includes("int8"), device.info.elementTypes.includes("int8")],
      ...(await Promise.all(described)),
    ];
  },
  (results) =>
    assert.deepEqual(results, [
      [false, true],
      ["int8", "Int8Array", -127, -128, 6],
      ["uint16", "Uint16Array", 65408, 127, 5],
      ["bool", "Uint8Array", 0, 1],
    ]),
);

onBoth(
  "complex numbers travel as pairs of floats",
  async (device) => {
    const z = device.array([1, 2, 3, -4], { dtype: "complex64" });
    const spectrum = await device.run("fft(z * 1j)", { z });
    const odd = await Promise.try(() => device.array([1, 2, 3], { dtype: "complex64" })).catch((error) => error.kind);
    return [
      spectrum.dtype,
      spectrum.shape,
      [...(await spectrum.read())],
      odd,
      device.info.dtypes.includes("complex64"),
    ];
  },
  (results) => assert.deepEqual(results, ["complex64", [2], [2, 4, -6, -2], "Shape", false]),
);

onBoth(
  "numbers are floats, and bigints are integers",
  async (device) => {
    const x = device.array(Uint8Array.of(100, 200));
    const results = [];
    for (const [formula, k] of [
      ["x * k", 2],
      ["x * k", 2n],
      ["x[k:]", 1n],
      ["where(k, x, 0)", false],
    ]) {
      const y = await device.run(formula, { x, k });
      results.push([y.dtype, ...(await y.read())]);
    }
    return results;
  },
  (results) =>
    assert.deepEqual(results, [
      ["float32", 200, 400],
      ["uint8", 200, 144],
      ["uint8", 200],
      ["uint8", 0, 0],
    ]),
);

onBoth(
  "results stay on the device and fuse across runs",
  async (device) => {
    const step = device.parse("x * k + 1");
    const x = device.array([1, 2, 3, 4]);
    const y = await device.run(step, { x: await device.run(step, { x, k: 2 }), k: 10 });
    x.free();
    const kernels = y.explain();
    const before = device.counters();
    device.eval(y);
    const after = device.counters();
    const recorded = await device.record("z = y * 2; z[1:] = y[:-1]; sum(z)", { y });
    return { kernels, before, after, recorded, launched: device.counters().launches, values: [...(await y.read())] };
  },
  ({ kernels, before, after, recorded, launched, values }, backend) => {
    assert.deepEqual(values, [31, 51, 71, 91]);
    assert.deepEqual([before.launches, after.launches, after.bytesDownloaded], [0, 1, 0]);
    assert.deepEqual(
      kernels.map(({ operation }) => operation),
      ["fused"],
    );
    assert.match(kernels[0].choices.join("\n"), /multiply/);
    assert.equal(kernels[0].source?.includes("@compute"), backend === "webgpu" ? true : undefined);
    assert.ok(recorded.length >= 2);
    assert.equal(recorded.length, launched - after.launches);
  },
);

onBoth(
  "bad input gives an Error that names the cause",
  async (device, failure) => {
    const x = device.array([1, 2, 3]);
    const foreign = (await gridstride.open({ backend: "cpu" })).array([1]);
    const freed = device.array([1]);
    freed.free();
    freed.free();
    return [
      await failure(() => device.run("x + ones(2)", { x })),
      await failure(() => device.parse("1 +")),
      await failure(() => device.parse("(".repeat(100_000))),
      await failure(() => device.run("nothing(x)", { x })),
      await failure(() => device.run("x", { x: [1] })),
      await failure(() => device.run("x", { x: device.run("1") })),
      await failure(() => device.run("x", { x: 2n ** 63n })),
      await failure(() => device.run("x + y", { x, y: foreign })),
      await failure(() => device.run("x", { x: freed })),
      await failure(() => freed.read()),
      await failure(() => device.run(7)),
      await failure(() => device.eval({})),
      await failure(async () => (await device.run("ones((60000, 60000))")).read()),
      await failure(() => device.array([1, 2, 3], { shape: [2, 2] })),
      await failure(() => device.array([1], { shape: [-1] })),
      await failure(() => device.array([1, 2], [2, 1])),
      await failure(() => device.array([300], { dtype: "uint8" })),
      await failure(() => device.array([[1], [2, 3]])),
      await failure(() => device.array([1], { dtype: "float8" })),
      await failure(() => device.array("abc")),
      await failure(() => gridstride.open({ backend: "cuda" })),
      String(await (await device.run(`${"-(".repeat(120)}x${")".repeat(120)}`, { x })).read()),
    ];
  },
  (errors) =>
    matchEach(errors, [
      /^Shape: .*\[3\] and \[2\].*\(line 1, column 3\)$/,
      /^Syntax: /,
      /^Limit: .*256/,
      /unknown function `nothing`/,
      /^Argument: the input `x` must be/,
      /is a promise/,
      /64 bits/,
      /separately opened|another device/,
      /the array has been freed/,
      /the array has been freed/,
      /must be text/,
      /eval takes arrays/,
      /^Limit: .*\[60000, 60000\]/,
      /^Shape: .*\[2, 2\] does not have 3/,
      /^Shape: the shape -1/,
      /the shape goes in an object/,
      /300, does not fit in uint8/,
      /^Shape: the lists at depth 1 are not all of length 1/,
      /^Type: .*float8/,
      /must be a typed array/,
      /cuda is neither/,
      /^1,2,3$/,
    ]),
);

test("an error's span counts as JavaScript's strings do", PATIENCE, async () => {
  const culprit = await onDevice("cpu", async (device) => {
    const text = "# 🐈 é\n1 + oops * 2";
    return device.run(text).catch(({ span }) => text.slice(span.start, span.end));
  });
  assert.equal(culprit, "oops");
});

onBoth(
  "a scope frees all but its result, however it ends",
  async (device, failure) => {
    const used = () => device.counters().bytesInUse;
    const sizes = [];
    const note = () => sizes.push(used() / 1024);
    const kilobyte = (scope) => scope.array(new Float32Array(256));
    const kept = device.scope((scope) => [kilobyte(scope), kilobyte(scope)][0]);
    note();
    await device.scope(async (outer) => {
      await outer.scope(async (inner) => ({ a: kilobyte(inner), b: kilobyte(inner), c: kilobyte(inner).shape }));
      note();
    });
    note();
    await failure(() => device.scope((scope) => [kilobyte(scope), scope.parse("(")]));
    await failure(() => device.scope((scope) => scope.run("oops", { x: kilobyte(scope) })));
    note();
    // Scopes that take turns leave each other's arrays alone.
    const read = (ms) =>
      device.scope(async (scope) => {
        const x = kilobyte(scope);
        await new Promise((resolve) => setTimeout(resolve, ms));
        return (await x.read()).length;
      });
    const lengths = await Promise.all([read(20), read(0)]);
    const late = await failure(() => kilobyte(device.scope((scope) => scope)));
    kept[Symbol.dispose]();
    note();
    device[Symbol.dispose]();
    return [sizes, lengths, late, await failure(() => device.ready())];
  },
  ([sizes, lengths, ...errors]) => {
    assert.deepEqual(sizes, [1, 3, 1, 1, 0]);
    assert.deepEqual(lengths, [256, 256]);
    matchEach(errors, [/the scope has ended/, /the device has been freed/]);
  },
);

onBoth(
  "work that is never stored may have more elements than 31 bits count",
  async (device, failure) => {
    const i = device.array([5, 50256], { dtype: "int32" });
    const read = async (formula) => [...(await (await device.run(formula, { i })).read())];
    return [
      await read("argmax(eye(50257)[i], axis=1)"),
      await read("eye(50257)[50000, 49999:50002]"),
      await read("eye(50257)[::-50000, ::-1].T[-257]"),
      await read("sum(eye(50257)[-2:] * 2, axis=1)"),
      await failure(() => read("eye(50257)")),
      await failure(() => read("eye(65536)[i]")),
    ];
  },
  (results) => {
    assert.deepEqual(results.slice(0, 4), [
      [5, 50256],
      [0, 1, 0],
      [0, 1],
      [2, 2],
    ]);
    matchEach(results.slice(4), [/more elements than the limit/, /too many elements to count/]);
  },
);
