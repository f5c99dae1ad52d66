import type {
  Backend,
  Counters,
  Device,
  DeviceInfo,
  ElementType,
  Formula,
  Inputs,
  Kernel,
  NDArray,
  OpenOptions,
} from "./api.js";
import { DeviceArray } from "./array.js";
import { isDType } from "./elements.js";
import { GridstrideError } from "./error.js";
import { record } from "./formula.js";
import { call, callAsync, load } from "./module.js";
import { Lifetime, Owned } from "./resource.js";
import { DeviceScope } from "./scope.js";
import { locateSolver } from "./solver.js";
import { DeviceHandle } from "./wasm/gridstride.js";

/** Opens the GPU through WebGPU, or else the CPU; `info` says which, and why. Each call gives a separate device. */
export async function open({ backend, wasm, solver }: OpenOptions = {}): Promise<Device> {
  if (![undefined, "webgpu", "cpu"].includes(backend)) {
    throw new GridstrideError("Argument", `the backend ${String(backend)} is neither webgpu nor cpu`);
  }
  locateSolver(solver);
  await load(wasm);
  if (backend) return openBackend(backend);
  return openBackend("webgpu").catch((error: Error) => openBackend("cpu", error.message.replace(/^.*; wgpu: /, "")));
}

async function openBackend(backend: Backend, fallbackReason?: string): Promise<Device> {
  if (backend === "webgpu" && !globalThis.navigator?.gpu) {
    const insecure = globalThis.isSecureContext === false;
    throw new GridstrideError("Device", insecure ? "WebGPU needs HTTPS or localhost" : "this browser has no WebGPU");
  }
  const handle = await callAsync(() => DeviceHandle.open(backend === "webgpu" ? "wgpu" : "cpu"));
  const info = { ...(handle.info() as DeviceInfo), backend, fallbackReason };
  // Most browsers withhold the description, from which the Rust side takes the name.
  const adapter = handle.gpu()?.adapterInfo;
  const name = adapter?.description || [adapter?.vendor, adapter?.architecture].join(" ").trim() || info.name;
  return new OpenDevice(handle, Object.freeze({ ...info, name, dtypes: info.elementTypes.filter(isDType) }));
}

class OpenDevice extends DeviceScope implements Device {
  readonly info: DeviceInfo;

  constructor(handle: DeviceHandle, info: DeviceInfo) {
    super(new Owned(handle, "device"), new Lifetime());
    this.info = info;
  }

  eval(...arrays: NDArray<ElementType>[]): void {
    const handles = arrays.map((array) => {
      if (array instanceof DeviceArray) return array.handle;
      throw new GridstrideError("Argument", "eval takes arrays made by array, image or run");
    });
    call(() => this.device.handle.evaluate(handles.map((handle) => handle.share())));
  }

  async define(name: string, parameters: readonly string[], wgsl: string): Promise<void> {
    if (!Array.isArray(parameters) || [name, wgsl].some((text) => typeof text !== "string")) {
      throw new GridstrideError("Argument", "define takes a name, a list of parameters' names, and WGSL as text");
    }
    return callAsync(() => this.device.handle.define(name, parameters.join(), wgsl));
  }

  async record(formula: Formula | string, inputs: Inputs<ElementType> = {}): Promise<Kernel[]> {
    return record(this.device.handle, formula, inputs);
  }

  ready(): Promise<void> {
    return callAsync(() => this.device.handle.ready());
  }

  wait(): Promise<void> {
    return callAsync(() => this.device.handle.wait());
  }

  counters(): Counters {
    return call(() => this.device.handle.counters() as Counters);
  }

  releaseMemory(): void {
    call(() => this.device.handle.releaseMemory());
  }

  free(): void {
    this.device.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }
}
