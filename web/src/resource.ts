// Who frees what.

import type { Resource } from "./api.js";
import { GridstrideError } from "./error.js";
import { release } from "./module.js";

/** The one reference to an object in the wasm module. */
export class Owned<Handle extends { free(): void }> implements Resource {
  #handle: Handle | undefined;
  readonly #noun: string;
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

  moveTo(peers: Set<Resource> | undefined): void {
    this.#peers?.delete(this);
    this.#peers = peers?.add(this);
  }

  free(): void {
    this.moveTo(undefined);
    if (this.#handle) release(this.#handle);
    this.#handle = undefined;
  }

  [Symbol.dispose](): void {
    this.free();
  }
}

/** How long the things that a scope makes live. One without a parent is a device's, which frees nothing. */
export class Lifetime {
  readonly #parent: Lifetime | undefined;
  readonly #members: Set<Resource> | undefined;
  #ended = false;

  constructor(parent?: Lifetime) {
    this.#parent = parent;
    this.#members = parent && new Set();
  }

  adopt<T extends Owned<{ free(): void }>>(resource: T): T {
    if (this.#ended) {
      resource.free();
      throw new GridstrideError("Argument", "the scope has ended; await all its work inside it");
    }
    resource.moveTo(this.#members);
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

  #end(result: unknown): void {
    this.#ended = true;
    try {
      for (const value of contents(result)) {
        if (value instanceof Owned && this.#members?.has(value)) this.#parent?.adopt(value);
      }
    } finally {
      this.#members?.forEach((member) => member.free());
    }
  }
}

function contents(result: unknown): unknown[] {
  if (Array.isArray(result)) return result;
  return result && Object.getPrototypeOf(result) === Object.prototype ? Object.values(result) : [result];
}
