// Where WebGPU comes from, and what it asks of copies between buffers and textures.

import { GridstrideError } from "./error.js";
import { hasFiles } from "./retrieve.js";

/** `GPUTextureUsage`, which TypeScript's own library does not declare. */
export const USAGE = { copySource: 1, copyTarget: 2, renderAttachment: 16 };

export function ensureWebGpu(given: unknown): void {
  if (given && !("GPUValidationError" in globalThis)) {
    throw new GridstrideError("Device", "a GPU object needs WebGPU's classes: Object.assign(globalThis, globals)");
  }
  if (given || globalThis.navigator?.gpu) return;
  const absence = hasFiles() ? "Node has no WebGPU of its own; pass open a `gpu`" : "this browser has no WebGPU";
  throw new GridstrideError(
    "Device",
    globalThis.isSecureContext === false ? "WebGPU needs HTTPS or localhost" : absence,
  );
}

/** wgpu looks only for the `navigator.gpu` of a window or a worker, which it does before `start` returns. */
export function withGpu<T>(gpu: object, start: () => T): T {
  const stubs = Object.entries({ WorkerGlobalScope: Object, navigator: { gpu } });
  const originals = stubs.map(([name]) => Object.getOwnPropertyDescriptor(globalThis, name));
  for (const [name, value] of stubs) Object.defineProperty(globalThis, name, { value, configurable: true });
  try {
    return start();
  } finally {
    stubs.forEach(([name], place) => {
      const original = originals[place];
      if (original) Object.defineProperty(globalThis, name, original);
      else Reflect.deleteProperty(globalThis, name);
    });
  }
}

/** The pixels from one row to the next in a buffer, where rows start at multiples of 256 bytes. */
export function pitch(width: number): number {
  return Math.ceil(width / 64) * 64;
}

export function ensureFits(gpu: GPUDevice, width: number, height: number): void {
  const limit = gpu.limits.maxTextureDimension2D;
  if (Math.max(width, height) > limit) {
    throw new GridstrideError("Limit", `an image of ${width} × ${height} is past the limit of ${limit} pixels a side`);
  }
}
