// The editor, the examples and the slider, which together hold the visitor's work.

import { byId, element } from "../shared/dom.ts";
import { Editor } from "./editor.ts";
import { EXAMPLES } from "./examples.ts";
import type { Work } from "./protocol.ts";

export class Controls {
  readonly editor: Editor;
  readonly #slider = byId<HTMLInputElement>("k");
  readonly #chips = new Map<string, HTMLElement>();
  readonly #onChange: (byVisitor: boolean) => void;
  #setting = false;

  constructor({ text, k }: Work, onChange: (byVisitor: boolean) => void) {
    this.#onChange = onChange;
    const changed = (): void => {
      if (!this.#setting) this.#announce(true);
    };
    this.editor = new Editor(text, changed);
    Object.assign(this.#slider, { valueAsNumber: k, oninput: changed });
    for (const [name, example] of Object.entries(EXAMPLES))
      this.#chips.set(example, element("button", { onclick: () => (this.editor.text = example) }, name));
    byId("examples").append(...this.#chips.values());
    this.#label();
  }

  get work(): Work {
    return { text: this.editor.text, k: this.#slider.valueAsNumber };
  }

  set work({ text, k }: Work) {
    this.#setting = true;
    this.editor.text = text;
    this.#slider.valueAsNumber = k;
    this.#setting = false;
    this.#announce(false);
  }

  #announce(byVisitor: boolean): void {
    this.#label();
    this.#onChange(byVisitor);
  }

  #label(): void {
    const { text, k } = this.work;
    byId("k-value").textContent = k.toFixed(2);
    for (const [example, chip] of this.#chips) chip.ariaPressed = String(example === text);
  }
}
