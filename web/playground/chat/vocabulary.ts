// Turns a conversation into tokens in the ChatML format, and tokens into text.

import { Tokenizer } from "@huggingface/tokenizers";

import { messageOf } from "../shared/format.ts";

export interface Message {
  role: "system" | "user" | "assistant";
  text: string;
}

export interface TokenizerFile {
  added_tokens?: { id: number; content: string; special: boolean }[];
}

export class Vocabulary {
  /** The token that ends a message. */
  readonly end: number;
  readonly #start: number;
  readonly #markers: Set<number>;
  readonly #tokenizer: Tokenizer;

  constructor(file: TokenizerFile, settings: object) {
    const added = file.added_tokens ?? [];
    try {
      // Without its markers, the tokenizer leaves a typed `<|im_end|>` as text.
      this.#tokenizer = new Tokenizer({ ...file, added_tokens: added.filter(({ special }) => !special) }, settings);
    } catch (cause) {
      throw new Error(`tokenizer.json cannot be read: ${messageOf(cause)}`, { cause });
    }
    const marker = (name: string): number => {
      const found = added.find(({ content }) => content === name);
      if (!found) throw new Error(`this page chats in the ChatML format, and the model has no token ${name}`);
      return found.id;
    };
    this.#start = marker("<|im_start|>");
    this.end = marker("<|im_end|>");
    this.#markers = new Set(added.filter(({ special }) => special).map(({ id }) => id));
  }

  /** The tokens of the messages, and those that start the model's answer. */
  prompt(messages: readonly Message[]): number[] {
    const encode = (text: string): number[] => this.#tokenizer.encode(text, { add_special_tokens: false }).ids;
    const opening = ({ role, text }: Message): number[] => [this.#start, ...encode(`${role}\n${text}`)];
    const said = messages.flatMap((message) => [...opening(message), this.end, ...encode("\n")]);
    return [...said, ...opening({ role: "assistant", text: "" })];
  }

  decode(tokens: readonly number[]): string {
    // A model may have more logits than there are tokens.
    const words = tokens.filter((token) => !this.#markers.has(token) && this.#tokenizer.id_to_token(token));
    if (words.length === 0) return "";
    // A character may take several tokens, and is held back until it is whole.
    return this.#tokenizer.decode(words, { clean_up_tokenization_spaces: false }).replace(/\uFFFD+$/, "");
  }
}
