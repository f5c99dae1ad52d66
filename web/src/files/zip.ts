// The entries of a zip file in their order, by the header before each. The directory at the end is not needed.

import { GridstrideError } from "../error.js";
import { cutShort, Reader, viewOf } from "./reader.js";

const SIGNATURES = { entry: 0x04034b50, descriptor: 0x08074b50, directory: 0x02014b50, end: 0x06054b50 };
const FLAGS = { encrypted: 1, sizesFollow: 8 };
const METHODS = { stored: 0, deflated: 8 };
const ZIP64 = { field: 1, size: 0xffffffff };
/** An entry whose size follows it must be held whole. */
const MAX_UNSIZED_BYTES = 2 ** 31;

interface Extent {
  size: number;
  checksum: number;
  /** The bytes after the entry that tell those. */
  trailer: number;
}

/** Calls `visit` with each entry. A reader that comes to the end of one fails if that is damaged. */
export async function readZip(
  reader: Reader,
  visit: (name: string, open: () => Reader) => Promise<void>,
): Promise<void> {
  for (;;) {
    const signature = viewOf(await reader.exactly(4, "its next entry")).getUint32(0, true);
    if (signature === SIGNATURES.directory || signature === SIGNATURES.end) return;
    if (signature !== SIGNATURES.entry) throw malformed(`no entry starts at byte ${reader.position - 4}`);
    const header = viewOf(await reader.exactly(26, "an entry's header"));
    const [flags, method] = [header.getUint16(2, true), header.getUint16(4, true)];
    const name = new TextDecoder().decode(await reader.exactly(header.getUint16(22, true), "an entry's name"));
    const wideSize = sizeInExtra(viewOf(await reader.exactly(header.getUint16(24, true), "an entry's header")));
    if (flags & FLAGS.encrypted || !Object.values(METHODS).includes(method)) {
      throw malformed(`\`${name}\` is encrypted, or compressed otherwise than by deflate`);
    }
    const narrowSize = header.getUint32(14, true);
    const size = narrowSize === ZIP64.size ? (wideSize ?? narrowSize) : narrowSize;
    const extent =
      flags & FLAGS.sizesFollow
        ? await findDescriptor(reader, wideSize !== undefined)
        : { size, checksum: header.getUint32(10, true), trailer: 0 };
    const end = reader.position + extent.size;
    await visit(name, () => contents(reader, end, method, extent.checksum));
    await reader.skipTo(end + extent.trailer);
  }
}

/** The compressed size in 64 bits, which NumPy always gives. */
function sizeInExtra(extra: DataView): number | undefined {
  for (let at = 0; at + 20 <= extra.byteLength; at += 4 + extra.getUint16(at + 2, true)) {
    if (extra.getUint16(at, true) === ZIP64.field) return Number(extra.getBigUint64(at + 12, true));
  }
}

/** A writer that cannot seek puts an entry's size after it. That tells the descriptor from bytes that look like one. */
async function findDescriptor(reader: Reader, isWide: boolean): Promise<Extent> {
  const trailer = isWide ? 24 : 16;
  for (let [at, count] = [0, 1 << 16]; count <= MAX_UNSIZED_BYTES; count *= 2) {
    const view = viewOf(await reader.peek(count));
    for (; at + trailer <= view.byteLength; at++) {
      if (view.getUint32(at, true) !== SIGNATURES.descriptor || view.getUint32(at + 8, true) !== at) continue;
      return { size: at, checksum: view.getUint32(at + 4, true), trailer };
    }
    if (view.byteLength < count) throw cutShort("an entry does not end");
  }
  throw new GridstrideError("Limit", `an entry of unknown size may have ${MAX_UNSIZED_BYTES} bytes at most`);
}

function contents(reader: Reader, end: number, method: number, checksum: number): Reader {
  const stored = new ReadableStream<Uint8Array<ArrayBuffer>>({
    pull: async (stream) => (reader.position < end ? stream.enqueue(await reader.next(end)) : stream.close()),
  });
  const plain = method === METHODS.stored ? stored : stored.pipeThrough(new DecompressionStream("deflate-raw"));
  const [source, table] = [plain.getReader(), Int32Array.from({ length: 256 }, (_, byte) => crcOf(byte))];
  let crc = -1;
  const checked = new ReadableStream<Uint8Array<ArrayBuffer>>({
    async pull(stream) {
      const { value } = await source.read().catch((cause: unknown) => {
        throw cause instanceof GridstrideError ? cause : malformed(`it is damaged (${String(cause)})`);
      });
      if (!value && ~crc >>> 0 !== checksum) throw malformed("it is damaged: the checksum differs");
      if (!value) return stream.close();
      for (let at = 0; at < value.length; at++) crc = table[(crc ^ value[at]!) & 255]! ^ (crc >>> 8);
      stream.enqueue(value);
    },
  });
  return new Reader(checked);
}

function crcOf(byte: number): number {
  for (let bit = 0; bit < 8; bit++) byte = (byte >>> 1) ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
}

function malformed(cause: string): GridstrideError {
  return new GridstrideError("Io", `not a valid .npz file: ${cause}`);
}
