// The calls with which a program says when its arrays go.

import { Consumed, DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { Lifetime, Owned } from "./resource.js";
import { leavesOf, mapTree } from "./tree.js";

/**
 * Calls `body`, and frees every array and formula that was made meanwhile. What it returns is kept, in lists and plain
 * objects too. It cannot await, but it can return the promise of a read.
 */
export function tidy<T>(body: () => T): T {
  if (typeof body !== "function" || body.constructor.name === "AsyncFunction") {
    throw new GridstrideError("Argument", "tidy takes a function that is not async; device.scope takes one that is");
  }
  return Lifetime.tidy(body);
}

/** Takes the arrays in `value` out of their `tidy` or scope, so that they live until they are freed. */
export function keep<T>(value: T): T {
  for (const leaf of leavesOf(value)) if (leaf instanceof Owned) leaf.moveTo();
  return value;
}

/** Frees the arrays in these values, in lists and plain objects too. */
export function free(...values: unknown[]): void {
  for (const leaf of leavesOf(values)) if (leaf instanceof Owned) leaf.free();
}

/**
 * Gives the arrays in `value` up to the call that takes them so, which frees them. A write, an optimizer or a compiled function can then
 * work in place, unless something else still holds their elements.
 */
export function consume<T>(value: T): T {
  return mapTree(value, (leaf) => (DeviceArray.is(leaf) ? new Consumed(leaf) : leaf)) as T;
}
