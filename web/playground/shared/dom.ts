export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Strings become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows an element with some text, or hides it. */
export function say(id: string, text = ""): void {
  // A screen reader would read the same text out again.
  if (byId(id).textContent !== text) Object.assign(byId(id), { textContent: text, hidden: !text });
}
