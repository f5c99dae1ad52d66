// The functions of formulas, from the manual.

import formulas from "../../../docs/formulas.md?raw";
import manual from "../../../docs/functions.md?raw";
import { element } from "../shared/dom.ts";

export interface Declaration {
  name: string;
  aliases: string[];
  /** With their brackets. */
  parameters: string;
  /** With code between backticks. */
  description: string;
}

export interface Family {
  title: string;
  functions: Declaration[];
}

const ROW = /^\| `(\w+)(\(.*?\))` \| (.*) \|$/gm;
/** A row may go on to a related call, which then shares its description. */
const RELATED_CALL = /`(\w+)(\([^`]*\))` gives/g;

const DECLARED = familiesIn(manual);

export const FAMILIES: Family[] = [...DECLARED, derivatives()];

function familiesIn(page: string): Family[] {
  const sections = page.split(/^## /m).slice(1);
  return sections.map((text) => ({
    title: text.split(/\r?\n/, 1).join(),
    functions: Array.from(text.matchAll(ROW), parse),
  }));
}

/** These are part of the language, so they are on its page. */
function derivatives(): Family {
  const title = "Derivatives";
  const rows = familiesIn(formulas).find((family) => family.title === title)?.functions ?? [];
  const calls = rows.flatMap((row) => [
    row,
    ...Array.from(row.description.matchAll(RELATED_CALL), ([, name = "", parameters = ""]) => ({
      ...row,
      name,
      parameters,
    })),
  ]);
  const declared = new Set(DECLARED.flatMap(({ functions }) => functions.map(({ name }) => name)));
  return { title, functions: calls.filter(({ name }) => !declared.has(name)) };
}

function parse([, name = "", parameters = "", cell = ""]: RegExpExecArray): Declaration {
  // A sentence that only points to another page of the manual leads nowhere here.
  const description = cell.replaceAll("\\|", "|").replace(/ See \[.*?\]\(.*?\)\./, "");
  const aliases = /also called (.*)/.exec(description)?.[1]?.match(/\w+(?=`)/g) ?? [];
  return { name, aliases, parameters, description };
}

export function describe({ description }: Declaration): HTMLElement {
  const parts = description.split("`").map((text, index) => (index % 2 ? element("code", {}, text) : text));
  return element("span", { className: "description" }, ...parts);
}
