// The formula's text area, with colours, examples and the place of an error.

import type { Span } from "gridstride";

import { byId, element } from "./dom.ts";
import { EXAMPLES } from "./examples.ts";

const TOKENS = /(?<comment>#.*)|(?<input>\b(?:img|k)\b)|(?<call>\b[a-z_]\w*(?=\())|(?<number>\b\d[\d.]*(?:e-?\d+)?)/gi;
const LONGEST_COLOURED = 20_000;

export class Editor {
  readonly #area = byId<HTMLTextAreaElement>("formula");

  constructor(onChange: () => void) {
    const changed = (): void => {
      for (const chip of chips) chip.ariaPressed = String(EXAMPLES[chip.name] === this.text);
      this.mark();
      onChange();
    };
    const pick = (text: string): void => {
      this.#area.value = text;
      changed();
    };
    const chips = Object.entries(EXAMPLES).map(([name, text]) =>
      element("button", { type: "button", name, onclick: () => pick(text) }, name),
    );
    byId("examples").append(...chips);
    this.#area.addEventListener("input", changed);
    chips[0]?.click();
  }

  get text(): string {
    return this.#area.value;
  }

  /** Underlines a part of the text, or none. */
  mark(span?: Span): void {
    // The space gives an empty last line its height, and an error at the end something to underline.
    const text = `${this.text} `;
    if (!span) return byId("colours").replaceChildren(...colour(text));
    const end = Math.max(span.end, span.start + 1);
    const fault = element("mark", {}, text.slice(span.start, end).replace(/^\n/, " \n"));
    byId("colours").replaceChildren(...colour(text.slice(0, span.start)), fault, ...colour(text.slice(end)));
  }
}

function colour(text: string): (Node | string)[] {
  if (text.length > LONGEST_COLOURED) return [text];
  const parts: (Node | string)[] = [];
  let done = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKENS)) {
    const className = Object.keys(groups).find((name) => groups[name]);
    parts.push(text.slice(done, index), element("span", { className }, token));
    done = index + token.length;
  }
  return [...parts, text.slice(done)];
}
