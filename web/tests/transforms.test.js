import assert from "node:assert/strict";

import { matchEach, onBoth } from "./harness.js";

onBoth(
  "derivatives keep their argument's nesting, carry further results, and nest",
  async (device) => {
    const { grad, jvp, valueAndGrad } = gridstride;
    const p = { w: [device.array([1, 2])], b: device.asarray(3), note: "kept", none: null };
    const f = ({ w, b }, k) => w[0].square().mul(b).mul(k).sum();
    const [[loss, { twice }], g] = valueAndGrad((p, k) => [f(p, k), { twice: p.b.mul(2) }])(p, 2);
    const [y, dy] = jvp((p) => ({ out: f(p, 1) }), p, { b: device.asarray(1), w: [device.array([1, 0])] });
    const third = grad(grad(grad((x) => x.pow(4))))(p.b);
    const values = await Promise.all([loss, twice, g.w[0], g.b, y.out, dy.out, third].map((array) => array.toList()));
    return [values, Object.keys(g), g.note];
  },
  (result) => assert.deepEqual(result, [[30, 6, [12, 24], 10, 15, 11, 72], ["w", "b", "note", "none"], "kept"]),
);

onBoth(
  "vmap maps over the axes that it is given, inside and around other transforms",
  async (device) => {
    const { compile, grad, vmap } = gridstride;
    const [w, samples] = [
      device.array([1, -1]),
      device.array([
        [1, 0],
        [2, 1],
        [0, 3],
      ]),
    ];
    const loss = (w, { sample }) => w.dot(sample).square();
    const each = vmap(grad(loss), { axes: [null, 0] });
    const results = [
      each(w, { sample: samples }),
      compile(each)(w, { sample: samples }),
      vmap(loss, { axes: [null, -1] })(w, { sample: samples.T }),
      grad((w) => vmap((sample) => loss(w, { sample }))(samples))(w),
      vmap((row) => row.topK(1))(samples)[1],
      vmap((matrix) => matrix.slogdet())(device.eye(2).slice(null)).sign,
    ];
    return Promise.all(results.map((array) => array.toList()));
  },
  (results) => {
    const each = [
      [2, 0],
      [4, 2],
      [-0, -18],
    ];
    assert.deepEqual(results, [each, each, [1, 1, 9], [6, -16], [[0], [0], [1]], [1]]);
  },
);

onBoth(
  "compile traces once for each set of shapes, nesting and constants, and works in place on what is consumed",
  async (device, failure) => {
    const { compile, consume } = gridstride;
    let traces = 0;
    const f = compile(({ a, b }, k) => (traces++, { sum: (b ? a.add(b) : a).mul(k), k }));
    const [x, y] = [device.array([1, 2]), device.array([3, 4])];
    const calls = [
      [{ a: x, b: y }, 2],
      [{ a: y, b: y }, 2],
      [{ a: x, b: y }, 3],
      [{ a: x }, 3],
      [{ a: x.slice(":1") }, 3],
    ];
    const results = await Promise.all(
      calls.map((args) => f(...args)).map(async ({ sum, k }) => [await sum.toList(), k]),
    );
    f.free();

    const write = compile((cache, position) => consume(cache).setDynamicSlice(position, [7]));
    let cache = device.array(new Float32Array(100_000));
    const extra = [];
    for (const position of [0, 1, 2]) {
      device.releaseMemory();
      const before = device.counters().bytesInUse;
      cache = write(consume(cache), device.array([position], { shape: [], dtype: "int32" }));
      const { bytesInUse, bytesPooled } = device.counters();
      extra.push(bytesInUse + bytesPooled - before < 100_000);
    }
    return [traces, results, await failure(() => f({ a: x }, 3)), extra.slice(1), await cache.slice(":4").toList()];
  },
  (result) => {
    const results = [
      [[8, 12], 2],
      [[12, 16], 2],
      [[12, 18], 3],
      [[3, 6], 3],
      [[3], 3],
    ];
    assert.deepEqual(result, [
      4,
      results,
      "Argument: the compiled function has been freed",
      [true, true],
      [7, 7, 7, 0],
    ]);
  },
);

onBoth(
  "a transform passes on what its function throws, names what it cannot take, and leaves nothing behind",
  async (device, failure) => {
    const { compile, grad, jvp, vmap } = gridstride;
    const x = device.array([1, 2]);
    const [cycle, before] = [{ x }, device.counters().bytesInUse];
    cycle.self = cycle;
    const fail = (x) => {
      x.add(device.array([1]));
      throw new RangeError("mine");
    };
    const errors = [
      await failure(() => compile(vmap(grad(fail)))(x)),
      await failure(() => grad(async (x) => x)(x)),
      await failure(() => grad((x) => x.sum())(2)),
      await failure(() => grad((p) => p.get("x"))(new Map([["x", x]]))),
      await failure(() => grad((p) => p.x)(cycle)),
      await failure(() => grad((x) => x.add([1, 2, 3]))(x)),
      await failure(() => jvp((p) => p.a, { a: x }, { b: x })),
      await failure(() => vmap((a, b) => a.add(b), { axes: [0] })(x, x)),
    ];
    return [errors, device.counters().bytesInUse - before, await grad((x) => x.square())(x).toList()];
  },
  ([errors, ...rest]) => {
    matchEach(errors, [
      /^RangeError: mine$/,
      /^Argument: .* a promise/,
      /^Argument: the first argument is a number; make it an array/,
      /^Argument: the first argument is an object of the class Map/,
      /^Limit: .* contains itself/,
      /^Shape: add: .*\[2\] and \[3\]/,
      /^Argument: the arrays in the direction lack one at `a`/,
      /^Argument: vmap got axes for 1 arguments, and 2/,
    ]);
    assert.deepEqual(rest, [0, [2, 4]]);
  },
);
