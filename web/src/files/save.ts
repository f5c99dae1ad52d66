// Arrays into a safetensors file.

import type { ElementType, NDArray } from "../api.js";
import type { DeviceArray } from "../array.js";
import { elementBytes } from "../elements.js";
import { GridstrideError } from "../error.js";
import { Nest } from "../nest.js";
import { NOTES, TYPES } from "./safetensors.js";

/** Reads the arrays in lists and plain objects, and gives a safetensors file that holds each under its path. */
export async function toSafetensors(tree: object): Promise<Blob> {
  const arrays: DeviceArray[] = [];
  const { names } = new Nest(tree, arrays, "the arrays", { parameters: true });
  if (names.includes("") || new Set(names).size < names.length) {
    throw new GridstrideError("Argument", "each array needs a name of its own, as in { weights }");
  }
  const entries = arrays.map((array, place) => {
    const name = names[place]!;
    if (name === NOTES) throw new GridstrideError("Argument", `safetensors reserves the name \`${name}\``);
    const code = Object.keys(TYPES).find((code) => TYPES[code] === array.dtype);
    if (!code) throw new GridstrideError("Type", `safetensors has no ${array.dtype}`);
    return { name, array, code, size: elementBytes(array.dtype) };
  });
  // The widest elements go first, so that each array is aligned.
  entries.sort((a, b) => b.size - a.size);
  let end = 0;
  const described = entries.map(({ name, array, code, size }) => [
    name,
    { dtype: code, shape: array.shape, data_offsets: [end, (end += array.size * size)] },
  ]);
  const header = new Blob([JSON.stringify(Object.fromEntries(described))]);
  const padding = " ".repeat(-header.size & 7);
  const contents = await Promise.all(entries.map(({ array }) => array.readBytes()));
  return new Blob([BigUint64Array.of(BigInt(header.size + padding.length)), header, padding, ...contents]);
}
/** The inverse for loaded arrays: a value that is nested as `like` is, with the array of each path among `arrays`. */
export function restore<T>(like: T, arrays: Readonly<Record<string, NDArray<ElementType>>>): T {
  const nest = new Nest(like, [], "the model");
  const absent = nest.names.find((name) => !Object.hasOwn(arrays, name));
  if (absent !== undefined) throw new GridstrideError("Argument", `there is no array \`${absent}\``);
  return nest.filledWith(nest.names.map((name) => arrays[name] as DeviceArray)) as T;
}
