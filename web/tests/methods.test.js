// What is particular to methods. `npm run check -- --methods` has their values.

import assert from "node:assert/strict";

import { matchEach, onBoth } from "./harness.js";

onBoth(
  "a whole number is an index or an extent, a float in arithmetic, and exact where it is stored",
  async (device) => {
    const [bytes, big] = [device.array(Uint8Array.of(200, 3)), 2 ** 24 + 1];
    const results = [
      bytes.mul(2),
      bytes.mul(2n),
      bytes.bitwiseAnd(15),
      bytes.take([1, 1]),
      bytes.slice(-0),
      device.arange(2),
      device.full(2, 3),
      device.asarray([big], "int32"),
      device.zeros(2, "int32").at(":").set([big, 1]),
      device.zeros(1, { dtype: "int32" }).pad([1, 0], { constantValues: big }),
      bytes.clip(undefined, 5),
      bytes.slice(null).softmax(undefined).argmax(),
      bytes.add({ re: 0, im: 1 }),
    ];
    return Promise.all(results.map(async (array) => `${array.dtype} ${JSON.stringify(await array.toList())}`));
  },
  (results) =>
    assert.deepEqual(results, [
      "float32 [400,6]",
      "uint8 [144,6]",
      "uint8 [8,3]",
      "uint8 [3,3]",
      "uint8 200",
      "int32 [0,1]",
      "float32 [3,3]",
      "int32 [16777217]",
      "int32 [16777217,1]",
      "int32 [16777217,0]",
      "float32 [5,3]",
      "int32 0",
      "complex64 [[200,1],[3,1]]",
    ]),
);

onBoth(
  "mistakes are named at the call, and a promise rejects",
  async (device, failure) => {
    const x = device.array([
      [1, 2],
      [3, 4],
    ]);
    const gone = x.add(1);
    gone.free();
    const mistakes = [
      () => x.sum({ axes: 0 }),
      () => x.sum(0, { axis: 1 }),
      () => x.sum(0.5),
      () => x.max(0, true),
      () => x.matmul(),
      () => x.add(Promise.resolve(x)),
      () => x.add(gone),
      () => x.add(2n ** 64n),
      () => x.slice("1:2:3:4"),
      () => x.slice(2),
      () => x.slice(x.greater(2)),
      () => x.at(x.greater(2)).set([1, 2]),
      () => device.array([[1, 2], [3]]),
      () => device.fromBytes(new Uint8Array(3), { dtype: "float16" }),
    ];
    const errors = mistakes.map((mistake) => {
      try {
        return mistake();
      } catch (error) {
        return `${error.kind}: ${error.message}`;
      }
    });
    const promises = [x.unique({ sorted: true }), x.item(), x.take([9]).read()];
    return [[...errors, ...(await Promise.all(promises.map((promise) => failure(() => promise))))], await x.T.toList()];
  },
  ([errors, values]) => {
    matchEach(errors, [
      /^Argument: sum: has no option `axes`; it takes \(x, \{ axis, dtype, keepdims \}\)$/,
      /^Argument: sum: got the argument `axis` twice$/,
      /^Type: sum, argument `axis`: expected an integer, found the float 0.5$/,
      /^Argument: max: got too many arguments by position/,
      /^Argument: matmul: needs the argument `b`$/,
      /^Argument: add: `b` cannot be a promise/,
      /^Argument: the array has been freed$/,
      /^Argument: add: `b` does not fit in 64 bits$/,
      /^Syntax: "1:2:3:4" in .* is none of/,
      /^Index: .*index 2/,
      /^Argument: a mask .* await sliceAsync$/,
      /^Argument: a mask .* await setAsync$/,
      /^Shape: the lists at depth 1 are not all of length 2$/,
      /^Shape: 3 bytes are no whole number of float16 elements$/,
      /^Argument: unique: has no option `sorted`/,
      /^Shape: item: shape \[2, 2\]/,
      /^Index: take/,
    ]);
    assert.deepEqual(values, [
      [1, 3],
      [2, 4],
    ]);
  },
);

onBoth(
  "a write copies, unless its array is consumed and nothing else holds that",
  async (device, failure) => {
    const { consume } = gridstride;
    const isInPlace = (write) => {
      device.releaseMemory();
      const before = device.counters().bytesInUse;
      const written = write();
      device.eval(written);
      return [written, device.counters().bytesInUse + device.counters().bytesPooled - before < 100_000];
    };
    const x = device.array(new Float32Array(100_000));
    const [y, first] = isInPlace(() => x.at(0).set(1));
    const refusal = await failure(() => consume(y).at("1:3").set([1, 2, 3]));
    const [z, second] = isInPlace(() => consume(y).at(1).set(2));
    const view = z.slice(":3");
    const [w, third] = isInPlace(() => consume(z).at(2).set(3));
    const masked = await consume(w).at(w.greater(1)).setAsync([8, 9]);
    const values = await Promise.all([x, view, masked].map((array) => array.slice(":3").toList()));
    return [
      [first, second, third],
      values,
      refusal.split(":")[0],
      await failure(() => y.read()),
      await failure(() => w.T),
    ];
  },
  (result) => {
    const freed = "Argument: the array has been freed";
    assert.deepEqual(result, [
      [false, true, false],
      [
        [0, 0, 0],
        [1, 2, 0],
        [1, 8, 9],
      ],
      "Shape",
      freed,
      freed,
    ]);
  },
);

onBoth(
  "tidy frees all that it does not return or keep, and a scope what comes from its own arrays",
  async (device, failure) => {
    const { free, keep, tidy } = gridstride;
    const x = device.array([1, 2]);
    const made = {};
    const { deep } = tidy(() => {
      Object.assign(made, {
        upload: device.array([1]),
        step: x.add(1),
        inner: tidy(() => x.mul(2)),
        kept: keep(x.neg()),
      });
      return { deep: [{ result: made.step.add(made.inner) }], x };
    });
    const thrown = await failure(() => tidy(() => (made.beforeThrow = x.abs()).oops()));
    const read = await tidy(() => x.sum().item());
    made.returned = await device.scope(async (scope) => {
      const own = scope.ones(2);
      await device.ready();
      Object.assign(made, {
        derived: x.add(own),
        tidied: tidy(() => own.add(1)),
        apart: x.add(1),
        direct: device.ones(1),
      });
      made.counted = (await own.nonzero())[0];
      return own.add(2);
    });
    free([{ result: made.apart }]);
    const live = [];
    for (const [name, array] of Object.entries(made))
      if ((await failure(() => array.read())) === "no error") live.push(name);
    return [live, await deep[0].result.toList(), read, thrown.split(":")[0], await failure(() => tidy(async () => x))];
  },
  (result) => {
    assert.match(result.pop(), /^Argument: tidy takes a function that is not async/);
    assert.deepEqual(result, [["kept", "direct", "returned"], [4, 7], 3, "TypeError"]);
  },
);

onBoth(
  "halves go in and out as their bits",
  async (device) => {
    const bits = Uint16Array.of(7, 0x3c00, 0xc100, 0x7bff).subarray(1);
    const [half, brain] = ["float16", "bfloat16"].map((dtype) => device.fromBytes(bits, { dtype, shape: [3, 1] }));
    const back = new Uint16Array((await half.slice("::-1").neg().readBytes()).buffer);
    return [await half.ravel().toList(), await brain.slice(":2, 0").toList(), [...back]];
  },
  (result) =>
    assert.deepEqual(result, [
      [1, -2.5, 65504],
      [2 ** -7, -8],
      [0xfbff, 0x4100, 0xbc00],
    ]),
);
