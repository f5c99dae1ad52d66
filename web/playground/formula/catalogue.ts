// The dialog in which the visitor browses and searches the functions.

import "./catalogue.css";

import { byId, element } from "../shared/dom.ts";
import { type Declaration, describe, FAMILIES } from "./functions.ts";

export function openCatalogue(onPick: (name: string) => void): void {
  const [dialog, search] = [byId<HTMLDialogElement>("functions"), byId<HTMLInputElement>("search")];
  const entry = (declaration: Declaration): HTMLElement => {
    const { name, parameters } = declaration;
    const onclick = (): void => {
      dialog.close();
      onPick(name);
    };
    const signature = element("code", {}, element("b", {}, name), parameters);
    return element("li", {}, element("button", { onclick }, signature, describe(declaration)));
  };
  const list = (): void => {
    const words = search.value.toLowerCase().match(/\S+/g) ?? [];
    const sections = FAMILIES.flatMap(({ title, functions }) => {
      const found = functions.filter(({ name, description }) =>
        words.every((word) => `${title} ${name} ${description}`.toLowerCase().includes(word)),
      );
      if (found.length === 0) return [];
      const summary = element("summary", {}, title, element("span", { className: "hint" }, String(found.length)));
      return element("details", { open: words.length > 0 }, summary, element("ul", {}, ...found.map(entry)));
    });
    byId("families").replaceChildren(...sections);
    if (sections.length === 0) byId("families").append(element("p", { className: "hint" }, "No function matches."));
  };
  search.oninput = list;
  byId("close-functions").onclick = () => dialog.close();
  if (!byId("families").hasChildNodes()) list();
  dialog.showModal();
  search.select();
}
