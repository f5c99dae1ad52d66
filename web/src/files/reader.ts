// Bytes that are still arriving.

import type { FileSource } from "../api.js";
import { GridstrideError } from "../error.js";
import { retrieve } from "../retrieve.js";
import { describe } from "../options.js";

type Bytes = Uint8Array<ArrayBuffer>;

/** Reads forwards only. Its memory grows with the bytes that have come, whatever a header claims. */
export class Reader {
  /** How many bytes have been taken. */
  position = 0;
  readonly #source: ReadableStreamDefaultReader<Bytes>;
  #held: Bytes = new Uint8Array();

  constructor(stream: ReadableStream<Bytes>) {
    this.#source = stream.getReader();
  }

  static async open(given: FileSource): Promise<Reader> {
    let source = await given;
    if (typeof source === "string" || source instanceof URL) source = await retrieve(source);
    if (source instanceof ReadableStream) return new Reader(source as ReadableStream<Bytes>);
    // A stream of Node's own.
    if (Symbol.asyncIterator in Object(source)) source = new Response(source as BodyInit);
    if (source instanceof Response) {
      if (source.bodyUsed) throw new GridstrideError("Argument", "the response has been read already");
      if (!source.ok) throw new GridstrideError("Io", `${source.url || "the server"} gave the status ${source.status}`);
      return new Reader(source.body ?? new Blob().stream());
    }
    if (source instanceof Blob) return new Reader(source.stream());
    const reader = new Reader(new Blob().stream());
    reader.#held = asBytes(source);
    return reader;
  }

  /** At most `count` bytes, and none only at the end. */
  async some(count: number): Promise<Bytes> {
    while (this.#held.length === 0 && count > 0) {
      const { value } = await this.#source.read();
      if (!value) break;
      this.#held = asBytes(value);
    }
    const bytes = this.#held.subarray(0, count);
    this.#held = this.#held.subarray(bytes.length);
    this.position += bytes.length;
    return bytes;
  }

  /** The next `count` bytes, or all that are left. */
  async upTo(count: number): Promise<Bytes> {
    const chunks = [];
    for (let chunk; (chunk = await this.some(count)).length > 0; count -= chunk.length) chunks.push(chunk);
    return joined(chunks);
  }

  /** The same, but they stay to be read. */
  async peek(count: number): Promise<Bytes> {
    if (this.#held.length < count) {
      const bytes = await this.upTo(count);
      this.#held = joined([bytes, this.#held]);
      this.position -= bytes.length;
    }
    return this.#held.subarray(0, count);
  }

  async exactly(count: number, purpose: string): Promise<Bytes> {
    const bytes = await this.upTo(count);
    if (bytes.length < count) throw cutShort(`${purpose} needs ${count} bytes, and ${bytes.length} are there`);
    return bytes;
  }

  async skipTo(position: number): Promise<void> {
    while (this.position < position) await this.next(position);
  }

  /** Some of the bytes before `end`, which the file must reach. */
  async next(end: number): Promise<Bytes> {
    const bytes = await this.some(end - this.position);
    if (bytes.length === 0) throw cutShort(`it needs ${end} bytes, and has ${this.position}`);
    return bytes;
  }

  /** Ends a download that is no longer needed. */
  close(): void {
    this.#source.cancel().catch(() => {});
  }
}

export function asBytes(source: unknown): Bytes {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength) as Bytes;
  throw new GridstrideError("Argument", `bytes are wanted, not ${describe(source)}`);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

function joined(chunks: Bytes[]): Bytes {
  if (chunks.length === 1 && chunks[0]) return chunks[0];
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  chunks.reduce((start, chunk) => (whole.set(chunk, start), start + chunk.length), 0);
  return whole;
}

export function cutShort(cause: string): GridstrideError {
  return new GridstrideError("Io", `the file is cut short: ${cause}`);
}
