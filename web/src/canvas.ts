// Arrays onto canvases.

import { DeviceArray } from "./array.js";
import { parts } from "./elements.js";
import { GridstrideError } from "./error.js";
import { run } from "./formula.js";
import { call, callAsync, release } from "./module.js";
import { ensureFits, pitch, USAGE } from "./webgpu.js";

export type Canvas = HTMLCanvasElement | OffscreenCanvas;

/** `pixels` has a word for each, of RGBA unless it is for a canvas that prefers BGRA. */
interface Picture {
  pixels: DeviceArray;
  width: number;
  height: number;
}

const configured = new WeakMap<GPUCanvasContext, GPUDevice>();

/** A GPU's canvas takes premultiplied colours, in its own order and in padded rows. */
export async function packPixels(x: DeviceArray, forGpu: boolean): Promise<Picture> {
  const [height, width, channels = 1] = x.shape;
  if (!height || !width || x.shape.length > 3 || channels < 1 || channels > 4) {
    const wanted = "an image needs the shape [height, width] or [height, width, 1 to 4], and at least one pixel";
    throw new GridstrideError("Shape", `${wanted}, but the array has [${x.shape.join(", ")}]`);
  }
  if (parts(x.dtype) > 1)
    throw new GridstrideError("Type", `an image cannot be ${x.dtype}; draw a part or the magnitude`);
  const hasAlpha = channels % 2 === 0;
  const sample = (channel: number): string => `astype(s[..., ${channel}], uint32)`;
  const colour = (index: number): string => {
    const straight = sample(channels < 3 ? 0 : index);
    return hasAlpha && forGpu ? `((${straight} * a + 127) // 255)` : straight;
  };
  const [first, third] = forGpu && canvasFormat() === "bgra8unorm" ? [2, 0] : [0, 2];
  const padding = forGpu ? pitch(width) - width : 0;
  const formula = `s = astype(${levels(x)}, uint8)${x.shape.length === 2 ? "[..., None]" : ""}
    a = ${hasAlpha ? sample(channels - 1) : 255}
    p = ${colour(first)} | ${colour(1)} << 8 | ${colour(third)} << 16 | a << 24
    ${padding ? `concat([p, zeros((${height}, ${padding}), uint32)], axis=1)` : "p"}`;
  const device = call(() => x.handle.device());
  const packed = run(device, formula, { x });
  release(device);
  return { pixels: new DeviceArray(await packed), width, height };
}

/** Any other costs a copy, or crashes Firefox. */
function canvasFormat(): GPUTextureFormat {
  return navigator.gpu.getPreferredCanvasFormat();
}

function levels({ dtype }: DeviceArray): string {
  if (dtype === "bool") return "x * 255";
  if (dtype === "int8") return "maximum(x, 0)";
  // The cast from a float saturates, and makes 0 of NaN.
  return dtype.includes("float") ? "round(x)" : "clip(x, 0, 255)";
}

/** Frees the pixels. */
export function drawOnGpu(gpu: GPUDevice, { pixels, width, height }: Picture, canvas: Canvas): Promise<void> {
  const copy = (buffer: GPUBuffer): void => {
    ensureFits(gpu, width, height);
    const context = contextOf(canvas, "webgpu", width, height) as GPUCanvasContext;
    if (configured.get(context) !== gpu) {
      // A page can then also read the canvas, with toBlob or drawImage.
      const usage = USAGE.copyTarget | USAGE.copySource | USAGE.renderAttachment;
      context.configure({ device: gpu, format: canvasFormat(), usage, alphaMode: "premultiplied" });
      configured.set(context, gpu);
    }
    const encoder = gpu.createCommandEncoder();
    const texture = context.getCurrentTexture();
    encoder.copyBufferToTexture({ buffer, bytesPerRow: 4 * pitch(width) }, { texture }, [width, height]);
    gpu.queue.submit([encoder.finish()]);
  };
  const drawn = callAsync(() => pixels.handle.lend(copy));
  pixels.free();
  return drawn;
}

export function drawOnHost(image: ImageData, canvas: Canvas): void {
  (contextOf(canvas, "2d", image.width, image.height) as CanvasRenderingContext2D).putImageData(image, 0, 0);
}

function contextOf(canvas: Canvas, type: "webgpu" | "2d", width: number, height: number): unknown {
  if (typeof canvas?.getContext !== "function") throw new GridstrideError("Argument", "draw needs a canvas");
  const context = (canvas as OffscreenCanvas).getContext(type);
  if (!context) throw new GridstrideError("Argument", `the canvas already has a context other than ${type}`);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return context;
}
