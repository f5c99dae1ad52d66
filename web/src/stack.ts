// Arguments on their way into the wasm module, and results on their way out.

import { DeviceArray } from "./array.js";
import { carrier, defaultType, ensureCopyable, isList, toBytes } from "./elements.js";
import { GridstrideError } from "./error.js";
import { call } from "./module.js";
import type { Elements } from "./api.js";
import type { ComplexNumber } from "./operands.js";
import { describe } from "./options.js";
import { Lifetime } from "./resource.js";
import { isPlainObject, MAX_DEPTH, tooDeep } from "./tree.js";
import * as wasm from "./wasm/gridstride.js";

/** As for the lists of a formula. */
const MAX_ITEMS = 2 ** 20;

/** The arguments of one call, which the wasm module holds until that takes them. */
export class Stack {
  /** Where the results belong. */
  home: Lifetime;
  /** The arrays that the call may overwrite. */
  readonly given = new Set<DeviceArray>();
  /** Where typed arrays go: to this device, or to that of this array. */
  #place: wasm.DeviceHandle | DeviceArray | undefined;
  #items = 0;

  /** Pushes with `fill`, or leaves nothing pushed. */
  constructor(fill: (stack: Stack) => void, home = Lifetime.FOREVER, device?: wasm.DeviceHandle) {
    [this.home, this.#place] = [home, device];
    call(() => {
      try {
        fill(this);
      } catch (error) {
        wasm.clearStack();
        throw error;
      }
    });
  }

  static of(arrays: readonly DeviceArray[]): Stack {
    return new Stack((stack) => arrays.forEach((array) => stack.push(array, "the array")));
  }

  /** Counts an array among the arguments. */
  note(array: DeviceArray): wasm.ArrayHandle {
    const { original } = array;
    if (original !== array) this.given.add(original);
    this.home = this.home.orInner(original.home);
    this.#place ??= array;
    return array.handle;
  }

  /** A whole number is a float, unless it `counts`. */
  push(value: unknown, noun: string, counts = false, depth = 0): void {
    if (DeviceArray.is(value)) wasm.pushArray(this.note(value));
    else if (typeof value === "number" && !(counts && Number.isInteger(value))) wasm.pushFloat(value);
    else if (typeof value === "number" || typeof value === "bigint") pushInteger(BigInt(value), noun);
    else if (typeof value === "boolean") wasm.pushBoolean(value);
    else if (typeof value === "string") wasm.pushText(value);
    else if (value === null) wasm.pushNone();
    else if (isComplex(value)) wasm.pushComplex(value.re, value.im);
    else if (isList(value) && !Array.isArray(value)) this.#upload(value);
    else if (Array.isArray(value)) {
      if (depth === MAX_DEPTH) throw tooDeep();
      if ((this.#items += value.length) > MAX_ITEMS) {
        throw new GridstrideError("Limit", `${noun} has over ${MAX_ITEMS} items in lists; upload them with array`);
      }
      for (const item of value) this.push(item, noun, counts, depth + 1);
      wasm.pushList(value.length);
    } else throw new GridstrideError("Argument", `${noun} cannot be ${describe(value)}`);
  }

  /** A typed array keeps its type, as it does in `array`. */
  #upload(elements: Elements): void {
    const dtype = carrier(defaultType(elements));
    const bytes = toBytes(elements, dtype);
    ensureCopyable(bytes.length);
    const device = DeviceArray.is(this.#place) ? this.#place.handle.device() : this.#place;
    try {
      const uploaded = device!.upload(Uint32Array.of(elements.length), dtype, bytes);
      wasm.pushArray(uploaded);
      uploaded.free();
    } finally {
      if (device !== this.#place) device?.free();
    }
  }

  /** Frees what was consumed, so that the stack is its last holder, and makes the call. */
  hand<T>(body: () => T): T {
    this.given.forEach((array) => array.free());
    try {
      return call(body);
    } catch (error) {
      // In case the call was never made.
      call(wasm.clearStack);
      throw error;
    }
  }

  adopt(handles: readonly wasm.ArrayHandle[]): DeviceArray[] {
    return handles.map((handle) => this.home.adopt(new DeviceArray(handle)));
  }

  /** What a function gave, for the program. */
  result(value: unknown): unknown {
    if (value instanceof wasm.ArrayHandle) return this.home.adopt(new DeviceArray(value));
    if (!isPlainObject(value)) return value;
    const { items, names } = value as { items: unknown[]; names: string[] };
    return tupleClass(names).from(items, (item) => this.result(item));
  }
}

function pushInteger(whole: bigint, noun: string): void {
  if (whole < -(2n ** 63n) || whole >= 2n ** 64n) {
    throw new GridstrideError("Argument", `${noun} does not fit in 64 bits`);
  }
  wasm.pushInteger(BigInt.asIntN(64, whole), whole < 0);
}

export function isComplex(value: unknown): value is ComplexNumber {
  return isPlainObject(value) && typeof value.re === "number" && typeof value.im === "number";
}

export function camelCase(name: string): string {
  return name.replace(/_(.?)/g, (_, letter: string) => letter.toUpperCase());
}

const tupleClasses = new Map<string, ArrayConstructor>([["", Array]]);

/** Lists whose items also go by these names. As a class, that survives `map`, and so the transforms. */
function tupleClass(names: readonly string[]): ArrayConstructor {
  let found = tupleClasses.get(names.join());
  if (!found) {
    const Tuple = class extends Array {};
    names.forEach((name, place) => {
      Object.defineProperty(Tuple.prototype, camelCase(name), {
        get(this: unknown[]) {
          return this[place];
        },
      });
    });
    tupleClasses.set(names.join(), (found = Tuple as ArrayConstructor));
  }
  return found;
}
