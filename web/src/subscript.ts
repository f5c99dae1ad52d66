// NumPy's subscripts.

import type { ElementType, NDArray, Part } from "./api.js";
import type { DeviceArray } from "./array.js";
import { isIntegral } from "./calls.js";
import { GridstrideError } from "./error.js";
import { call, callAsync, release } from "./module.js";
import { Stack } from "./stack.js";
import { type ArrayHandle, pushEllipsis, pushSlice, readSubscript } from "./wasm/gridstride.js";

export function slice(array: DeviceArray, subscript: readonly unknown[], waits: boolean): unknown {
  const stack = new Stack((stack) => {
    stack.push(array, "the array");
    pushSubscript(stack, subscript);
  });
  const read = (): unknown => stack.hand<unknown>(() => readSubscript(waits));
  if (!waits) return stack.result(read());
  return callAsync(read as () => Promise<unknown>).then((result) => stack.result(result));
}

export function part<T extends ElementType>(array: DeviceArray, subscript: readonly unknown[]): Part<T> {
  const { original } = array;
  /** The stack of a write, a handle that the write may change, and whether that is to replace the array. */
  const prepare = (values: unknown): [Stack, ArrayHandle, boolean] => {
    const stack = new Stack((stack) => {
      stack.note(array);
      stack.push(values, "the values", isIntegral(array.dtype));
      pushSubscript(stack, subscript);
    });
    return [stack, call(() => array.handle.share()), stack.given.delete(original)];
  };
  return {
    set(values) {
      const [stack, target, isConsumed] = prepare(values);
      if (isConsumed) original.replace();
      try {
        stack.hand(() => target.write());
      } catch (error) {
        if (isConsumed) original.replace(target);
        else release(target);
        throw error;
      }
      if (isConsumed) original.free();
      return stack.result(target) as NDArray<T>;
    },
    async setAsync(values) {
      const [stack, target, isConsumed] = prepare(values);
      const written = await callAsync(() => stack.hand(() => target.writeAsync()));
      if (isConsumed) original.free();
      return stack.result(written) as NDArray<T>;
    },
  };
}

function pushSubscript(stack: Stack, subscript: readonly unknown[]): void {
  for (const item of subscript) {
    if (typeof item !== "string") stack.push(item, "an index", true);
    else for (const text of item.split(",")) pushText(stack, text.trim(), item);
  }
}

function pushText(stack: Stack, text: string, whole: string): void {
  if (text === "...") return pushEllipsis();
  if (text === "None" || text === "null") return stack.push(null, "an index");
  const parts = text.split(":").map((part) => part.trim());
  if (!text || parts.length > 3 || !parts.every((part) => /^([-+]?\d+)?$/.test(part))) {
    const forms = "an integer, a slice such as 1:-1 or ::2, None and ...";
    throw new GridstrideError("Syntax", `${JSON.stringify(text)} in ${JSON.stringify(whole)} is none of ${forms}`);
  }
  const [start, stop, step = 1] = parts.map((part) => (part ? Number(part) : undefined));
  if (parts.length === 1) stack.push(BigInt(text), "an index");
  else pushSlice(start, stop, step);
}
