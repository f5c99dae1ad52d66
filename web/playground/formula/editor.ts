// The formula's editor.

import "./editor.css";

import { defaultKeymap, history, historyKeymap, isolateHistory, undo } from "@codemirror/commands";
import { EditorState, StateEffect } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, runScopeHandlers } from "@codemirror/view";

import { byId, say } from "../shared/dom.ts";
import { colours } from "./colours.ts";
import { fault, setFault } from "./fault.ts";
import type { Failure } from "./protocol.ts";

export class Editor {
  readonly #view: EditorView;

  constructor(doc: string, onChange: () => void) {
    const extensions = [
      history(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      keymap.of(historyKeymap.map((binding) => ({ ...binding, scope: "page" }))),
      lineNumbers(),
      colours,
      fault,
      EditorView.lineWrapping,
      EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }]),
      EditorView.contentAttributes.of({ "aria-label": "Formula", "aria-describedby": "error legend" }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
      // A dropped file is a photograph, and not text to insert.
      EditorView.domEventHandlers({ drop: ({ dataTransfer }) => dataTransfer?.types.includes("Files") }),
    ];
    const view = (this.#view = new EditorView({ doc, extensions, parent: byId("editor") }));
    view.contentDOM.addEventListener("focus", () => void this.#addCompletion(), { once: true });
    byId("undo").onclick = () => undo(view);
    // Ctrl+Z must also work while the button of an example has the focus.
    document.addEventListener("keydown", (event) => {
      if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
      if (runScopeHandlers(view, event, "page")) event.preventDefault();
    });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** This is one step for undo. */
  set text(insert: string) {
    if (insert === this.text) return;
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    this.#view.dispatch({ changes, selection: { anchor: 0 }, annotations: isolateHistory.of("full") });
    this.#view.scrollDOM.scrollTop = 0;
  }

  /** Puts a call around the selection. */
  insertCall(name: string): void {
    const { from, to } = this.#view.state.selection.main;
    const changes = [
      { from, insert: `${name}(` },
      { from: to, insert: ")" },
    ];
    this.#view.dispatch({ changes, selection: { anchor: to + name.length + 1 }, scrollIntoView: true });
    this.#view.focus();
  }

  /** Shows a failure and marks its place, or shows none. */
  report(failure?: Failure): void {
    if (!failure && byId("fault").hidden) return;
    const span = failure?.span;
    this.#view.dispatch({ effects: setFault.of(span) });
    byId("fault").hidden = !failure;
    say("error", failure?.message);
    say("go-to-error", span && `Go to line ${this.#view.state.doc.lineAt(span.start).number}`);
    byId("go-to-error").hidden = !span;
    byId("go-to-error").onclick = () => span && this.#goTo(span.start);
  }

  #goTo(place: number): void {
    this.#view.dispatch({ selection: { anchor: Math.min(place, this.#view.state.doc.length) }, scrollIntoView: true });
    this.#view.focus();
  }

  async #addCompletion(): Promise<void> {
    const { completion } = await import("./completion.ts");
    this.#view.dispatch({ effects: StateEffect.appendConfig.of(completion) });
  }
}
