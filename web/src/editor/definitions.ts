// Go to definition (F12, or Ctrl/Cmd+click), for any language that can say where a name is defined.

import type { EditorState, Extension } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";

export type FindDefinition = (
  state: EditorState,
  offset: number,
) => number | null | Promise<number | null>;

export function jumpTo(view: EditorView, offset: number): void {
  view.dispatch({
    selection: { anchor: offset },
    effects: EditorView.scrollIntoView(offset, { y: "nearest", yMargin: 60 }),
    userEvent: "select",
  });
  view.focus();
}

export function goToDefinition(find: FindDefinition): Extension {
  async function go(view: EditorView, offset: number): Promise<void> {
    const { state } = view;
    const definition = await find(state, offset);
    if (definition !== null && view.state.doc === state.doc) jumpTo(view, definition);
  }

  return [
    keymap.of([
      {
        key: "F12",
        run(view) {
          void go(view, view.state.selection.main.head);
          return true;
        },
      },
    ]),
    EditorView.domEventObservers({
      click(event, view) {
        const offset = event.ctrlKey || event.metaKey ? view.posAtCoords(event) : null;
        if (offset !== null) void go(view, offset);
      },
    }),
  ];
}
