// Marks the place of an error in the editor, and the number of its line.

import { RangeSet, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, gutterLineClass, GutterMarker } from "@codemirror/view";
import type { Span } from "gridstride";

export const setFault = StateEffect.define<Span | undefined>();

const underline = Decoration.mark({ tagName: "mark" });
/** For a span with nothing to underline, such as the end of an unfinished formula. */
const pointer = Decoration.line({ class: "faulty-end" });
const lineNumber = new (class extends GutterMarker {
  override elementClass = "faulty-line";
})();

export const fault = StateField.define<Span | undefined>({
  create: () => undefined,
  update(span, { changes, effects }) {
    const set = effects.find((effect) => effect.is(setFault));
    if (set) return set.value;
    return span && { start: changes.mapPos(span.start), end: changes.mapPos(span.end) };
  },
  provide: (field) => [
    EditorView.decorations.compute([field], (state) => {
      const span = state.field(field);
      if (!span) return Decoration.none;
      const isBlank = state.sliceDoc(span.start, span.end).trim() === "";
      return Decoration.set(
        isBlank ? pointer.range(state.doc.lineAt(span.start).from) : underline.range(span.start, span.end),
      );
    }),
    gutterLineClass.compute([field], (state) => {
      const span = state.field(field);
      return RangeSet.of(span ? lineNumber.range(state.doc.lineAt(span.start).from) : []);
    }),
  ],
});
