// Tells CSS how far each line is indented, so that a line that is wrapped can hang from there.

import { RangeSetBuilder } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";

export const indents = EditorView.decorations.of(({ state: { doc }, viewport }) => {
  const marks = new RangeSetBuilder<Decoration>();
  const last = doc.lineAt(viewport.to).number;
  for (let number = doc.lineAt(viewport.from).number; number <= last; number++) {
    const { from, text } = doc.line(number);
    const style = `--indent: ${text.search(/[^ ]|$/)}ch`;
    if (text.startsWith(" ")) marks.add(from, from, Decoration.line({ attributes: { style } }));
  }
  return marks.finish();
});
