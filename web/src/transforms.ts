// Derivatives, `vmap` and `compile`.

import type { ElementType, NDArray, Resource } from "./api.js";
import { DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { call } from "./module.js";
import { Nest } from "./nest.js";
import { checkOptions, describe } from "./options.js";
import { DISPOSE, Lifetime, Owned } from "./resource.js";
import { Stack } from "./stack.js";
import * as wasm from "./wasm/gridstride.js";

/** What is differentiated: an array, or a list that starts with one and goes on with anything that comes along. */
export type Loss = NDArray<ElementType> | readonly [NDArray<ElementType>, ...unknown[]];

/** A function that holds its plans until it is freed. */
export type Compiled<Arguments extends unknown[], Y> = ((...args: Arguments) => Y) & Resource;

export interface VmapOptions {
  /** For each argument, the axis of its arrays to map over, or `null` if all members share it. The default is 0. */
  axes?: readonly (number | null)[];
}

/**
 * Makes a function that gives the gradient of `sum(f(x, …))` by `x`, which is an array, or lists and plain objects of
 * arrays. The gradient is nested as `x` is.
 */
export function grad<X, Rest extends unknown[]>(f: (x: X, ...rest: Rest) => Loss): (x: X, ...rest: Rest) => X {
  ensureAlone(arguments.length);
  const both = valueAndGrad(f);
  return (x, ...rest) => Lifetime.tidy(() => both(x, ...rest)[1]);
}

/** As `grad`, but the function gives a pair of the result of `f` and the gradient. */
export function valueAndGrad<X, Rest extends unknown[], Y extends Loss>(
  f: (x: X, ...rest: Rest) => Y,
): (x: X, ...rest: Rest) => [value: Y, gradient: X] {
  ensureFunction(f);
  ensureAlone(arguments.length);
  return (x, ...rest) => {
    const arrays: DeviceArray[] = [];
    const nest = new Nest(x, arrays, "the first argument", { parameters: true });
    const body = (traced: DeviceArray[]): Y => {
      const y = f(nest.filledWith(traced) as X, ...rest);
      const first: unknown = Array.isArray(y) ? y[0] : y;
      if (DeviceArray.is(first)) return y;
      throw new GridstrideError("Argument", `a gradient is taken of an array, but the result is ${describe(first)}`);
    };
    const { y, derived } = transform(wasm.valueAndGrad, arrays, body);
    return [y as Y, nest.filledWith(derived) as X];
  };
}

/** Gives a pair of `f(x)` and its derivative along `v`, which is nested as `x` is. */
export function jvp<X, Y>(f: (x: X) => Y, x: X, v: X): [value: Y, tangent: Y] {
  ensureFunction(f);
  const arrays: DeviceArray[] = [];
  const nest = new Nest(x, arrays, "the point", { parameters: true });
  nest.take(v, arrays, "the direction");
  const { y, form, derived } = transform(wasm.jvp, arrays, (traced) => f(nest.filledWith(traced) as X));
  return [y as Y, form.filledWith(derived) as Y];
}

/**
 * Makes a function that applies `f` to each position of an axis of its arguments' arrays, and stacks the results along a
 * new first axis. `f` is called once, and each of its operations runs once for the whole batch.
 */
export function vmap<Arguments extends unknown[], Y>(
  f: (...args: Arguments) => Y,
  options: VmapOptions = {},
): (...args: Arguments) => Y {
  checkOptions("vmap", options, { axes: "list" });
  const { axes } = options;
  ensureFunction(f);
  return (...args) =>
    Lifetime.tidy(() => {
      if (axes && axes.length !== args.length) {
        throw new GridstrideError(
          "Argument",
          `vmap got axes for ${axes.length} arguments, and ${args.length} of those`,
        );
      }
      const arrays: DeviceArray[] = [];
      const nests = args.map((argument, place) => {
        const [axis = 0, own] = [axes?.[place], [] as DeviceArray[]];
        const nest = axis === null ? undefined : new Nest(argument, own, `argument ${place}`);
        for (const array of own) arrays.push(axis ? (array.moveaxis(axis, 0) as DeviceArray) : array);
        return nest;
      });
      const body = (members: DeviceArray[]): Y => {
        const filled = nests.map(
          (nest, place) => nest?.filledWith(members.splice(0, nest.names.length)) ?? args[place],
        );
        return f(...(filled as Arguments));
      };
      return transform(wasm.vmap, arrays, body).y as Y;
    });
}

/**
 * Makes a function that calls `f` once for each set of shapes and types, and afterwards only launches its kernels. An
 * argument that is no array counts as a constant, so pass a number that changes as an array.
 */
export function compile<Arguments extends unknown[], Y>(f: (...args: Arguments) => Y): Compiled<Arguments, Y> {
  ensureFunction(f);
  // Made at the first call, so that a program can compile before it opens a device.
  let plans: Owned<wasm.CompiledHandle> | undefined;
  let isFreed = false;
  const compiled = (...args: Arguments): Y => {
    if (isFreed) throw new GridstrideError("Argument", "the compiled function has been freed");
    const arrays: DeviceArray[] = [];
    const nest = new Nest(args, arrays, "the arguments");
    if (arrays.length === 0) return Lifetime.tidy(() => f(...args));
    const { handle } = (plans ??= call(() => new Owned(new wasm.CompiledHandle(), "compiled function")));
    const { key } = nest;
    const body = (standIns: DeviceArray[]): Y => f(...(nest.filledWith(standIns) as Arguments));
    return transform((trace) => handle.call(trace, key), arrays, body).y as Y;
  };
  const free = (): void => {
    isFreed = true;
    plans?.free();
  };
  return Object.assign(compiled, { free, [DISPOSE]: free });
}

function ensureFunction(f: unknown): void {
  if (typeof f !== "function") throw new GridstrideError("Argument", `a function is wanted, not ${describe(f)}`);
}

function ensureAlone(count: number): void {
  if (count > 1)
    throw new GridstrideError("Argument", "a gradient is always by the first argument, and has no options");
}

/** A function that transforms itself would otherwise use up the module's stack. */
const MAX_NESTING = 12;
let nesting = 0;

interface Returned {
  form: Nest;
  arrays: wasm.ArrayHandle[];
  derived: wasm.ArrayHandle[];
}

/** Has the module `start` a transform of these arrays, in which it may call `body`. */
function transform(
  start: (trace: Trace) => unknown,
  arrays: DeviceArray[],
  body: (traced: DeviceArray[]) => unknown,
): { y: unknown; form: Nest; derived: DeviceArray[] } {
  if (arrays.length === 0) throw new GridstrideError("Argument", "there is no array among the arguments to transform");
  if (nesting === MAX_NESTING) throw new GridstrideError("Limit", `transforms nest past the limit of ${MAX_NESTING}`);
  const stack = Stack.of(arrays);
  let thrown: [unknown] | undefined;
  const trace: Trace = (handles) => {
    try {
      return Lifetime.tidy(() => {
        const results: DeviceArray[] = [];
        const form = new Nest(body(stack.adopt(handles)), results, "the result");
        // The function may have held arrays of a scope too.
        stack.home = stack.home.orInner(Stack.of(results).home);
        return form;
      });
    } catch (error) {
      thrown = [error];
      throw error;
    }
  };
  nesting++;
  try {
    const { form, arrays, derived } = stack.hand(() => start(trace)) as Returned;
    return { y: form.filledWith(stack.adopt(arrays)), form, derived: stack.adopt(derived) };
  } catch (error) {
    throw thrown ? thrown[0] : error;
  } finally {
    nesting--;
  }
}

type Trace = (handles: wasm.ArrayHandle[]) => Nest;
