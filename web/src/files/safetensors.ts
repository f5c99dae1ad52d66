// safetensors: the length of a JSON header, the header, and the elements of each array in turn.

import type { ElementType } from "../api.js";
import { elementBytes } from "../elements.js";
import { GridstrideError } from "../error.js";
import { isPlainObject } from "../tree.js";
import { type Reader, viewOf } from "./reader.js";

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
export const NOTES = "__metadata__";
export const TYPES: Record<string, ElementType> = {
  BOOL: "bool",
  U8: "uint8",
  U16: "uint16",
  U32: "uint32",
  U64: "uint64",
  I8: "int8",
  I16: "int16",
  I32: "int32",
  I64: "int64",
  BF16: "bfloat16",
  F16: "float16",
  F32: "float32",
  F64: "float64",
  C64: "complex64",
};

export interface Tensor {
  name: string;
  start: number;
  /** Throws if the type is not supported, which matters only for an array that is wanted. */
  layout: () => { shape: number[]; dtype: ElementType };
}

export async function readSafetensors(reader: Reader): Promise<{ metadata: object; tensors: Tensor[] }> {
  const length = Number(viewOf(await reader.exactly(8, "its length")).getBigUint64(0, true));
  if (length > MAX_HEADER_BYTES) throw malformed(`its header claims ${length} bytes, past ${MAX_HEADER_BYTES}`);
  const text = new TextDecoder().decode(await reader.exactly(length, "its header"));
  let header: Record<string, unknown>;
  try {
    header = JSON.parse(text) as typeof header;
  } catch (cause) {
    throw malformed(String(cause));
  }
  const { [NOTES]: notes, ...entries } = header;
  const tensors = Object.entries(entries).map(([name, entry]): Tensor => {
    const { dtype: code, shape, data_offsets: offsets } = Object(entry) as Record<string, unknown>;
    if (typeof code !== "string" || !areCounts(shape) || !areCounts(offsets) || offsets.length !== 2) {
      throw malformed(`\`${name}\` lacks a type, a shape or two offsets`);
    }
    const [start = 0, end = 0] = offsets;
    const dtype = Object.hasOwn(TYPES, code) ? TYPES[code] : undefined;
    if (dtype && shape.reduce((bytes, extent) => bytes * extent, elementBytes(dtype)) !== end - start) {
      throw malformed(`the shape of \`${name}\` does not fit its ${end - start} bytes`);
    }
    const layout: Tensor["layout"] = () => {
      if (!dtype) throw new GridstrideError("Type", `the type ${code} is not supported: convert it first`);
      return { shape, dtype };
    };
    return { name, start: 8 + length + start, layout };
  });
  return { metadata: isPlainObject(notes) ? notes : {}, tensors };
}

function areCounts(list: unknown): list is number[] {
  return Array.isArray(list) && list.every((count) => Number.isSafeInteger(count) && count >= 0);
}

function malformed(cause: string): GridstrideError {
  return new GridstrideError("Io", `not a valid safetensors file: ${cause}`);
}
