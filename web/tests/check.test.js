// The browser's case runner must give the verdicts of the native one.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { WEB } from "../tools/paths.js";
import { native, PATIENCE, scratch } from "./harness.js";

const inputs = { x: { dtype: "float32", shape: [2], data: [1, "inf"] } };
const values = (data, more) => ({ formula: "x * 2", expect: { shape: [2], data, ...more }, tolerance: 1e-3 });
// The first element is 2⁻²⁰, which is 9.5367e-7.
const small = (first, bounds) => ({ formula: "x / 1048576", expect: { shape: [2], data: [first, "inf"] }, ...bounds });
const PASSING = [
  values([2.001, "inf"]),
  { formula: "x + ones(3)", error: ["[2]", "[3]"] },
  small(0, { tolerance: 1e-3, relative_tolerance: null }),
  small(9.54e-7, { relative_tolerance: 1e-3 }),
  small(9.54e-7, { tolerance: 1e-9, relative_tolerance: 1e-3 }),
  { formula: "x - 1", expect: { shape: [2], data: [0, "inf"] }, relative_tolerance: 0 },
];
const FAILING = {
  value: values([2.01, "inf"]),
  infinity: values([2, "nan"]),
  shape: values([2, "inf"], { shape: [1, 2] }),
  type: values([2, "inf"], { dtype: "int32" }),
  too_few_values: values([2]),
  no_tolerance: { ...values([2, "inf"]), tolerance: undefined },
  small_value: small(9.6e-7, { relative_tolerance: 1e-3 }),
  not_zero: small(0, { relative_tolerance: 1e6 }),
  only_tolerance_holds: small(9.6e-7, { tolerance: 1e-3, relative_tolerance: 1e-3 }),
  only_relative_tolerance_holds: small(9.54e-7, { tolerance: 1e-10, relative_tolerance: 1e-3 }),
  negative_tolerance: { ...values(["inf", "inf"]), formula: "x / 0", relative_tolerance: -1 },
  tolerance_as_text: { ...values([2, "inf"]), relative_tolerance: "1" },
  no_error: { formula: "x", error: [] },
  other_error: { formula: "y", error: ["column"] },
  unwanted_error: { ...values([2, "inf"]), formula: "y" },
  bad_input: { formula: "x", inputs: { x: { dtype: "uint8", shape: [1], data: [300] } }, error: ["300"] },
};

function verdicts(output) {
  return output
    .trim()
    .split("\n")
    .map((line) => line.split(/ \(|: /)[0]);
}

test("check fails the cases that the native command fails", PATIENCE, () => {
  const file = join(scratch, "cases.jsonl");
  const cases = [...PASSING.map((rest) => ["fine", rest]), ...Object.entries(FAILING)];
  writeFileSync(file, [...cases.map(([id, rest]) => JSON.stringify({ id, inputs, ...rest })), "{"].join("\n"));
  const expected = [...Object.keys(FAILING), `${file}:23`, "6 passed, 17 failed"];

  const { status, stdout } = spawnSync(process.execPath, [join(WEB, "tools/check.js"), scratch], { encoding: "utf8" });
  assert.deepEqual([status, verdicts(stdout)], [1, expected]);
  assert.throws(
    () => native("check", file),
    (error) => assert.deepEqual(verdicts(error.stdout), expected) ?? true,
  );
});
