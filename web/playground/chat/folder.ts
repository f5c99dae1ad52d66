// Reads the files of a model, from the visitor's disk or from a server.

import { messageOf } from "../shared/format.ts";
import type { Source } from "./source.ts";

export interface Progress {
  /** What is being done. */
  task: string;
  bytes?: number;
  /** A server may not tell it. */
  totalBytes?: number;
}

interface Contents {
  stream: ReadableStream<Uint8Array>;
  totalBytes?: number;
}

const BYTES_PER_REPORT = 1e6;

export class Folder {
  readonly #source: Source;
  readonly #onProgress: (progress: Progress) => void;

  constructor(source: Source, onProgress: (progress: Progress) => void) {
    this.#source = source;
    this.#onProgress = onProgress;
  }

  /** Gives what `parse` makes of a file, or nothing if the folder has no such file. */
  async read<T>(name: string, parse: (stream: ReadableStream<Uint8Array>) => Promise<T>): Promise<T | undefined> {
    const task = `Reading ${name}`;
    this.#onProgress({ task });
    const contents = await this.#open(name);
    if (!contents) return undefined;
    const { stream, totalBytes } = contents;
    try {
      return await parse(stream.pipeThrough(counter((bytes) => this.#onProgress({ task, bytes, totalBytes }))));
    } catch (cause) {
      throw new Error(`${name} cannot be read: ${messageOf(cause)}`, { cause });
    }
  }

  readJson<T extends object = Record<string, unknown>>(name: string): Promise<T | undefined> {
    return this.read(name, async (stream) => Object(await new Response(stream).json()) as T);
  }

  async #open(name: string): Promise<Contents | undefined> {
    if ("url" in this.#source) return download(new URL(encodeURIComponent(name), this.#source.url));
    const file = this.#source.files.find((file) => file.name === name);
    return file && { stream: file.stream(), totalBytes: file.size };
  }
}

export function missing(name: string): never {
  throw new Error(`the folder has no ${name}`);
}

async function download(url: URL): Promise<Contents | undefined> {
  const { ok, status, body, headers } = await fetch(url).catch((cause: unknown) => {
    throw new Error(`${url.host} cannot be reached, or does not let other sites read its files (CORS)`, { cause });
  });
  if (status === 404) return undefined;
  // Hugging Face answers so for a name that does not exist, too.
  if (status === 401 || status === 403) throw new Error(`${url.host} has no such model, or wants a login for it`);
  if (!ok || !body) throw new Error(`${url.href} gave the status ${status}`);
  return { stream: body, totalBytes: Number(headers.get("content-length")) || undefined };
}

/** Passes bytes on, and now and then tells how many there have been. */
function counter(report: (bytes: number) => void): TransformStream<Uint8Array, Uint8Array> {
  let [bytes, reported] = [0, 0];
  return new TransformStream({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes - reported >= BYTES_PER_REPORT) report((reported = bytes));
      controller.enqueue(chunk);
    },
  });
}
