// Who frees what.

import type { Resource } from "./api.js";
import { GridstrideError } from "./error.js";
import { release } from "./module.js";
import { leavesOf } from "./tree.js";

/** Where a browser lacks it, compilers of `using` look for this. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for("Symbol.dispose");

interface Freeable {
  free(): void;
}

/** The one reference to an object in the wasm module. */
export class Owned<Handle extends Freeable> implements Resource {
  #handle: Handle | undefined;
  readonly #noun: string;
  #home: Lifetime | undefined;
  /** The members of the scope that will free this. */
  #peers: Set<Resource> | undefined;

  constructor(handle: Handle, noun: string) {
    this.#handle = handle;
    this.#noun = noun;
  }

  get handle(): Handle {
    if (!this.#handle) throw new GridstrideError("Argument", `the ${this.#noun} has been freed`);
    return this.#handle;
  }

  /** The scope through which this was made, or else what it was computed from. */
  get home(): Lifetime | undefined {
    return this.#home;
  }

  /** Frees the handle, and holds another in its place or none. */
  replace(handle?: Handle): void {
    if (this.#handle) release(this.#handle);
    this.#handle = handle;
  }

  moveTo(home?: Lifetime, peers?: Set<Resource>): void {
    this.#peers?.delete(this);
    [this.#home, this.#peers] = [home, peers?.add(this)];
  }

  free(): void {
    this.moveTo();
    this.replace();
  }

  [DISPOSE](): void {
    this.free();
  }
}

let begun = 0;
/** That of the innermost `tidy` that is running. */
let tidying: Lifetime | undefined;

/** How long the things that a scope makes live. One without a parent is a device's, which frees nothing. */
export class Lifetime {
  static readonly FOREVER = new Lifetime();

  readonly #parent: Lifetime | undefined;
  readonly #members: Set<Resource> | undefined;
  readonly #birth: number;
  #ended = false;

  constructor(parent?: Lifetime) {
    this.#parent = parent;
    this.#members = parent && new Set();
    this.#birth = parent ? ++begun : 0;
  }

  /** Whichever began later. */
  orInner(other: Lifetime | undefined): Lifetime {
    return other && other.#birth > this.#birth ? other : this;
  }

  /** Makes this the home of a resource, which a `tidy` inside it may free sooner. */
  adopt<T extends Owned<Freeable>>(resource: T): T {
    if (this.#ended) {
      resource.free();
      throw new GridstrideError("Argument", "the scope has ended; await all its work inside it");
    }
    resource.moveTo(this, this.orInner(tidying).#members);
    return resource;
  }

  /** Runs `body`, and ends when it does. The result passes to the parent. */
  span<T>(body: () => T): T {
    const succeed = <R>(result: R): R => {
      this.#end(result);
      return result;
    };
    const fail = (error: unknown): never => {
      this.#end(undefined);
      throw error;
    };
    let result: T;
    try {
      result = body();
    } catch (error) {
      return fail(error);
    }
    return result instanceof Promise ? (result.then(succeed, fail) as T) : succeed(result);
  }

  static tidy<T>(body: () => T): T {
    const [outer, inner] = [tidying, new Lifetime(Lifetime.FOREVER)];
    let result: T | undefined;
    tidying = inner;
    try {
      return (result = body());
    } finally {
      tidying = outer;
      inner.#end(result);
    }
  }

  #end(result: unknown): void {
    this.#ended = true;
    try {
      for (const value of leavesOf(result)) {
        if (!(value instanceof Owned && this.#members?.has(value))) continue;
        (value.home === this ? this.#parent : value.home)?.adopt(value);
      }
    } finally {
      this.#members?.forEach((member) => member.free());
    }
  }
}
