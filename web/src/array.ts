import type { ElementType, Kernel, NDArray, Part, TypedArrayOf } from "./api.js";
import { type Canvas, drawOnGpu, drawOnHost, packPixels } from "./canvas.js";
import { carrier, ensureListable, fromBytes, nested, parts } from "./elements.js";
import { GridstrideError } from "./error.js";
import type { Methods } from "./functions.js";
import { call, callAsync, release } from "./module.js";
import type { Index, Nested } from "./operands.js";
import { Owned } from "./resource.js";
import { part, slice } from "./subscript.js";
import type { ArrayHandle } from "./wasm/gridstride.js";

/* eslint-disable @typescript-eslint/no-unsafe-declaration-merging, @typescript-eslint/no-empty-object-type */
/** `installFunctions` adds these. */
export interface DeviceArray<T extends ElementType = ElementType> extends Methods<T> {}

export class DeviceArray<T extends ElementType = ElementType> extends Owned<ArrayHandle> implements NDArray<T> {
  readonly shape: readonly number[];
  readonly dtype: T;

  constructor(handle: ArrayHandle) {
    super(handle, "array");
    this.shape = Object.freeze([...handle.shape()]);
    this.dtype = handle.dtype() as T;
  }

  static is(value: unknown): value is DeviceArray {
    return value instanceof DeviceArray;
  }

  /** The array that this one stands for. */
  get original(): DeviceArray<T> {
    return this;
  }

  get ndim(): number {
    return this.shape.length;
  }

  get size(): number {
    return this.shape.reduce((size, extent) => size * extent, 1);
  }

  get T(): NDArray<T> {
    return this.permuteDims() as NDArray<T>;
  }

  get mT(): NDArray<T> {
    return this.matrixTranspose() as NDArray<T>;
  }

  slice(...subscript: Index[]): NDArray<T> {
    return slice(this, subscript, false) as NDArray<T>;
  }

  async sliceAsync(...subscript: Index[]): Promise<NDArray<T>> {
    return slice(this, subscript, true) as Promise<NDArray<T>>;
  }

  at(...subscript: Index[]): Part<T> {
    return part(this, subscript);
  }

  async item(): Promise<number> {
    if (this.size !== 1) {
      throw new GridstrideError("Shape", `item: shape [${this.shape.join(", ")}] does not have exactly one element`);
    }
    const [element = NaN] = parts(this.dtype) === 1 ? await this.read() : [];
    if (parts(this.dtype) === 1 && (typeof element === "number" || Number.isSafeInteger(Number(element)))) {
      return Number(element);
    }
    throw new GridstrideError("Type", `item: a number cannot hold this ${this.dtype}; call read`);
  }

  async toList(): Promise<Nested<number | bigint>> {
    ensureListable(this.shape);
    return nested(await this.read(), parts(this.dtype) > 1 ? [...this.shape, 2] : this.shape);
  }

  readBytes(): Promise<Uint8Array<ArrayBuffer>> {
    return callAsync(() => this.handle.read());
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

/** Stands for an array that a call may overwrite. It is an object apart, so that other calls can take the array first. */
export class Consumed extends DeviceArray {
  readonly #original: DeviceArray;

  constructor({ original }: DeviceArray) {
    super(original.handle);
    this.#original = original;
  }

  override get original(): DeviceArray {
    return this.#original;
  }

  override get handle(): ArrayHandle {
    return this.#original.handle;
  }

  override free(): void {
    this.#original.free();
  }
}
