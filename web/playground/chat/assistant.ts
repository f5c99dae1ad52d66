// Loads a model, and answers with it a token at a time. The page keeps the conversation.

import { type Device, GridstrideError } from "gridstride";

import { parseConfig } from "./config.ts";
import { Folder, missing, type Progress } from "./folder.ts";
import { Generator } from "./generator.ts";
import { Llama } from "./llama.ts";
import type { Bits } from "./matrix.ts";
import type { Source } from "./source.ts";
import { type Message, type TokenizerFile, Vocabulary } from "./vocabulary.ts";
import { loadWeights } from "./weights.ts";

export interface Answer {
  /** All of it so far. */
  text: string;
  tokens: number;
  /** The tokens of the whole conversation. */
  used: number;
  state: "going" | "done" | "full";
}

const SYSTEM: Message = { role: "system", text: "You are a helpful assistant." };
/** The cache takes its memory at once: 94 MB for this many tokens of SmolLM2-135M. */
const MOST_TOKENS = 2048;

export class Assistant {
  readonly capacity: number;
  readonly #vocabulary: Vocabulary;
  readonly #generator: Generator;
  #promptLength = 0;

  private constructor(vocabulary: Vocabulary, generator: Generator) {
    this.capacity = generator.capacity;
    this.#vocabulary = vocabulary;
    this.#generator = generator;
  }

  /** The small files come first, so that a model that cannot run costs no long download. */
  static async load(
    device: Device,
    source: Source,
    bits: Bits | undefined,
    onProgress: (progress: Progress) => void,
  ): Promise<Assistant> {
    const folder = new Folder(source, onProgress);
    const config = parseConfig((await folder.readJson("config.json")) ?? missing("config.json"));
    const vocabulary = new Vocabulary(
      (await folder.readJson<TokenizerFile>("tokenizer.json")) ?? missing("tokenizer.json"),
      (await folder.readJson("tokenizer_config.json")) ?? {},
    );
    const weights = await loadWeights(device, folder);
    onProgress({ task: bits ? "Quantizing the weights" : "Preparing the model" });
    const model = new Llama(device, config, weights, bits);
    const generator = new Generator(device, model, Math.min(config.positions, MOST_TOKENS));
    // One token compiles the step, and shows whether the weights fit the settings.
    generator.begin([vocabulary.end]);
    await generator.advance(0).catch((cause: unknown) => {
      const isMisfit = cause instanceof GridstrideError && cause.kind === "Shape";
      throw isMisfit ? new Error(`the weights do not fit config.json (${cause.message})`, { cause }) : cause;
    });
    device.releaseMemory();
    return new Assistant(vocabulary, generator);
  }

  /** Starts an answer, and tells whether there is room for one. */
  begin(messages: readonly Message[]): boolean {
    const prompt = this.#vocabulary.prompt([SYSTEM, ...messages]);
    if (prompt.length >= this.capacity) return false;
    this.#generator.begin(prompt);
    this.#promptLength = prompt.length;
    return true;
  }

  async advance(temperature: number): Promise<Answer> {
    const isDone = (await this.#generator.advance(temperature)) === this.#vocabulary.end;
    const used = this.#generator.tokens.length;
    const answer = this.#generator.tokens.slice(this.#promptLength);
    const state = isDone ? "done" : used < this.capacity ? "going" : "full";
    return { text: this.#vocabulary.decode(answer), tokens: answer.length, used, state };
  }
}
