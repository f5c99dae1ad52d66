// The conversation, as it is kept and shown.

import { byId, element } from "../shared/dom.ts";
import type { Message } from "./vocabulary.ts";

/** A reader who is this many pixels from the end, or fewer, is taken along as the text grows. */
const NEAR_END = 40;

export class Transcript {
  readonly messages: Message[] = [];
  readonly #log = byId("log");

  add(message: Message): void {
    this.messages.push(message);
    this.#log.append(element("p", { className: `message ${message.role}` }, message.text));
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  /** Gives the last message the text that it has grown to. */
  extend(text: string): void {
    const [log, message] = [this.#log, this.messages.at(-1)!];
    const isFollowing = log.scrollHeight - log.scrollTop - log.clientHeight <= NEAR_END;
    const shown = log.lastElementChild!;
    // Appending keeps what the visitor has selected.
    if (text.startsWith(message.text)) shown.append(text.slice(message.text.length));
    else shown.textContent = text;
    message.text = text;
    if (isFollowing) log.scrollTop = log.scrollHeight;
  }

  clear(): void {
    this.messages.length = 0;
    this.#log.replaceChildren();
  }
}
