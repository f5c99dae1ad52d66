// What WebGPU asks of copies between buffers and textures.

import { GridstrideError } from "./error.js";

/** `GPUTextureUsage`, which TypeScript's own library does not declare. */
export const USAGE = { copySource: 1, copyTarget: 2, renderAttachment: 16 };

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
