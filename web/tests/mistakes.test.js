// Habits from other libraries and slips, which must get an error or the right value, and leave the module alive.

import assert from "node:assert/strict";
import { createReadStream, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";

import { compile, consume, grad, jvp, open, restore, sgd, toSafetensors, vmap } from "gridstride";

import { scratch } from "./harness.js";

let device, x, file;

before(async () => {
  device = await open();
  x = device.array([1, 2, 3]);
  file = await toSafetensors({ x });
});

test("each is refused at once, by its cause", async () => {
  const cycle = [];
  cycle.push(cycle, cycle);
  const used = new Response(file);
  await used.blob();
  const endless = (a) => vmap(endless)(a.expandDims(0));
  const bottomless = (a) => jvp(bottomless, a, a)[0];
  const mistakes = [
    [() => device.loadArchive(file, { dtype: async () => "float32" }), /a type goes by its name/],
    [() => device.loadArchive(file, { dtype: { x: "float16" } }), /`dtype` must be a string or a function/],
    [() => device.loadArchive(file, { filter: ["x"] }), /`filter` must be a function/],
    [() => device.loadArchive(used), /read already/],
    [() => device.load(file, "float32"), /load cannot take a string/],
    [() => device.array([1], { dtype: ["int32"] }), /a type goes by its name/],
    [() => device.array([1], "int32"), /the type goes in an object/],
    [() => device.array(cycle), /contains itself/],
    [() => device.array(Array(1e5).fill(Array(1e5).fill(0))), /past the limit/],
    [() => x.add(Array(2 ** 21).fill(0)), /upload them with array/],
    [() => device.zeros([2e9, 0]).toList(), /past the limit/],
    [() => device.zeros([2 ** 32]), /4294967296 is too large/],
    [() => device.full(1, 300, "uint8"), /300 does not fit in uint8/],
    [() => x.astype("int32").at(0).set(1e20), /does not fit/],
    [() => vmap((a) => a, [0]), /vmap cannot take a list; its options are \{ axes \}/],
    [() => vmap((a) => a, { inAxes: [0] }), /no option `inAxes`/],
    [() => grad((a) => a, 1), /always by the first argument/],
    [() => endless(x), /transforms nest past the limit/],
    [() => bottomless(x), /transforms nest past the limit/],
    [() => sgd(x, 0.5), /sgd cannot take a number/],
    [() => sgd(x, { groups: [{ matches: /x/ }] }), /`matches` must be a function/],
    [() => sgd(x).setLearningRate(null), /must be a number/],
    [() => toSafetensors(new Map([["x", x]])), /class Map/],
    [() => restore({ y: x }, { x }), /there is no array `y`/],
  ];
  for (const [mistake, message] of mistakes)
    await assert.rejects(async () => mistake(), { name: "GridstrideError", message });
  assert.equal(await x.sum().item(), 6);
});

test("a typed array keeps its type as an operand and as a row, and large numbers their values", async () => {
  const big = Int32Array.of(2 ** 24 + 1);
  const results = [
    device.asarray(big),
    device.zeros(1, "int32").add(big),
    device.array([big, big]),
    x.slice(Uint8Array.of(2)),
    device.asarray(new Uint8Array(2 ** 25 + 1).fill(1)).sum(),
    x.roll(3e9 + 1),
  ];
  const shown = await Promise.all(results.map(async (y) => `${y.dtype} ${await y.toList()}`));
  const exact = "int32 16777217";
  assert.deepEqual(shown, [exact, exact, `${exact},16777217`, "float32 3", "uint32 33554433", "float32 3,1,2"]);
  assert.throws(() => device.zeros([3e9]), /\[3000000000\] has too many elements/);
});

test("a scope frees the gradients of its batches and not the parameters, compiled or not", async () => {
  const slopes = grad((p, batch) => p.mul(batch).sum());
  for (const f of [slopes, compile(slopes)]) {
    let [p, g] = [x.add(0), undefined];
    await device.scope(async (scope) => {
      g = f(p, scope.ones(3));
      p = sgd(p, { learningRate: 1 }).step(consume(p), g);
    });
    assert.deepEqual(await p.toList(), [0, 1, 2]);
    await assert.rejects(g.read(), /has been freed/);
  }
});

test("nested parameters come back from a file, which may be a stream of Node's", async () => {
  const [model, path] = [{ layers: [{ w: x }, { w: x.neg() }] }, join(scratch, "model.safetensors")];
  writeFileSync(path, new Uint8Array(await (await toSafetensors(model)).arrayBuffer()));
  const { arrays } = await device.loadArchive(createReadStream(path), { dtype: (name) => name === "other" && "int32" });
  assert.deepEqual(Object.keys(arrays), ["layers.0.w", "layers.1.w"]);
  assert.deepEqual(await restore(model, arrays).layers[1].w.toList(), [-1, -2, -3]);
});
