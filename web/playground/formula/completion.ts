// Completes the names of functions, of the inputs and constants, and of what the formula assigns.

import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { tooltips } from "@codemirror/view";

import { describe, FAMILIES } from "./functions.ts";

const GIVEN = ["img", "k", "pi", "inf", "nan", "newaxis", "True", "False", "None"];
/** The names on the left of each statement's `=`. */
const TARGETS = /(?<=^|;)[\w ,]+(?==[^=])/gm;

const FUNCTIONS = FAMILIES.flatMap(({ functions }) => functions).flatMap((declaration) =>
  [declaration.name, ...declaration.aliases].map((label): Completion => ({
    label,
    detail: declaration.parameters,
    info: () => describe(declaration),
  })),
);

function complete(context: CompletionContext): CompletionResult | null {
  const word = context.matchBefore(/[\w.]*/);
  if (!word || context.matchBefore(/#.*/) || /^\d|\./.test(word.text)) return null;
  const assigned = context.state.doc.toString().match(TARGETS)?.join().match(/\w+/g) ?? [];
  const names = new Set([...GIVEN, ...assigned]);
  // After a whole name, Enter must start a new line.
  if (!context.explicit && (word.text.length < 2 || names.has(word.text))) return null;
  return { from: word.from, options: [...Array.from(names, (label) => ({ label, boost: 1 })), ...FUNCTIONS] };
}

export const completion = [
  autocompletion({ override: [complete], icons: false }),
  // The editor's card would clip them.
  tooltips({ parent: document.body }),
];
