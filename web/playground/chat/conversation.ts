// Sends what the visitor writes, and shows the answer as it comes.

import type { Remote } from "comlink";

import { byId, say } from "../shared/dom.ts";
import { rounded } from "../shared/format.ts";
import type { Answer, Assistant } from "./assistant.ts";
import { Transcript } from "./transcript.ts";
import type { Message } from "./vocabulary.ts";

export interface Partner {
  assistant: Remote<Assistant>;
  capacity: number;
  onFailure: (error: unknown) => void;
}

type State = "closed" | "ready" | "answering" | "stopping";

const LABELS: Record<State, string> = { closed: "Send", ready: "Send", answering: "Stop", stopping: "Stopping…" };

export class Conversation {
  readonly #transcript = new Transcript();
  readonly #draft = byId<HTMLTextAreaElement>("draft");
  readonly #temperature = byId<HTMLInputElement>("temperature");
  #partner: Partner | undefined;
  #state: State = "closed";

  constructor() {
    byId("send").onclick = () => (this.#state === "answering" ? this.#enter("stopping") : this.#send());
    byId("restart").onclick = () => this.#restart();
    this.#draft.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#send();
    };
    this.#temperature.oninput = () => say("temperature-value", this.#temperature.valueAsNumber.toFixed(1));
  }

  /** Goes on with another model, or waits for one. The messages stay. */
  continueWith(partner: Partner | undefined): void {
    this.#partner = partner;
    this.#enter(partner ? "ready" : "closed");
    say("limit");
    say("usage");
    if (partner) this.#draft.focus();
  }

  #enter(state: State): void {
    const isBusy = state === "answering" || state === "stopping";
    this.#state = state;
    Object.assign(byId("send"), { textContent: LABELS[state], disabled: state === "closed" });
    byId<HTMLButtonElement>("restart").disabled = isBusy;
    // A screen reader then waits for the whole answer.
    byId("log").ariaBusy = String(isBusy);
  }

  #restart(): void {
    this.#transcript.clear();
    this.continueWith(this.#partner);
  }

  #send(): void {
    const [partner, text] = [this.#partner, this.#draft.value.trim()];
    if (!partner || !text || this.#state !== "ready") return;
    say("limit");
    this.#enter("answering");
    this.#ask(partner, { role: "user", text }).then(() => this.#enter("ready"), partner.onFailure);
  }

  async #ask(partner: Partner, question: Message): Promise<void> {
    const { messages } = this.#transcript;
    if (!(await partner.assistant.begin([...messages, question]))) {
      const remedy = messages.length > 0 ? "Shorten it, or start a new chat." : "Shorten it.";
      return say("limit", `This message does not fit in the context of ${partner.capacity} tokens. ${remedy}`);
    }
    this.#draft.value = "";
    this.#transcript.add(question);
    this.#transcript.add({ role: "assistant", text: "" });
    await this.#stream(partner);
  }

  async #stream({ assistant, capacity }: Partner): Promise<void> {
    let answer: Answer;
    /** When the first token came, so that the speed leaves out the reading of the prompt. */
    let start = 0;
    do {
      answer = await assistant.advance(this.#temperature.valueAsNumber);
      this.#transcript.extend(answer.text);
      if (answer.tokens === 1) start = performance.now();
      const perSecond = (1000 * (answer.tokens - 1)) / (performance.now() - start);
      const speed = answer.tokens > 1 ? ` · ${rounded(perSecond, 2)} a second` : "";
      say("usage", `${answer.used} of ${capacity} tokens${speed}`);
    } while (answer.state === "going" && this.#state === "answering");
    if (answer.state === "full") say("limit", `The context of ${capacity} tokens is full. Start a new chat.`);
  }
}
