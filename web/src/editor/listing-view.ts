// A read-only pane of generated code.

import { type ChangeSpec, EditorState, type Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { common } from "./common";
import { type PointHandler, pointing } from "./lit-lines";

/** Past this many characters, drawing every line would make typing in the source stutter. */
const LONGEST_DRAWN_WHOLE = 200_000;

export function listingView(
  parent: HTMLElement,
  name: string,
  onPoint: PointHandler,
  more: Extension,
): EditorView {
  return new EditorView({
    parent,
    extensions: [
      more,
      common(name),
      EditorState.readOnly.of(true),
      // Still editable in the DOM, which gives keyboard users a cursor, but with no on-screen keyboard.
      EditorView.contentAttributes.of({ inputmode: "none" }),
      pointing(onPoint),
    ],
  });
}

/** One change that leaves the common start and end alone, so the scroll position and folds hold. */
export function changeTo(view: EditorView, text: string): ChangeSpec {
  const old = view.state.doc.toString();
  const shorter = Math.min(old.length, text.length);
  let start = 0;
  while (start < shorter && old[start] === text[start]) start++;
  let end = 0;
  while (end < shorter - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  return { from: start, to: old.length - end, insert: text.slice(start, text.length - end) };
}

/**
 * Shows `text` with every line in the DOM, for screen readers and the browser's own search.
 * CodeMirror draws only the lines in sight, except for printing, and has no public switch for that.
 */
export function showWhole(view: EditorView, text: string): void {
  (view as unknown as { viewState: { printing: boolean } }).viewState.printing =
    text.length <= LONGEST_DRAWN_WHOLE;
  view.dispatch({ changes: changeTo(view, text) });
  view.requestMeasure();
}
