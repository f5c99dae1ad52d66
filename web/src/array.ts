import type { ElementType, Kernel, NDArray, TypedArrayOf } from "./api.js";
import { type Canvas, drawOnGpu, drawOnHost, packPixels } from "./canvas.js";
import { carrier, fromBytes } from "./elements.js";
import { call, callAsync, release } from "./module.js";
import { Owned } from "./resource.js";
import type { ArrayHandle } from "./wasm/gridstride.js";

export class DeviceArray<T extends ElementType = ElementType> extends Owned<ArrayHandle> implements NDArray<T> {
  readonly shape: readonly number[];
  readonly dtype: T;

  constructor(handle: ArrayHandle) {
    super(handle, "array");
    this.shape = Object.freeze([...handle.shape()]);
    this.dtype = handle.dtype() as T;
  }

  async read(): Promise<TypedArrayOf<T>> {
    const dtype = carrier(this.dtype);
    const carried = call(() => (dtype === this.dtype ? this.handle.share() : this.handle.astype(dtype)));
    const bytes = callAsync(() => carried.read());
    release(carried);
    return fromBytes(await bytes, dtype) as TypedArrayOf<T>;
  }

  async toImageData(): Promise<ImageData> {
    const { pixels, width, height } = await packPixels(this, false);
    const bytes = callAsync(() => pixels.handle.read());
    pixels.free();
    return new ImageData(new Uint8ClampedArray((await bytes).buffer), width, height);
  }

  async draw(canvas: Canvas): Promise<void> {
    const gpu = call(() => this.handle.gpu());
    if (gpu) await drawOnGpu(gpu, await packPixels(this, true), canvas);
    else drawOnHost(await this.toImageData(), canvas);
  }

  explain(): Kernel[] {
    return call(() => this.handle.explain() as Kernel[]);
  }
}
