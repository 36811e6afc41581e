// Shows the rows of a diff in a read-only editor.

import { Compartment, type Extension } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { lineLabels } from "./common";
import { changeTo, listingView } from "./listing-view";
import { type PointHandler, reveal } from "./lit-lines";
import type { Row } from "./stage-diff";

const SIGNS = { kept: "", added: "+", removed: "−" };

function marks(rows: Row[]): Extension {
  let offset = 0;
  const ranges = rows.flatMap(({ change, text }) => {
    const from = offset;
    offset += text.length + 1;
    if (change === "kept") return [];
    const role = change === "added" ? "insertion" : "deletion";
    return [
      Decoration.line({ class: `cm-${change}` }).range(from),
      ...(text ? [Decoration.mark({ attributes: { role } }).range(from, from + text.length)] : []),
    ];
  });
  return [
    EditorView.decorations.of(Decoration.set(ranges, true)),
    lineLabels((line) => SIGNS[rows[line - 1]?.change ?? "kept"]),
  ];
}

export class DiffView {
  readonly view: EditorView;
  private readonly dress = new Compartment();

  constructor(parent: HTMLElement, name: string, onPoint: PointHandler) {
    this.view = listingView(parent, name, onPoint, this.dress.of([]));
  }

  show(rows: Row[], language: Extension): void {
    const text = rows.map((row) => row.text).join("\n");
    this.view.dispatch({
      changes: changeTo(this.view, text),
      effects: this.dress.reconfigure([language, marks(rows)]),
    });
    reveal(
      this.view,
      rows.flatMap(({ change }, index) => (change === "kept" ? [] : [index + 1])),
    );
  }
}
