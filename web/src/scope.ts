import type {
  ArrayOptions,
  DType,
  Elements,
  ElementType,
  Formula,
  ImageSource,
  Inputs,
  NDArray,
  Scope,
} from "./api.js";
import { DeviceArray } from "./array.js";
import { carrier, defaultType, parts, toBytes } from "./elements.js";
import { GridstrideError } from "./error.js";
import { ParsedFormula, run, runAll } from "./formula.js";
import { importImage } from "./image.js";
import { call, release } from "./module.js";
import { Lifetime, type Owned } from "./resource.js";
import type { DeviceHandle } from "./wasm/gridstride.js";

const MAX_BYTES = 2 ** 31 - 1;

export class DeviceScope implements Scope {
  protected readonly device: Owned<DeviceHandle>;
  readonly #lifetime: Lifetime;

  constructor(device: Owned<DeviceHandle>, lifetime: Lifetime) {
    this.device = device;
    this.#lifetime = lifetime;
  }

  array<T extends ElementType = DType>(elements: Elements, options: ArrayOptions<T> = {}): NDArray<T | DType> {
    if (Array.isArray(options)) throw new GridstrideError("Argument", "the shape goes in an object: { shape: [2, 3] }");
    const natural = defaultType(elements);
    const { dtype = natural } = options;
    const carried = carrier(dtype);
    if (elements.length % parts(carried)) {
      throw new GridstrideError(
        "Shape",
        `${dtype} takes pairs of a real and an imaginary part, not ${elements.length} numbers`,
      );
    }
    const { shape = [elements.length / parts(carried)] } = options;
    const extents = checkShape(shape);
    const bytes = toBytes(elements, carried);
    // The copy into the module would abort it.
    if (bytes.length > MAX_BYTES)
      throw new GridstrideError("Limit", `${bytes.length} bytes are past the limit of ${MAX_BYTES}`);
    const uploaded = call(() => this.device.handle.upload(extents, carried, bytes));
    if (dtype === carried) return this.#lifetime.adopt(new DeviceArray<T>(uploaded));
    try {
      const converted = call(() => uploaded.astype(dtype));
      // At once, so that the array has its real size in memory.
      call(() => this.device.handle.evaluate([converted.share()]));
      return this.#lifetime.adopt(new DeviceArray<T>(converted));
    } finally {
      release(uploaded);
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
    const arrays = (await runAll(this.device.handle, formula, inputs)).map((handle) => new DeviceArray<T>(handle));
    try {
      return arrays.map((array) => this.#lifetime.adopt(array));
    } catch (error) {
      arrays.forEach((array) => array.free());
      throw error;
    }
  }

  scope<T>(body: (scope: Scope) => T): T {
    const lifetime = new Lifetime(this.#lifetime);
    return lifetime.span(() => body(new DeviceScope(this.device, lifetime)));
  }
}

function checkShape(shape: readonly number[]): Uint32Array {
  if (
    !Array.isArray(shape) ||
    !shape.every((extent: unknown) => typeof extent === "number" && extent >>> 0 === extent)
  ) {
    throw new GridstrideError("Shape", `the shape ${String(shape)} is not a list of whole numbers from 0 to 2³² − 1`);
  }
  return Uint32Array.from(shape);
}
