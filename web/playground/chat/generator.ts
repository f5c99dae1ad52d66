// Feeds tokens to the model, and draws the next ones.

import { compile, consume, type Device, free, type NDArray, tidy } from "gridstride";

import type { Cache, Llama } from "./llama.ts";

const SAMPLING = { topK: 50, topP: 0.9 };

export class Generator {
  /** The most tokens that the cache holds. */
  readonly capacity: number;
  readonly #device: Device;
  readonly #model: Llama;
  /** For one token. The shapes never change, so after its first call it only launches kernels. */
  readonly #step: (token: NDArray, cache: Cache) => { logits: NDArray; cache: Cache };
  #cache: Cache;
  /** The text so far, of which the cache holds the first `#filled` tokens. */
  #tokens: number[] = [];
  #filled = 0;

  constructor(device: Device, model: Llama, capacity: number) {
    this.capacity = capacity;
    this.#device = device;
    this.#model = model;
    this.#step = compile((token: NDArray, cache: Cache) => model.read(token, cache, capacity));
    this.#cache = model.emptyCache(capacity);
  }

  get tokens(): readonly number[] {
    return this.#tokens;
  }

  /** Starts from a prompt. The cache keeps as much as that shares with the text so far. */
  begin(prompt: readonly number[]): void {
    // The last token is always read, for its logits.
    const most = Math.min(this.#filled, prompt.length - 1);
    this.#filled = 0;
    while (this.#filled < most && prompt[this.#filled] === this.#tokens[this.#filled]) this.#filled++;
    this.#tokens = [...prompt];
    this.#cache.length.free();
    this.#cache.length = this.#device.full([], this.#filled, "int32");
  }

  /** Reads a part of the prompt, or else gives a new token. Either is short, so that the visitor can stop. */
  async advance(temperature: number): Promise<number | undefined> {
    const chunk = this.#device.info.backend === "cpu" ? 32 : 256;
    const logits = this.#read(this.#tokens.slice(this.#filled, this.#filled + chunk));
    if (this.#filled < this.#tokens.length) {
      logits.free();
      await this.#device.wait();
      return undefined;
    }
    const seed = Math.floor(Math.random() * 2 ** 32);
    const token = await tidy(() =>
      consume(logits)
        .sampleLogits(seed, { temperature, ...SAMPLING })
        .item(),
    );
    this.#tokens.push(token);
    return token;
  }

  #read(unread: number[]): NDArray {
    const old = this.#cache;
    this.#filled += unread.length;
    const { logits, cache } = tidy(() => {
      const tokens = this.#device.array(unread, { dtype: "int32" });
      return unread.length === 1 ? this.#step(tokens, consume(old)) : this.#model.read(tokens, old, this.#filled);
    });
    free(old);
    this.#device.eval(cache);
    this.#cache = cache;
    return logits;
  }
}
