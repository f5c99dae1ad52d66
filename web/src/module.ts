// Loads the wasm module, and guards every call into it.

import type { OpenOptions } from "./api.js";
import { GridstrideError } from "./error.js";
import { retrieve } from "./retrieve.js";
import { loadSolver } from "./solver.js";
import initialise, { onPanic, onSolverWanted } from "./wasm/gridstride.js";

/** What the Rust side throws. `bytes` is a range of a formula's UTF-8. */
interface Failure {
  kind: string;
  message: string;
  bytes?: [number, number];
}

let loading: Promise<void> | undefined;
let crash: GridstrideError | undefined;
const unsettled = new Set<(error: Error) => void>();

export function load(given: OpenOptions["wasm"]): Promise<void> {
  const wasm = given ?? new URL("gridstride_bg.wasm", import.meta.url);
  const isAddress = typeof wasm === "string" || wasm instanceof URL;
  loading ??= initialise({ module_or_path: isAddress ? retrieve(wasm, "application/wasm") : wasm }).then(
    () => {
      onPanic(abandon);
      onSolverWanted(loadSolver);
    },
    (cause: unknown) => {
      loading = undefined;
      throw new GridstrideError("Device", `cannot load the wasm module: ${String(cause)}`);
    },
  );
  return loading;
}

/** A trap leaves locks held and futures dropped, so nothing that the module has promised will come. */
function abandon(cause: string): GridstrideError {
  const error = (crash ??= new GridstrideError("Internal", `gridstride has crashed; reload the page: ${cause}`));
  unsettled.forEach((reject) => reject(error));
  return error;
}

function translate(thrown: unknown, formula: string): Error {
  if (thrown instanceof WebAssembly.RuntimeError) return abandon(thrown.message);
  if (thrown instanceof Error) return thrown;
  const { kind, message, bytes } = thrown as Failure;
  if (!bytes) return new GridstrideError(kind, message);
  const utf8 = new TextEncoder().encode(formula);
  const place = (byte: number): number =>
    new TextDecoder("utf-8", { ignoreBOM: true }).decode(utf8.slice(0, byte)).length;
  return new GridstrideError(kind, message, { start: place(bytes[0]), end: place(bytes[1]) });
}

export function call<T>(body: () => T, formula = ""): T {
  if (crash) throw crash;
  try {
    return body();
  } catch (thrown) {
    throw translate(thrown, formula);
  }
}

export function callAsync<T>(body: () => Promise<T>, formula = ""): Promise<T> {
  return new Promise((resolve, reject) => {
    const promise = call(body, formula);
    unsettled.add(reject);
    void promise.then(resolve, (thrown) => reject(translate(thrown, formula))).finally(() => unsettled.delete(reject));
  });
}

export function release(handle: { free(): void }): void {
  if (!crash) call(() => handle.free());
}
