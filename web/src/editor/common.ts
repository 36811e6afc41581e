// What the source editor and the read-only listings share. Colours live in `styles/editor.css`.

import { defaultKeymap } from "@codemirror/commands";
import {
  bracketMatching,
  codeFolding,
  foldGutter,
  foldKeymap,
  syntaxHighlighting,
} from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import { EditorView, GutterMarker, gutter, highlightSpecialChars, keymap } from "@codemirror/view";
import { tagHighlighter, tags } from "@lezer/highlight";
import { indents } from "./indents";
import { litLines } from "./lit-lines";

export const highlighter = tagHighlighter([
  { tag: tags.comment, class: "tok-comment" },
  { tag: tags.string, class: "tok-string" },
  { tag: [tags.number, tags.bool], class: "tok-number" },
  { tag: tags.typeName, class: "tok-type" },
  { tag: tags.keyword, class: "tok-keyword" },
  { tag: tags.function(tags.keyword), class: "tok-operation" },
  { tag: [tags.function(tags.variableName), tags.labelName], class: "tok-symbol" },
  { tag: [tags.propertyName, tags.attributeName, tags.meta], class: "tok-attribute" },
  { tag: [tags.punctuation, tags.operator], class: "tok-punctuation" },
]);

/** Drawn by CSS, so that the text of a pane is its code and nothing else. */
class LineLabel extends GutterMarker {
  constructor(readonly label: string) {
    super();
  }

  override eq(other: LineLabel): boolean {
    return other.label === this.label;
  }

  override toDOM(): HTMLElement {
    const element = document.createElement("span");
    element.dataset.label = this.label;
    return element;
  }
}

export function lineLabels(label: (line: number) => string = String): Extension {
  const widest = (view: EditorView) =>
    new LineLabel(String(view.state.doc.lines).replace(/./g, "9"));
  return gutter({
    class: "cm-line-labels",
    lineMarker: (view, block) => new LineLabel(label(view.state.doc.lineAt(block.from).number)),
    lineMarkerChange: (update) =>
      update.transactions.some((transaction) => transaction.effects.length > 0),
    initialSpacer: widest,
    updateSpacer: (_, update) => widest(update.view),
  });
}

function foldMarker(open: boolean): HTMLElement {
  const marker = document.createElement("span");
  marker.className = open ? "fold-marker" : "fold-marker folded";
  marker.title = open ? "Fold" : "Unfold";
  return marker;
}

export function common(name: string): Extension {
  return [
    EditorView.contentAttributes.of({ "aria-label": name, tabindex: "0" }),
    syntaxHighlighting(highlighter),
    highlightSpecialChars(),
    bracketMatching(),
    codeFolding(),
    foldGutter({ markerDOM: foldMarker }),
    search({ top: true }),
    litLines,
    indents,
    // Mod-Enter is the page's key for Run.
    keymap.of([
      ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
      ...searchKeymap,
      ...foldKeymap,
    ]),
  ];
}
