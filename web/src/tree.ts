// Values that are nested in lists and plain objects.

import { GridstrideError } from "./error.js";

/** The keys that lead to a leaf. */
export type Path = readonly (string | number)[];

export const MAX_DEPTH = 64;

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === "object" && !!value && [Object.prototype, null].includes(Object.getPrototypeOf(value) as null)
  );
}

/** All that is neither a list nor a plain object, once each. */
export function leavesOf(tree: unknown): unknown[] {
  const [seen, leaves] = [new Set([tree]), [] as unknown[]];
  for (const value of seen) {
    if (Array.isArray(value) || isPlainObject(value)) for (const item of Object.values(value)) seen.add(item);
    else leaves.push(value);
  }
  return leaves;
}

/** A copy with other leaves. They are visited in the order of their sorted keys, however an object was written. */
export function mapTree(tree: unknown, change: (leaf: unknown, path: Path) => unknown, path: Path = []): unknown {
  if (path.length > MAX_DEPTH) throw tooDeep();
  if (Array.isArray(tree)) return tree.map((item, place) => mapTree(item, change, [...path, place]));
  if (!isPlainObject(tree)) return change(tree, path);
  const keys = Object.keys(tree);
  const changed = new Map([...keys].sort().map((key) => [key, mapTree(tree[key], change, [...path, key])]));
  return Object.fromEntries(keys.map((key) => [key, changed.get(key)]));
}

export function tooDeep(): Error {
  return new GridstrideError("Limit", `a list or an object contains itself, or nests past ${MAX_DEPTH} levels`);
}
