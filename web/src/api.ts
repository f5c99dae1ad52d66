/// <reference lib="esnext.disposable" preserve="true" />
// The package's public types. Everything that implements them is private.

export type Backend = "webgpu" | "cpu";

/** NumPy's name for an element type. A device takes those in its `info.elementTypes`, and refuses the others by name. */
export type DType = "bool" | "uint8" | "int32" | "uint32" | "int64" | "float16" | "bfloat16" | "float32" | "float64";

/** Every element type. The further ones arise only where a program or a formula names them. */
export type ElementType = DType | "int8" | "int16" | "uint16" | "uint64" | ComplexType;

/** On the host, each element is two floats in a row: its real part, and then its imaginary part. */
export type ComplexType = "complex64" | "complex128";

/** Elements on the host. `bool` travels as a `Uint8Array`, and the 16-bit floats as a `Float32Array`. */
export type TypedArray =
  | Uint8Array<ArrayBuffer>
  | Int32Array<ArrayBuffer>
  | Uint32Array<ArrayBuffer>
  | BigInt64Array<ArrayBuffer>
  | Float32Array<ArrayBuffer>
  | Float64Array<ArrayBuffer>;

/** The elements of an array of some type on the host. */
export type TypedArrayOf<T extends ElementType> = T extends DType | ComplexType
  ? TypedArray
  : Int8Array<ArrayBuffer> | Int16Array<ArrayBuffer> | Uint16Array<ArrayBuffer> | BigUint64Array<ArrayBuffer>;

export type Elements = ArrayLike<number | bigint | boolean>;

export type ImageSource =
  ImageData | ImageBitmap | HTMLImageElement | HTMLVideoElement | VideoFrame | HTMLCanvasElement | OffscreenCanvas;

/**
 * The values of a formula's names, in the order of `I[k]`. A `number` acts as a float literal even when it is whole,
 * so that no result's type depends on a value. A `bigint` acts as an integer literal, and can be an axis or an index.
 */
export type Inputs<T extends ElementType = DType> = Readonly<Record<string, NDArray<T> | number | bigint | boolean>>;

export interface OpenOptions {
  /** Insists on one backend. The default is WebGPU, and the CPU if there is none. */
  backend?: Backend;
  /** Where `gridstride/gridstride.wasm` is, if not beside the package's scripts. Only the first load uses it. */
  wasm?: string | URL | Response | BufferSource | WebAssembly.Module;
  /** The same for `gridstride/solver.wasm`, which is fetched for `eig`, and for linear algebra on the CPU. */
  solver?: string | URL | Response | BufferSource | WebAssembly.Module;
}

export interface ArrayOptions<T extends ElementType = DType> {
  /** The default is one axis. */
  shape?: readonly number[];
  /** The default is the type of a typed array, and `float32` for a plain one. Integers must fit; floats are rounded. */
  dtype?: T;
}

/** Holds memory that the garbage collector does not see. Freeing twice is harmless; any other later use throws. */
export interface Resource extends Disposable {
  free(): void;
}

/** Makes arrays and formulas on a device. */
export interface Scope {
  /** Uploads elements in row-major order. */
  array<T extends ElementType = DType>(elements: Elements, options?: ArrayOptions<T>): NDArray<T | DType>;
  /** An image's pixels, or a video's current frame, as `uint8` `[height, width, 4]` RGBA that is not premultiplied. */
  image(source: ImageSource): NDArray;
  /** Parses a formula once, for any number of runs on any device. */
  parse(text: string): Formula;
  /**
   * Builds a formula's result. Its work stays pending, and fuses with later runs, until it is read or evaluated. If its
   * type may be no `DType`, write `run<ElementType>`.
   */
  run<T extends ElementType = DType>(formula: Formula | string, inputs?: Inputs<ElementType>): Promise<NDArray<T>>;
  /** As `run`, but gives each item of a final tuple in its own shape and type, where `run` stacks them. */
  runAll<T extends ElementType = DType>(formula: Formula | string, inputs?: Inputs<ElementType>): Promise<NDArray<T>[]>;
  /**
   * Calls `body` with a new scope, and frees what was made through that once `body` has returned, thrown or settled.
   * What it returns is kept, as are the values of an array or plain object that it returns.
   */
  scope<T>(body: (scope: Scope) => T): T;
}

/** A GPU or the CPU. What is made directly on it lives until it is freed itself, even after the device is. */
export interface Device extends Scope, Resource {
  readonly info: DeviceInfo;
  /** Queues the pending work of these arrays, without waiting. Elementwise results of one shape share a kernel. */
  eval(...arrays: NDArray<ElementType>[]): void;
  /**
   * Adds a function of one to three `float32` parameters to this device's formulas, where it broadcasts and fuses like
   * any other. `wgsl` is the statements of its body, which end in a `return`. It needs WebGPU, and has no derivative.
   */
  define(name: string, parameters: readonly string[], wgsl: string): Promise<void>;
  /** Runs a formula in full, discards the result, and lists every kernel that was launched for it. */
  record(formula: Formula | string, inputs?: Inputs<ElementType>): Promise<Kernel[]>;
  /** Starts all queued work, and waits for what the previous call started. Await it in each round of a loop. */
  ready(): Promise<void>;
  /** Starts all queued work, and waits for it. */
  wait(): Promise<void>;
  counters(): Counters;
  /** Gives the buffers that wait for reuse back to the browser. */
  releaseMemory(): void;
}

export interface DeviceInfo {
  readonly backend: Backend;
  readonly name: string;
  /** Whether WebGPU is software that runs on the CPU. */
  readonly emulated: boolean;
  /** Why WebGPU was not used, if the CPU was opened in its place. */
  readonly fallbackReason: string | undefined;
  /** The types that it takes, and those of them that are a `DType`. */
  readonly elementTypes: readonly ElementType[];
  readonly dtypes: readonly DType[];
  /** The size of the largest array. */
  readonly maxBufferBytes: number;
}

/** Totals since the device was opened, and its memory at present. */
export interface Counters {
  readonly launches: number;
  readonly kernelsCompiled: number;
  readonly bytesUploaded: number;
  readonly bytesDownloaded: number;
  readonly bytesInUse: number;
  readonly bytesPooled: number;
}

/** An n-dimensional array on a device. It never changes, and freeing it does not harm what was computed from it. */
export interface NDArray<T extends ElementType = DType> extends Resource {
  readonly shape: readonly number[];
  readonly dtype: T;
  /** The elements in row-major order. */
  read(): Promise<TypedArrayOf<T>>;
  /** The pixels that `draw` would show. */
  toImageData(): Promise<ImageData>;
  /**
   * Shows grey `[height, width]`, or `[height, width, 1 to 4]`: grey, grey with alpha, RGB or RGBA. Numbers are rounded
   * and clamped to 0…255, and `true` is 255. The canvas is resized to fit, and gets a `webgpu` or `2d` context to match
   * the backend. This waits for errors to be known, not for the GPU to finish.
   */
  draw(canvas: HTMLCanvasElement | OffscreenCanvas): Promise<void>;
  /** The kernels that evaluating this array would launch now. Runs nothing. */
  explain(): Kernel[];
}

export interface Formula extends Resource {
  readonly text: string;
}

export interface Kernel {
  /** `fused` for elementwise work on its own. */
  readonly operation: string;
  readonly algorithm: string;
  /** For people: a line for each operation in the kernel, with its algorithm and the scores of the others. */
  readonly choices: readonly string[];
  /** The WGSL. CPU kernels have none. */
  readonly source: string | undefined;
}
