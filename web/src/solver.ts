// Loads the second module, which has the host's linear algebra, when a call first needs it.

import type { OpenOptions } from "./api.js";
import { GridstrideError } from "./error.js";
import { retrieve } from "./retrieve.js";
import { installSolver } from "./wasm/gridstride.js";

interface Exports {
  memory: WebAssembly.Memory;
  space(words: number): number;
  run(): void;
}

type Source = NonNullable<OpenOptions["solver"]>;
/** Carries out a message of web/solver, and gives the answer, which lasts until the next call. */
type Solver = (message: Uint8Array) => Uint8Array;

let source: Source | undefined;
let loading: Promise<void> | undefined;

export function locateSolver(given: Source | undefined): void {
  source = given ?? source;
}

export function loadSolver(): Promise<void> {
  loading ??= instantiate(source ?? new URL("gridstride_solver.wasm", import.meta.url)).then(
    installSolver,
    (cause: unknown) => {
      loading = undefined;
      throw new GridstrideError("Device", `cannot load the wasm module for linear algebra: ${String(cause)}`);
    },
  );
  return loading;
}

async function instantiate(from: Source): Promise<Solver> {
  if (typeof from === "string" || from instanceof URL) return instantiate(await retrieve(from));
  if (from instanceof Response) {
    if (!from.ok) throw new Error(`${from.url} gave the status ${from.status}`);
    return instantiate(await from.arrayBuffer());
  }
  const module = from instanceof WebAssembly.Module ? from : await WebAssembly.compile(from);
  const solver = (await WebAssembly.instantiate(module)).exports as unknown as Exports;
  return (message) => {
    const start = solver.space(message.length / 8) >>> 0;
    new Uint8Array(solver.memory.buffer).set(message, start);
    solver.run();
    return new Uint8Array(solver.memory.buffer, start, message.length);
  };
}
