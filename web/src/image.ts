// Images and video frames into arrays.

import type { ImageSource } from "./api.js";
import { GridstrideError } from "./error.js";
import { call } from "./module.js";
import type { ArrayHandle, DeviceHandle } from "./wasm/gridstride.js";
import { ensureFits, pitch, USAGE } from "./webgpu.js";

type Sized = Partial<HTMLVideoElement & HTMLImageElement & VideoFrame>;
type Size = [width: number, height: number];

let scratch: OffscreenCanvasRenderingContext2D | null | undefined;

export function importImage(device: DeviceHandle, source: ImageSource): ArrayHandle {
  // By their fields, since a worker lacks the classes of elements.
  const sized = Object(source) as Sized;
  const width = sized.videoWidth ?? sized.naturalWidth ?? sized.displayWidth ?? sized.width;
  const height = sized.videoHeight ?? sized.naturalHeight ?? sized.displayHeight ?? sized.height;
  if (width === undefined || height === undefined) {
    throw new GridstrideError(
      "Argument",
      "image needs ImageData, an ImageBitmap, an image, a video, a frame or a canvas",
    );
  }
  if (!width || !height)
    throw new GridstrideError("Argument", "the image has no pixels; it is closed or not yet loaded");

  if (source instanceof ImageData) return upload(device, source);
  const gpu = call(() => device.gpu());
  if (!gpu)
    return upload(
      device,
      throughCanvas(source, [width, height], (context) => context.getImageData(0, 0, width, height)),
    );
  ensureFits(gpu, width, height);
  const copy = (buffer: GPUBuffer): void => copyOnGpu(gpu, source, [width, height], buffer);
  return call(() => device.pixels(height, width, pitch(width), copy));
}

function upload(device: DeviceHandle, { data, width, height }: ImageData): ArrayHandle {
  if (data.BYTES_PER_ELEMENT !== 1) throw new GridstrideError("Type", "ImageData must have 8 bits to a sample");
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return call(() => device.upload(Uint32Array.of(height, width, 4), "uint8", bytes));
}

function throughCanvas<T>(
  source: CanvasImageSource,
  [width, height]: Size,
  read: (context: OffscreenCanvasRenderingContext2D) => T,
): T {
  // Kept only after a success, since an image from another origin taints it for good.
  const context = scratch ?? new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  scratch = undefined;
  if (!context) throw new GridstrideError("Device", "the browser offers no 2d canvas");
  Object.assign(context.canvas, { width, height });
  context.drawImage(source, 0, 0, width, height);
  const result = read(context);
  scratch = context;
  return result;
}

function copyOnGpu(gpu: GPUDevice, source: Exclude<ImageSource, ImageData>, size: Size, buffer: GPUBuffer): void {
  const usage = USAGE.copyTarget | USAGE.copySource | USAGE.renderAttachment;
  const texture = gpu.createTexture({ size, format: "rgba8unorm", usage });
  try {
    fillTexture(gpu, source, size, texture);
    const encoder = gpu.createCommandEncoder();
    encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * pitch(size[0]) }, size);
    gpu.queue.submit([encoder.finish()]);
  } finally {
    texture.destroy();
  }
}

function fillTexture(gpu: GPUDevice, source: Exclude<ImageSource, ImageData>, size: Size, texture: GPUTexture): void {
  const copy = (source: ImageSource): void => gpu.queue.copyExternalImageToTexture({ source }, { texture }, size);
  try {
    copy(source);
  } catch (error) {
    // Firefox takes a video or its frame only from a canvas.
    if (!(error instanceof TypeError)) throw error;
    throughCanvas(source, size, ({ canvas }) => copy(canvas));
  }
}
