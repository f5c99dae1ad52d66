/// <reference lib="esnext.disposable" preserve="true" />
// The package's public types. Everything that implements them is private. `ReturnType` and `Parameters` see a call's last
// overload, which is why some end with a plain one.

import type { Functions, Methods } from "./functions.js";
import type { Index, Nested, Values } from "./operands.js";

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

/** Lists of equal length, to any depth. */
export type Rows = readonly (Elements | Rows)[];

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
  /**
   * Fetches that module now if the backend is the CPU, whose methods for linear algebra cannot wait for it as formulas
   * do. Under Node that is the default.
   */
  linalg?: boolean;
  /** What to use in place of `navigator.gpu`, such as `create([])` of the package `webgpu` under Node. */
  gpu?: { requestAdapter(options?: never): Promise<unknown> };
}

export interface ArrayOptions<T extends ElementType = DType> {
  /** The default is one axis. */
  shape?: readonly number[];
  /** The default is the type of a typed array, and `float32` for a plain one. Integers must fit; floats are rounded. */
  dtype?: T;
}

/** A file's bytes, or where they come from. Under Node, an address can be a path. */
export type FileSource = Given | Promise<Given>;
type Given = Response | Blob | ReadableStream<Uint8Array> | ArrayBuffer | ArrayBufferView | URL | string;

export interface ArchiveOptions<T extends ElementType = DType> {
  /** Converts every array, or those for which a function gives a type. Integers must fit; floats are rounded. */
  dtype?: T | ((name: string, stored: ElementType) => T | undefined);
  /** Which arrays to load. The default is all. */
  filter?: (name: string) => boolean;
  /** Leaves the quantized weights of a GGUF file as they are, where they would become `float32`. */
  quantized?: boolean;
}

/** The contents of an `.npz`, safetensors or GGUF file. */
export interface Archive<T extends ElementType = DType> {
  arrays: Record<string, NDArray<T>>;
  quantized: Record<string, QuantizedWeights>;
  /** The settings of a GGUF file, or the notes of a safetensors file. */
  metadata: Record<string, Nested<string | number | bigint | boolean>>;
}

/** The arguments of `dequantize` and `quantizedMatmul`. */
export interface QuantizedWeights {
  codes: NDArray;
  scales: NDArray;
  offsets: NDArray | undefined;
  bits: number;
}

/** Holds memory that the garbage collector does not see. Freeing twice is harmless; any other later use throws. */
export interface Resource extends Disposable {
  free(): void;
}

/** Makes arrays and formulas on a device, and has every function. */
export interface Scope extends Functions {
  /** Uploads elements in row-major order, or nested lists of them. */
  array<T extends ElementType = DType>(elements: Elements | Rows, options?: ArrayOptions<T>): NDArray<T | DType>;
  array(elements: Elements, options?: ArrayOptions): NDArray;
  /** Uploads the little-endian bytes of elements, such as raw halves. */
  fromBytes<T extends ElementType>(
    bytes: ArrayBuffer | ArrayBufferView,
    options: ArrayOptions<T> & { dtype: T },
  ): NDArray<T | DType>;
  /** Reads an `.npy` file. If its type may be no `DType`, write `load<ElementType>`. */
  load<T extends ElementType = DType>(source: FileSource, options?: { dtype?: T }): Promise<NDArray<T | DType>>;
  /** Reads an `.npz`, safetensors or GGUF file, and uploads each array while the rest arrives. */
  loadArchive<T extends ElementType = DType>(
    source: FileSource,
    options?: ArchiveOptions<T>,
  ): Promise<Archive<T | DType>>;
  /** An image's pixels, or a video's current frame, as `uint8` `[height, width, 4]` RGBA that is not premultiplied. */
  image(source: ImageSource): NDArray;
  /** Parses a formula once, for any number of runs on any device. */
  parse(text: string): Formula;
  /**
   * Builds a formula's result. Its work stays pending, and fuses with later runs, until it is read or evaluated. If its
   * type may be no `DType`, write `run<ElementType>`.
   */
  run<T extends ElementType = DType>(formula: Formula | string, inputs?: Inputs<ElementType>): Promise<NDArray<T>>;
  run(formula: Formula | string, inputs?: Inputs): Promise<NDArray>;
  /** As `run`, but gives each item of a final tuple in its own shape and type, where `run` stacks them. */
  runAll<T extends ElementType = DType>(formula: Formula | string, inputs?: Inputs<ElementType>): Promise<NDArray<T>[]>;
  /**
   * Calls `body` with a new scope, and frees what was made through that, or computed from such arrays by methods, once
   * `body` has returned, thrown or settled. What it returns is kept, in lists and plain objects too.
   */
  scope<T>(body: (scope: Scope) => T): T;
}

/** A GPU or the CPU. What is made directly on it lives until it is freed itself, even after the device is. */
export interface Device extends Scope, Resource {
  readonly info: DeviceInfo;
  /** Gives the browser's reason if it takes the GPU away, after which another device must be opened. */
  readonly lost: Promise<string>;
  /**
   * Queues the pending work of these arrays, in lists and plain objects too, without waiting. Elementwise results of one
   * shape share a kernel.
   */
  eval(...arrays: object[]): void;
  eval(...arrays: NDArray[]): void;
  /**
   * Adds a function of one to three `float32` parameters to this device's formulas, where it broadcasts and fuses like
   * any other. `wgsl` is the statements of its body, which end in a `return`. It needs WebGPU, and has no derivative.
   */
  define(name: string, parameters: readonly string[], wgsl: string): Promise<void>;
  /** Runs a formula in full, discards the result, and lists every kernel that was launched for it. */
  record(formula: Formula | string, inputs?: Inputs<ElementType>): Promise<Kernel[]>;
  record(formula: Formula | string, inputs?: Inputs): Promise<Kernel[]>;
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
export interface NDArray<T extends ElementType = DType> extends Resource, Methods<T> {
  readonly shape: readonly number[];
  readonly dtype: T;
  /** The number of axes, and of elements. */
  readonly ndim: number;
  readonly size: number;
  /** The axes in reverse, and the last two swapped. */
  readonly T: NDArray<T>;
  readonly mT: NDArray<T>;
  /** NumPy's `x[…]`, as in `x.slice(0, "1:-1, ::2")`. Only index arrays make it copy. A mask needs `sliceAsync`. */
  slice(...subscript: Index[]): NDArray<T>;
  sliceAsync(...subscript: Index[]): Promise<NDArray<T>>;
  /** The part to write, as in `x.at(0, "1:").set(5)`. */
  at(...subscript: Index[]): Part<T>;
  /** The only element. A truth value is 0 or 1, and an integer that a `number` would round is an error. */
  item(): Promise<number>;
  /** The elements in nested lists. A complex one is a list of its two parts. */
  toList(): Promise<Nested<number | bigint>>;
  /** The little-endian bytes of the elements in row-major order, such as raw halves. */
  readBytes(): Promise<Uint8Array<ArrayBuffer>>;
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

export interface Part<T extends ElementType = DType> {
  /** A new array with these values in the part. It costs only that part if the old array is consumed. */
  set(values: Values): NDArray<T>;
  /** The same for several values through a mask, which must be counted first. */
  setAsync(values: Values): Promise<NDArray<T>>;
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
