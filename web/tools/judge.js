// Judges one case in a page, by the rules of `gridstride check`, through the package as it ships.

import { GridstrideError } from "gridstride";

/**
 * @typedef {import("gridstride").Device} Device
 * @typedef {number | bigint} Value
 * @typedef {{ dtype?: import("gridstride").ElementType, shape: number[], data: Value[] }} Table
 * @typedef {{ id: string, formula: string, inputs: Record<string, Table> }} Question
 * @typedef {{ tolerance?: number | null, relative_tolerance?: number | null }} Tolerances
 * @typedef {Question & Tolerances & { expect?: Table, error?: string[] }} Case
 * @typedef {import("gridstride").NDArray<import("gridstride").ElementType>} AnyArray
 * @typedef {(scope: import("gridstride").Scope, inputs: Record<string, AnyArray>) => Promise<AnyArray>} Evaluator
 */

const OPTIONAL_TYPES = /** @type {const} */ (["float64", "int64", "uint64"]);
const INTEGER = /^-?\d{16,}$/;
const SPELLED = new Map(Object.entries({ nan: NaN, inf: Infinity, "-inf": -Infinity }));

/**
 * @param {string} text
 * @param {Device} device
 * @param {Evaluator} [evaluate] in place of the formula's text
 * @returns {Promise<{ id?: string, reason?: string }>} with a reason if the case fails
 */
export async function judge(text, device, evaluate) {
  let id;
  /** @type {Case} */
  let parsed;
  try {
    const json = JSON.parse(keepingIntegers(text));
    id = typeof json?.id === "string" ? json.id : undefined;
    parsed = readCase(json);
  } catch (error) {
    return { id, reason: `malformed case: ${String(error)}` };
  }
  evaluate ??= (scope, inputs) => scope.run(parsed.formula, inputs);
  return { id, reason: await device.scope((scope) => attempt(parsed, scope, device, evaluate)) };
}

/** @type {(json: string) => string} Makes text of the integers that a number would round. */
function keepingIntegers(json) {
  const tokens = /"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*/g;
  return json.replace(tokens, (token) => (INTEGER.test(token) && !Number.isSafeInteger(+token) ? `"${token}"` : token));
}

/** @type {(json: Case) => Case} */
function readCase({ id, formula, inputs = {}, expect, tolerance, relative_tolerance, error }) {
  if (typeof id !== "string" || typeof formula !== "string") throw new Error("it needs an `id` and a `formula`");
  if (!expect === !Array.isArray(error)) throw new Error("it needs exactly one of `expect` and `error`");
  const bounds = [tolerance, relative_tolerance].filter((bound) => bound !== undefined && bound !== null);
  if (expect && !(bounds.length > 0 && bounds.every((bound) => typeof bound === "number" && bound >= 0)))
    throw new Error("`expect` needs a `tolerance`, a `relative_tolerance` or both, of 0 or more");
  const tables = Object.entries(inputs).map(([name, table]) => {
    if (!table.dtype) throw new Error(`input ${name} has no \`dtype\``);
    return [name, readTable(name, table)];
  });
  return {
    id,
    formula,
    inputs: Object.fromEntries(tables),
    expect: expect && readTable("expect", expect),
    tolerance,
    relative_tolerance,
    error,
  };
}

/** @type {(name: string, table: Table) => Table} */
function readTable(name, { dtype, shape, data }) {
  if (shape.reduce((count, extent) => count * extent, 1) !== data.length) {
    throw new Error(`${name}: ${data.length} values for shape [${shape.join(", ")}]`);
  }
  const values = data.map((/** @type {unknown} */ item) => {
    if (typeof item === "string" && INTEGER.test(item)) return BigInt(item);
    const value = typeof item === "string" ? SPELLED.get(item) : typeof item === "boolean" ? Number(item) : item;
    if (typeof value === "number" || typeof value === "bigint") return value;
    throw new Error(`${name}: ${String(item)} is not a number`);
  });
  return { dtype, shape, data: values };
}

/** @type {(example: Case, scope: import("gridstride").Scope, device: Device, evaluate: Evaluator) => Promise<string | undefined>} */
async function attempt(example, scope, device, evaluate) {
  let inputs, array, values;
  try {
    const tables = Object.entries(example.inputs);
    inputs = Object.fromEntries(tables.map(([name, table]) => [name, scope.array(table.data, table)]));
    array = await evaluate(scope, inputs);
    values = await array.read();
  } catch (error) {
    if (!(error instanceof GridstrideError) || error.kind === "Internal") return String(error);
    // A position could supply an expected string.
    const message = error.message.replace(/ \(line \d+, column \d+\)$/, "");
    if (isRefusedByType(example, device, message)) return undefined;
    // A failed upload is not the failure that an `error` case is about, whatever its words.
    if (!inputs || !example.error) return message;
    const absent = example.error.find((words) => !message.includes(words));
    return absent && `the error does not mention ${JSON.stringify(absent)}: ${message}`;
  }
  if (!example.expect) return `expected an error, got shape [${array.shape.join(", ")}]`;
  return compare(array, [...values], example.expect, example);
}

/** @type {(example: Case, device: Device, message: string) => boolean} */
function isRefusedByType({ formula, inputs }, device, message) {
  return OPTIONAL_TYPES.some((name) => {
    const word = new RegExp(`\\b${name}\\b`);
    const needed = word.test(formula) || Object.values(inputs).some(({ dtype }) => dtype === name);
    return needed && word.test(message) && !device.info.elementTypes.includes(name);
  });
}

/** @type {(array: AnyArray, values: Value[], expect: Table, tolerances: Tolerances) => string | undefined} */
function compare(array, values, { dtype, shape, data }, tolerances) {
  const [gotShape, wantShape] = [array.shape.join(", "), shape.join(", ")];
  if (gotShape !== wantShape) return `got shape [${gotShape}], expected [${wantShape}]`;
  if (dtype && dtype !== array.dtype) return `got ${array.dtype}, expected ${dtype}`;
  const wrong = data.flatMap((want, index) => (agrees(values[index] ?? NaN, want, tolerances) ? [] : [index]));
  const [first] = wrong;
  if (first === undefined) return undefined;
  const share = `${wrong.length} of ${data.length} differ by more than ${describe(tolerances)}`;
  return `element ${first} is ${values[first]}, expected ${data[first]} (${share})`;
}

/** @type {(tolerances: Tolerances) => string} */
function describe({ tolerance, relative_tolerance }) {
  const [mixed, relative] = [tolerance?.toExponential(), relative_tolerance?.toExponential()];
  return [mixed, relative && `a relative ${relative}`].filter(Boolean).join(" or ");
}

/** @type {(got: Value, want: Value, tolerances: Tolerances) => boolean} */
function agrees(got, want, { tolerance, relative_tolerance }) {
  const [x, y] = [Number(got), Number(want)];
  if (!Number.isFinite(x) || !Number.isFinite(y)) return Object.is(x, y);
  const distance = Number.isInteger(x) && Number.isInteger(y) ? Number(BigInt(got) - BigInt(want)) : x - y;
  /** @type {(bound: number | null | undefined, size: number) => boolean} */
  const holds = (bound, size) => typeof bound !== "number" || Math.abs(distance) <= bound * size;
  return holds(tolerance, Math.max(1, Math.abs(y))) && holds(relative_tolerance, Math.abs(y));
}
