import type {
  Backend,
  Counters,
  Device,
  DeviceInfo,
  ElementType,
  Formula,
  Inputs,
  Kernel,
  OpenOptions,
} from "./api.js";
import { DeviceArray } from "./array.js";
import { isDType } from "./elements.js";
import { GridstrideError } from "./error.js";
import { record } from "./formula.js";
import { call, callAsync, load } from "./module.js";
import { DISPOSE, Lifetime, Owned } from "./resource.js";
import { hasFiles } from "./retrieve.js";
import { DeviceScope } from "./scope.js";
import { loadSolver, locateSolver } from "./solver.js";
import { Stack } from "./stack.js";
import { leavesOf } from "./tree.js";
import { DeviceHandle } from "./wasm/gridstride.js";
import { ensureWebGpu, withGpu } from "./webgpu.js";

/** Opens the GPU through WebGPU, or else the CPU; `info` says which, and why. Each call gives a separate device. */
export async function open({ backend, wasm, solver, linalg, gpu }: OpenOptions = {}): Promise<Device> {
  if (![undefined, "webgpu", "cpu"].includes(backend)) {
    throw new GridstrideError("Argument", `the backend ${String(backend)} is neither webgpu nor cpu`);
  }
  locateSolver(solver);
  await load(wasm);
  DeviceScope.install();
  const fallBack = (error: Error): Promise<Device> => openBackend("cpu", gpu, error.message.replace(/^.*; wgpu: /, ""));
  const device = await (backend ? openBackend(backend, gpu) : openBackend("webgpu", gpu).catch(fallBack));
  if (device.info.backend === "cpu" && (linalg ?? hasFiles())) {
    // A program that did not ask for it may not need it.
    await loadSolver().catch((error: unknown) => {
      if (linalg) throw error;
    });
  }
  return device;
}

async function openBackend(backend: Backend, gpu: OpenOptions["gpu"], fallbackReason?: string): Promise<Device> {
  if (backend === "webgpu") ensureWebGpu(gpu);
  const start = (): Promise<DeviceHandle> => DeviceHandle.open(backend === "webgpu" ? "wgpu" : "cpu");
  const handle = await callAsync(() => (gpu ? withGpu(gpu, start) : start()));
  const info = { ...(handle.info() as DeviceInfo), backend, fallbackReason };
  // Most browsers withhold the description, from which the Rust side takes the name.
  const adapter = handle.gpu()?.adapterInfo;
  const name = adapter?.description || [adapter?.vendor, adapter?.architecture].join(" ").trim() || info.name;
  return new OpenDevice(handle, Object.freeze({ ...info, name, dtypes: info.elementTypes.filter(isDType) }));
}

class OpenDevice extends DeviceScope implements Device {
  readonly info: DeviceInfo;
  readonly lost: Promise<string>;

  #isFreed = false;

  constructor(handle: DeviceHandle, info: DeviceInfo) {
    super(new Owned(handle, "device"), new Lifetime());
    this.info = info;
    const gpu = handle.gpu();
    this.lost = new Promise((resolve) => {
      void gpu?.lost.then(({ message }) => this.#isFreed || resolve(message));
    });
  }

  eval(...trees: object[]): void {
    const arrays = leavesOf(trees).filter((leaf) => DeviceArray.is(leaf));
    const holdsArrays = (tree: object): boolean => leavesOf(tree).some((leaf) => DeviceArray.is(leaf));
    if (!trees.every((tree) => holdsArrays(tree) || (Array.isArray(tree) && tree.length === 0))) {
      throw new GridstrideError("Argument", "eval takes arrays, and lists and plain objects of them");
    }
    Stack.of(arrays).hand(() => this.device.handle.evaluate());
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
    this.#isFreed = true;
    this.device.free();
  }

  [DISPOSE](): void {
    this.free();
  }
}
