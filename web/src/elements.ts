// Elements on the host.

import type { DType, Elements, ElementType, Rows, TypedArrayOf } from "./api.js";
import { GridstrideError } from "./error.js";
import type { Nested } from "./operands.js";
import { describe } from "./options.js";
import { MAX_DEPTH, tooDeep } from "./tree.js";

/** A larger copy into the module would abort it. */
const MAX_BYTES = 2 ** 31 - 1;
const MAX_LISTED = 2 ** 26;

type TypedArray = TypedArrayOf<ElementType>;

interface Container {
  new (source: number | ArrayBuffer): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
}

/** The types that are no `DType`, with their typed arrays. */
const FURTHER = {
  int8: Int8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  uint64: BigUint64Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

/** The types that have a typed array of their own. */
const CONTAINERS = {
  ...FURTHER,
  uint8: Uint8Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
} satisfies Partial<Record<ElementType, Container>>;

type Carrier = keyof typeof CONTAINERS;

/** The others travel as one of those, and are converted on the device. */
const CARRIERS: Record<Exclude<ElementType, Carrier>, Carrier> = {
  bool: "uint8",
  float16: "float32",
  bfloat16: "float32",
};

/** By the name of a typed array, which is the same for one from another frame. */
const DEFAULTS: Record<string, ElementType> = {
  ...Object.fromEntries(Object.entries(CONTAINERS).map(([dtype, { name }]) => [name, dtype])),
  Uint8ClampedArray: "uint8",
  Int8Array: "int32",
  Int16Array: "int32",
  Uint16Array: "int32",
  BigUint64Array: "int64",
  Float16Array: "float16",
};

export function isDType(dtype: ElementType): dtype is DType {
  return !Object.hasOwn(FURTHER, dtype);
}

/** The numbers on the host that make one element. */
export function parts(dtype: ElementType): number {
  return dtype.startsWith("complex") ? 2 : 1;
}

export function carrier(dtype: ElementType): Carrier {
  if (typeof dtype !== "string")
    throw new GridstrideError("Type", `a type goes by its name, not as ${describe(dtype)}`);
  if (Object.hasOwn(CONTAINERS, dtype)) return dtype as Carrier;
  if (Object.hasOwn(CARRIERS, dtype)) return CARRIERS[dtype as keyof typeof CARRIERS];
  throw new GridstrideError("Type", `there is no type named ${String(dtype)}`);
}

export function elementBytes(dtype: ElementType): number {
  const { BYTES_PER_ELEMENT } = CONTAINERS[carrier(dtype)];
  return dtype.endsWith("float16") ? 2 : parts(dtype) * BYTES_PER_ELEMENT;
}

export function ensureCopyable(bytes: number): void {
  if (bytes > MAX_BYTES) throw new GridstrideError("Limit", `${bytes} bytes are past the limit of ${MAX_BYTES}`);
}

export function checkShape(shape: readonly number[]): Uint32Array {
  if (
    !Array.isArray(shape) ||
    !shape.every((extent: unknown) => typeof extent === "number" && extent >>> 0 === extent)
  ) {
    throw new GridstrideError("Shape", `the shape ${String(shape)} is not a list of whole numbers from 0 to 2³² − 1`);
  }
  return Uint32Array.from(shape);
}

export function isList(value: unknown): value is unknown[] {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
}

/** The elements of nested lists in row-major order, their shape, and their type by default. */
export function flattened(rows: Elements | Rows): [Elements, number[] | undefined, ElementType] {
  const shape = [];
  let first: unknown = rows;
  for (; isList(first) && isList(first[0]); first = first[0]) if (shape.push(first.length) > MAX_DEPTH) throw tooDeep();
  const dtype = defaultType(first as Elements);
  if (shape.length === 0) return [rows as Elements, undefined, dtype];
  shape.push((first as Elements).length);
  ensureListable(shape);
  let level: unknown[] = [rows];
  for (const [depth, length] of shape.entries()) {
    if (!level.every((row) => isList(row) && row.length === length)) {
      throw new GridstrideError("Shape", `the lists at depth ${depth} are not all of length ${length}`);
    }
    level = level.flatMap((row) => [...(row as unknown[])]);
  }
  return [level as Elements, shape, dtype];
}

export function ensureListable(shape: readonly number[]): void {
  if (shape.reduce((count, extent) => count * (extent || 1), 1) <= MAX_LISTED) return;
  const cause = `shape [${shape.join(", ")}] is past the limit of ${MAX_LISTED} items in nested lists`;
  throw new GridstrideError("Limit", `${cause}; use one typed array`);
}

export function nested(elements: TypedArray, shape: readonly number[]): Nested<number | bigint> {
  let next = 0;
  const fill = (axis: number): Nested<number | bigint> =>
    axis === shape.length ? elements[next++]! : Array.from({ length: shape[axis]! }, () => fill(axis + 1));
  return fill(0);
}

export function defaultType(elements: Elements): ElementType {
  if (Array.isArray(elements)) return "float32";
  const dtype = ArrayBuffer.isView(elements) && DEFAULTS[elements.constructor.name];
  if (!dtype)
    throw new GridstrideError(
      "Argument",
      "the elements must be a typed array or a list of numbers; asarray takes one number",
    );
  return dtype;
}

export function fromBytes(bytes: Uint8Array<ArrayBuffer>, dtype: Carrier): TypedArray {
  const container: Container = CONTAINERS[dtype];
  return new container(bytes.buffer);
}

export function toBytes(elements: Elements, dtype: Carrier): Uint8Array {
  const typed = elements instanceof CONTAINERS[dtype] ? elements : convert(elements, dtype);
  return new Uint8Array(typed.buffer, typed.byteOffset, typed.byteLength);
}

function convert(elements: Elements, dtype: Carrier): TypedArray {
  const container: Container = CONTAINERS[dtype];
  const typed = new container(elements.length);
  const rounds = dtype.startsWith("float") || parts(dtype) > 1;
  for (let index = 0; index < elements.length; index++) {
    const value = elements[index];
    if (typeof value !== "number" && typeof value !== "bigint" && typeof value !== "boolean") {
      throw new GridstrideError("Type", `element ${index} is not a number`);
    }
    if (!(typed instanceof BigInt64Array || typed instanceof BigUint64Array)) typed[index] = Number(value);
    else if (Number.isInteger(Number(value))) typed[index] = BigInt(value);
    // Loose, to compare across number, bigint and boolean.
    if (!rounds && typed[index] != value) {
      throw new GridstrideError("Type", `element ${index}, ${value}, does not fit in ${dtype}`);
    }
  }
  return typed;
}
