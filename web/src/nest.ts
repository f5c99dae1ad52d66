// The arrays in lists and plain objects, taken out and put back.

import { DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { describe } from "./options.js";
import { mapTree } from "./tree.js";

const HOLE = Symbol();

/** A value without its arrays. */
export class Nest {
  /** The path of each array, such as `layers.0.bias`. */
  readonly names: string[] = [];
  readonly #form: unknown;

  /** Appends the arrays of `value` to `arrays`. A number in `parameters` is refused, since it would silently not vary. */
  constructor(value: unknown, arrays: DeviceArray[], noun: string, { parameters = false } = {}) {
    this.#form = mapTree(value, (leaf, path) => {
      if (DeviceArray.is(leaf)) {
        arrays.push(leaf);
        this.names.push(path.join("."));
        return HOLE;
      }
      const isPrimitive = Object(leaf) !== leaf && typeof leaf !== "symbol";
      if (isPrimitive && !(parameters && typeof leaf === "number")) return leaf;
      const place = path.length > 0 ? `\`${path.join(".")}\` in ${noun}` : noun;
      const wanted = isPrimitive ? "make it an array with asarray" : "arrays go in lists and plain objects";
      throw new GridstrideError("Argument", `${place} is ${describe(leaf)}; ${wanted}`);
    });
  }

  /** The same text for values that differ only in their arrays. */
  get key(): string {
    const spelled = (leaf: unknown): string => `${typeof leaf} ${Object.is(leaf, -0) ? "-0" : String(leaf)}`;
    return JSON.stringify(mapTree(this.#form, spelled));
  }

  filledWith(arrays: readonly DeviceArray[]): unknown {
    let next = 0;
    return mapTree(this.#form, (leaf) => (leaf === HOLE ? arrays[next++] : leaf));
  }

  /** Appends the arrays of a value that must have them in the same places. */
  take(value: unknown, arrays: DeviceArray[], noun: string): Nest {
    const other = new Nest(value, arrays, noun, { parameters: true });
    const count = Math.max(this.names.length, other.names.length);
    for (let place = 0; place < count; place++) {
      if (this.names[place] === other.names[place]) continue;
      const missing = this.names.find((name) => !other.names.includes(name));
      const extra = other.names.find((name) => !this.names.includes(name));
      const cause = missing === undefined ? `have one too many at \`${extra}\`` : `lack one at \`${missing}\``;
      throw new GridstrideError("Argument", `the arrays in ${noun} ${missing === "" ? "must be one alone" : cause}`);
    }
    return other;
  }
}
