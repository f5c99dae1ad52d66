// Files into arrays, one array at a time while the rest arrives.

import type { Archive, ArchiveOptions, DeviceInfo, ElementType, FileSource, QuantizedWeights } from "../api.js";
import { DeviceArray } from "../array.js";
import { carrier, checkShape, ensureCopyable } from "../elements.js";
import { GridstrideError } from "../error.js";
import { free } from "../memory.js";
import { call, callAsync, release } from "../module.js";
import type { Owned } from "../resource.js";
import { type ArrayHandle, type DeviceHandle, ggufHeader, PieceHandle } from "../wasm/gridstride.js";
import { Reader } from "./reader.js";
import { readSafetensors } from "./safetensors.js";
import { readZip } from "./zip.js";

type Options = ArchiveOptions<ElementType>;
type Loaded = DeviceArray | QuantizedWeights;
/** Where an array starts in its file, and how to describe it to the module. */
type Entry = [name: string, start: number, piece: () => PieceHandle];

/** Enough for any header of an `.npy` file that the module takes. */
const NPY_HEADER_BYTES = 1 << 14;
/** For a device without the first. A number that does not fit is an error. */
const NARROWER: Partial<Record<ElementType, ElementType>> = { int64: "int32" };

export async function loadArray(
  device: Owned<DeviceHandle>,
  source: FileSource,
  dtype?: ElementType,
): Promise<DeviceArray> {
  return reading(source, async (reader, format) => {
    if (format !== "npy")
      throw new GridstrideError("Argument", `this ${format} file has named arrays; call loadArchive`);
    return readNpy(device, reader, "", { dtype });
  });
}

export async function loadArchive(
  device: Owned<DeviceHandle>,
  source: FileSource,
  options: Options,
): Promise<Archive<ElementType>> {
  const loaded = new Map<string, Loaded>();
  const add = async (name: string, read: () => Promise<Loaded>): Promise<void> => {
    if (options.filter && !options.filter(name)) return;
    try {
      if (loaded.has(name)) throw new GridstrideError("Io", "the file has two of that name");
      loaded.set(name, await read());
    } catch (error) {
      throw error instanceof GridstrideError
        ? new GridstrideError(error.kind, `array \`${name}\`: ${error.message}`)
        : error;
    }
    // So that the browser does not hold the whole file on its way to the GPU.
    await callAsync(() => device.handle.ready());
  };
  const readAll = async (reader: Reader, format: string): Promise<object> => {
    if (format === "npy") throw new GridstrideError("Argument", "an .npy file has one array without a name; call load");
    if (format === "npz") {
      const files: string[] = [];
      await readZip(reader, async (file, open) => {
        files.push(file);
        const name = file.slice(0, -".npy".length);
        if (file.endsWith(".npy")) await add(name, () => readNpy(device, open(), name, options, true));
      });
      if (files.length === 0 || files.some((file) => file.endsWith(".npy"))) return {};
      throw new GridstrideError("Io", `this zip file holds no .npy file, but ones such as ${files[0]}`);
    }
    const [metadata, entries] = await (format === "GGUF" ? ggufEntries(reader) : safetensorsEntries(reader));
    for (const [name, start, piece] of entries.sort((a, b) => a[1] - b[1])) {
      await add(name, () => readPiece(device, reader, start, call(piece), name, options));
    }
    return metadata;
  };
  try {
    const metadata = (await reading(source, readAll)) as Archive["metadata"];
    const among = (arePlain: boolean): Record<string, never> =>
      Object.fromEntries([...loaded].filter(([, value]) => DeviceArray.is(value) === arePlain)) as never;
    return { arrays: among(true), quantized: among(false), metadata };
  } catch (error) {
    free(...loaded.values());
    throw error;
  }
}

async function reading<T>(source: FileSource, read: (reader: Reader, format: string) => Promise<T>): Promise<T> {
  const reader = await Reader.open(source);
  try {
    return await read(reader, formatOf(await reader.peek(24)));
  } finally {
    reader.close();
  }
}

function formatOf(start: Uint8Array): string {
  const text = String.fromCharCode(...start);
  const signatures = { npy: /^\x93NUMPY/, npz: /^PK/, GGUF: /^GGUF/, safetensors: /^[^]{7}\0\{/ };
  for (const [format, signature] of Object.entries(signatures)) if (signature.test(text)) return format;
  const cause = text ? `it starts with ${JSON.stringify(text)}` : "it is empty";
  throw new GridstrideError("Io", `the file is none of .npy, .npz, safetensors and GGUF: ${cause}`);
}

async function safetensorsEntries(reader: Reader): Promise<[object, Entry[]]> {
  const { metadata, tensors } = await readSafetensors(reader);
  const entries = tensors.map(({ name, start, layout }): Entry => {
    return [name, start, () => PieceHandle.plain(checkShape(layout().shape), layout().dtype)];
  });
  return [metadata, entries];
}

async function ggufEntries(reader: Reader): Promise<[object, Entry[]]> {
  // Only reading a header tells its length. The module limits that.
  for (let count = 1 << 16; ; count *= 4) {
    const start = await reader.peek(count);
    const header = call<unknown>(() => ggufHeader(start, start.length < count)) as
      { metadata: [string, unknown][]; pieces: [string, PieceHandle][] } | undefined;
    if (!header) continue;
    return [
      Object.fromEntries(header.metadata),
      header.pieces.map(([name, piece]) => [name, piece.start(), () => piece]),
    ];
  }
}

async function readNpy(
  device: Owned<DeviceHandle>,
  reader: Reader,
  name: string,
  options: Options,
  ends = false,
): Promise<DeviceArray> {
  const start = await reader.peek(NPY_HEADER_BYTES);
  const piece = call(() => PieceHandle.npy(start));
  const array = (await readPiece(device, reader, piece.start(), piece, name, options)) as DeviceArray;
  try {
    // Only at its end is an entry's checksum compared.
    if (ends && (await reader.some(1)).length > 0)
      throw new GridstrideError("Io", "it holds more than its shape needs");
  } catch (error) {
    array.free();
    throw error;
  }
  return array;
}

/** Frees the piece. */
async function readPiece(
  device: Owned<DeviceHandle>,
  reader: Reader,
  start: number,
  piece: PieceHandle,
  name: string,
  { dtype: asked, quantized }: Options,
): Promise<Loaded> {
  try {
    const [stored, count] = [call(() => piece.dtype() as ElementType | undefined), piece.bytes()];
    const isTaken = stored && (device.handle.info() as DeviceInfo).elementTypes.includes(stored);
    const chosen = typeof asked === "function" ? asked(name, stored ?? "float32") : asked;
    if (chosen) carrier(chosen);
    const dtype = chosen || (stored && !isTaken ? NARROWER[stored] : undefined);
    call(() => piece.ensureRoom(device.handle, dtype));
    ensureCopyable(count);
    if (count > 0 && start < reader.position) throw new GridstrideError("Io", "it overlaps the array before it");
    await reader.skipTo(start);
    const bytes = await reader.exactly(count, "the array");
    if (stored || !quantized) return new DeviceArray(call(() => piece.load(device.handle, bytes, dtype)));
    const { bits, arrays } = call<unknown>(() => piece.loadQuantized(device.handle, bytes)) as {
      bits: number;
      arrays: ArrayHandle[];
    };
    const [codes, scales, offsets] = arrays.map((handle) => new DeviceArray(handle));
    return { codes, scales, offsets, bits } as QuantizedWeights;
  } finally {
    release(piece);
  }
}
