// Users' scalar functions in WGSL.

import assert from "node:assert/strict";
import { test } from "node:test";

import { matchEach, onDevice, PATIENCE } from "./harness.js";

test("a defined function takes views, broadcasts and fuses", PATIENCE, async () => {
  const results = await onDevice("webgpu", async (device) => {
    await device.define("ramp", ["x", "top"], "if x < 0 { return 0; }\nreturn min(x, top);");
    const x = device.array([-1, 2, 9, 1], { shape: [2, 2] });
    const y = await device.run("sum(ramp(x.T * 2, 6), axis=1)", { x });
    return [y.explain().length, ...(await y.read())];
  });
  assert.deepEqual(results, [1, 6, 6]);
});

test("a faulty definition is refused, and leaves the device and the name usable", PATIENCE, async () => {
  const results = await onDevice("webgpu", async (device, failure) => {
    const outcomes = [
      await failure(() => device.define("twice", ["x"], "\n\nreturn x + missing;")),
      await failure(() => device.define("exp", ["x"], "return x;")),
      await failure(() => device.define("twice", ["a", "b", "c", "d"], "return a;")),
      await failure(() => device.define("twice", "x", "return x;")),
    ];
    await device.define("twice", ["x"], "return x + x;");
    return [...outcomes, String(await (await device.run("twice(x)", { x: device.array([1, 2]) })).read())];
  });
  matchEach(results, [/^Compile: twice: .*:3:12 .*missing/, /already/, /one to three/, /^Argument: define/, /^2,4$/]);
  const refusal = await onDevice("cpu", (device, failure) => failure(() => device.define("f", ["x"], "return x;")));
  assert.match(refusal, /^Argument: f has no body/);
});
