// Colours for the editor. No token of a formula spans lines, so a pattern does without a parser.

import { Decoration, MatchDecorator, ViewPlugin, type ViewUpdate } from "@codemirror/view";

const TOKENS = {
  comment: /#.*/,
  literal: /'[^']*'|"[^"]*"|\b(?:\d[\d._]*(?:[eE][-+]?\d+)?j?|(?:True|False|None)\b)/,
  input: /\b(?:img|k)\b/,
  call: /\b[A-Za-z_]\w*(?=\()/,
};

const marks = Object.keys(TOKENS).map((name) => Decoration.mark({ class: `token-${name}` }));
const groups = Object.values(TOKENS).map(({ source }) => `(${source})`);
const matcher = new MatchDecorator({
  regexp: new RegExp(groups.join("|"), "g"),
  decoration: (match) => marks[match.slice(1).findIndex(Boolean)] ?? null,
});

export const colours = ViewPlugin.define(
  (view) => ({
    decorations: matcher.createDeco(view),
    update(update: ViewUpdate): void {
      this.decorations = matcher.updateDeco(update, this.decorations);
    },
  }),
  { decorations: ({ decorations }) => decorations },
);
