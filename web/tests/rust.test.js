import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { ROOT } from "../tools/paths.js";
import { PATIENCE, visit } from "./harness.js";

test("the Rust example agrees with theory on WebGPU and on the CPU", PATIENCE, () =>
  visit({ folder: join(ROOT, "examples/browser"), path: "" }, async (page) => {
    await page.waitForFunction(() => document.querySelector("pre").childNodes.length === 3);
    const lines = (await page.locator("pre").textContent()).trim().split("\n");
    // Each of 200 steps scales the lowest mode of 128 intervals by cos(π / 128).
    const centre = (Math.cos(Math.PI / 128) ** 200).toFixed(4);
    const results = lines.map((line) => line.replace(/:.* /, " ")).sort();
    assert.deepEqual(results, [`cpu ${centre}`, `theory ${centre}`, `wgpu ${centre}`]);
  }),
);
