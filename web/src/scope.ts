import type {
  Archive,
  ArchiveOptions,
  ArrayOptions,
  DType,
  Elements,
  ElementType,
  FileSource,
  Formula,
  ImageSource,
  Inputs,
  NDArray,
  Rows,
  Scope,
} from "./api.js";
import { DeviceArray } from "./array.js";
import { installFunctions } from "./calls.js";
import { carrier, checkShape, elementBytes, ensureCopyable, flattened, parts, toBytes } from "./elements.js";
import { GridstrideError } from "./error.js";
import { loadArchive, loadArray } from "./files/load.js";
import { asBytes } from "./files/reader.js";
import { ParsedFormula, run, runAll } from "./formula.js";
import type { Functions } from "./functions.js";
import { importImage } from "./image.js";
import { free } from "./memory.js";
import { call, release } from "./module.js";
import { checkOptions } from "./options.js";
import { Lifetime, type Owned } from "./resource.js";
import { Stack } from "./stack.js";
import { leavesOf } from "./tree.js";
import type { DeviceHandle } from "./wasm/gridstride.js";

/* eslint-disable @typescript-eslint/no-unsafe-declaration-merging, @typescript-eslint/no-empty-object-type */
/** `installFunctions` adds these. */
export interface DeviceScope extends Functions {}

export class DeviceScope implements Scope {
  protected readonly device: Owned<DeviceHandle>;
  readonly #lifetime: Lifetime;

  constructor(device: Owned<DeviceHandle>, lifetime: Lifetime) {
    this.device = device;
    this.#lifetime = lifetime;
  }

  static install(): void {
    installFunctions<DeviceScope>(DeviceScope.prototype, (scope) => ({
      device: scope.device.handle,
      home: scope.#lifetime,
    }));
  }

  array<T extends ElementType = DType>(given: Elements | Rows, options: ArrayOptions<T> = {}): NDArray<T | DType> {
    if (Array.isArray(options)) throw new GridstrideError("Argument", "the shape goes in an object: { shape: [2, 3] }");
    if (typeof options === "string")
      throw new GridstrideError("Argument", 'the type goes in an object: { dtype: "int32" }');
    const [elements, extents, natural] = flattened(given);
    const { dtype = natural } = options;
    const carried = carrier(dtype);
    if (elements.length % parts(carried) || (parts(carried) > 1 && extents && extents.pop() !== 2)) {
      throw new GridstrideError(
        "Shape",
        `${dtype} takes pairs of a real and an imaginary part, not ${elements.length} numbers`,
      );
    }
    const { shape = extents ?? [elements.length / parts(carried)] } = options;
    return this.#upload(checkShape(shape), toBytes(elements, carried), carried, dtype);
  }

  fromBytes<T extends ElementType>(
    source: ArrayBuffer | ArrayBufferView,
    options: ArrayOptions<T> & { dtype: T },
  ): NDArray<T | DType> {
    checkOptions("fromBytes", options, { dtype: "string", shape: "list" });
    if (!options?.dtype) throw new GridstrideError("Argument", 'fromBytes needs a type, as in { dtype: "float16" }');
    const [bytes, { dtype }] = [asBytes(source), options];
    const count = bytes.length / elementBytes(dtype);
    if (count % 1) throw new GridstrideError("Shape", `${bytes.length} bytes are no whole number of ${dtype} elements`);
    return this.#upload(checkShape(options.shape ?? [count]), bytes, dtype === "bool" ? "uint8" : dtype, dtype);
  }

  #upload<T extends ElementType>(
    shape: Uint32Array,
    bytes: Uint8Array,
    from: ElementType,
    to: ElementType,
  ): NDArray<T> {
    ensureCopyable(bytes.length);
    const uploaded = call(() => this.device.handle.upload(shape, from, bytes));
    if (from === to) return this.#lifetime.adopt(new DeviceArray<T>(uploaded));
    try {
      const converted = this.#lifetime.adopt(new DeviceArray<T>(call(() => uploaded.astype(to))));
      // At once, so that the array has its real size in memory.
      Stack.of([converted]).hand(() => this.device.handle.evaluate());
      return converted;
    } finally {
      release(uploaded);
    }
  }

  async load<T extends ElementType = DType>(source: FileSource, options: { dtype?: T } = {}): Promise<NDArray<T>> {
    checkOptions("load", options, { dtype: "string" });
    return this.#adoptAll((await loadArray(this.device, source, options.dtype)) as DeviceArray<T>);
  }

  async loadArchive<T extends ElementType = DType>(
    source: FileSource,
    options: ArchiveOptions<T> = {},
  ): Promise<Archive<T>> {
    checkOptions("loadArchive", options, { dtype: "string or a function", filter: "function", quantized: "boolean" });
    return this.#adoptAll(await loadArchive(this.device, source, options)) as Archive<T>;
  }

  #adoptAll<T>(made: T): T {
    try {
      for (const leaf of leavesOf(made)) if (DeviceArray.is(leaf)) this.#lifetime.adopt(leaf);
      return made;
    } catch (error) {
      free(made);
      throw error;
    }
  }

  image(source: ImageSource): NDArray {
    return this.#lifetime.adopt(new DeviceArray<DType>(importImage(this.device.handle, source)));
  }

  parse(text: string): Formula {
    return this.#lifetime.adopt(new ParsedFormula(text));
  }

  async run<T extends ElementType = DType>(
    formula: Formula | string,
    inputs: Inputs<ElementType> = {},
  ): Promise<NDArray<T>> {
    return this.#lifetime.adopt(new DeviceArray<T>(await run(this.device.handle, formula, inputs)));
  }

  async runAll<T extends ElementType = DType>(
    formula: Formula | string,
    inputs: Inputs<ElementType> = {},
  ): Promise<NDArray<T>[]> {
    const handles = await runAll(this.device.handle, formula, inputs);
    return this.#adoptAll(handles.map((handle) => new DeviceArray<T>(handle)));
  }

  scope<T>(body: (scope: Scope) => T): T {
    const lifetime = new Lifetime(this.#lifetime);
    return lifetime.span(() => body(new DeviceScope(this.device, lifetime)));
  }
}
