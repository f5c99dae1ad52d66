// The messages under the header. Each topic has at most one.

import { byId, element } from "./dom.ts";

const shown = new Map<string, HTMLElement>();

/** `actions` become buttons, by their labels. */
export function notify(topic: string, text: string, actions: Record<string, () => void> = {}): void {
  const buttons = Object.entries(actions).map(([label, onclick]) => element("button", { onclick }, label));
  const notice = element("div", { className: "notice" }, element("p", {}, text), ...buttons);
  dismiss(topic);
  shown.set(topic, byId("notices").appendChild(notice));
}

/** A notice that the visitor can close. */
export function mention(topic: string, text: string): void {
  notify(topic, text, { Close: () => dismiss(topic) });
}

export function dismiss(topic: string): void {
  shown.get(topic)?.remove();
  shown.delete(topic);
}
