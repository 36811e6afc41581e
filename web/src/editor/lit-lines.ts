// Lights up lines of an editor, and reports which line the user points at.

import { type Extension, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

const setLit = StateEffect.define<number[]>();
const lit = Decoration.line({ class: "cm-lit" });

export const litLines = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, newDoc }) {
    for (const effect of effects) {
      if (!effect.is(setLit)) continue;
      const lines = effect.value.filter((line) => line >= 1 && line <= newDoc.lines);
      return Decoration.set(
        lines.map((line) => lit.range(newDoc.line(line).from)),
        true,
      );
    }
    return docChanged ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

export function light(view: EditorView, lines: number[]): void {
  if (lines.length > 0 || view.state.field(litLines).size > 0)
    view.dispatch({ effects: setLit.of(lines) });
}

/** Scrolls the editor, never the page, to the first of `lines` unless one of them is in sight. */
export function reveal(view: EditorView, lines: number[]): void {
  const { doc } = view.state;
  const { scrollTop, clientHeight } = view.scrollDOM;
  const blocks = lines
    .filter((line) => line <= doc.lines)
    .map((line) => view.lineBlockAt(doc.line(line).from));
  const first = blocks[0];
  if (
    !first ||
    blocks.some(({ top, bottom }) => top >= scrollTop && bottom <= scrollTop + clientHeight)
  )
    return;
  view.scrollDOM.scrollTop = first.top - clientHeight / 3;
}

/** `settled` is true once the user has stayed on the line, or has put the cursor there. */
export type PointHandler = (line: number | null, settled: boolean) => void;

const DWELL_MS = 450;

export function pointing(onPoint: PointHandler): Extension {
  let dwell: number | undefined;
  const cursorLine = ({ state }: EditorView) => state.doc.lineAt(state.selection.main.head).number;

  function lineUnder(view: EditorView, event: MouseEvent): number | null {
    const height = event.clientY - view.documentTop;
    const block = view.lineBlockAtHeight(height);
    return height > block.bottom ? null : view.state.doc.lineAt(block.from).number;
  }

  return [
    EditorView.domEventObservers({
      mousemove(event, view) {
        const line = lineUnder(view, event);
        clearTimeout(dwell);
        dwell = window.setTimeout(onPoint, DWELL_MS, line, true);
        onPoint(line, false);
      },
      mouseleave(_, view) {
        clearTimeout(dwell);
        onPoint(view.hasFocus ? cursorLine(view) : null, false);
      },
      keydown: () => clearTimeout(dwell),
      blur: () => onPoint(null, false),
    }),
    EditorView.updateListener.of(({ view, transactions }) => {
      const moved = transactions.some((transaction) => transaction.isUserEvent("select"));
      if (moved) queueMicrotask(() => onPoint(cursorLine(view), true));
    }),
  ];
}
