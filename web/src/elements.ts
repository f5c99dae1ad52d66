// Elements on the host. This is the only code of the bindings, in either language, that lists the types.

import type { DType, Elements, ElementType, TypedArrayOf } from "./api.js";
import { GridstrideError } from "./error.js";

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
  if (Object.hasOwn(CONTAINERS, dtype)) return dtype as Carrier;
  if (Object.hasOwn(CARRIERS, dtype)) return CARRIERS[dtype as keyof typeof CARRIERS];
  throw new GridstrideError("Type", `there is no type named ${String(dtype)}`);
}

export function defaultType(elements: Elements): ElementType {
  if (Array.isArray(elements)) return "float32";
  const dtype = ArrayBuffer.isView(elements) && DEFAULTS[elements.constructor.name];
  if (!dtype) throw new GridstrideError("Argument", "the elements must be a typed array or a flat array of numbers");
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
      throw new GridstrideError("Type", `element ${index} is not a number; pass a flat array, and a shape`);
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
