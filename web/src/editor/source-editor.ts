import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { history, historyKeymap } from "@codemirror/commands";
import { indentOnInput } from "@codemirror/language";
import { type Diagnostic as Mark, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension, type Text } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLineGutter,
  keymap,
  placeholder,
  type ViewUpdate,
} from "@codemirror/view";
import type { Diagnostic, Explanation } from "../protocol";
import { annotations, setAnnotations } from "./annotations";
import { assist, type Knowledge } from "./assist";
import { common, lineLabels } from "./common";
import { jumpTo } from "./definitions";
import { type PointHandler, pointing } from "./lit-lines";
import { loopMarkers, setExplanations } from "./loop-markers";
import { mlir } from "./mlir";
import { offsetOf } from "./positions";

/** `replaced` leaves nothing of the text before, as select all and paste does, or undoing that. */
export type Edit = "changed" | "replaced";

interface Options {
  parent: HTMLElement;
  knowledge: Knowledge;
  onEdit(text: string, kind: Edit): void;
  onPoint: PointHandler;
  /** Where the Python shares its place: brings that on show at a line, or with none, the source. */
  show?(pythonLine?: number): void;
}

function kindOf({ changes, startState: { doc } }: ViewUpdate): Edit {
  let replaced = false;
  changes.iterChangedRanges((from, to) => {
    replaced ||= doc.sliceString(0, from).trim() === "" && doc.sliceString(to).trim() === "";
  });
  return replaced ? "replaced" : "changed";
}

/** Underlines the token at the diagnostic's column, or the line if there is none. */
function markOf(doc: Text, { severity, line, column, message }: Diagnostic): Mark[] {
  if (line === null) return [];
  const start = offsetOf(doc, line, column ?? 1);
  const row = doc.lineAt(start);
  const token =
    column === null
      ? null
      : /^(?:%[^=(]*=\s*)?(?:[\w$.%@#!^"-]+|\S)/.exec(doc.sliceString(start, row.to));
  const indent = row.text.length - row.text.trimStart().length;
  const [from, to] = token ? [start, start + token[0].length] : [row.from + indent, row.to];
  return [{ from, to, message, severity: severity === "note" ? "info" : severity }];
}

/** The list of problems grows from below, and must not push the line being typed out of sight. */
function keepCursorInSight(view: EditorView): void {
  let lastHeight = 0;
  new ResizeObserver(() => {
    const { scrollTop, clientHeight } = view.scrollDOM;
    const { head } = view.state.selection.main;
    const depth = view.lineBlockAt(head).top - scrollTop;
    if (view.hasFocus && clientHeight < lastHeight && depth >= 0 && depth < lastHeight) {
      view.dispatch({ effects: EditorView.scrollIntoView(head) });
    }
    lastHeight = clientHeight;
  }).observe(view.scrollDOM);
}

export class SourceEditor {
  readonly view: EditorView;
  private readonly extensions: Extension;

  readonly show: Options["show"];

  constructor({ parent, knowledge, onEdit, onPoint, show }: Options) {
    this.show = show;
    this.extensions = [
      lineLabels(),
      loopMarkers,
      annotations,
      highlightActiveLineGutter(),
      history(),
      indentOnInput(),
      closeBrackets(),
      keymap.of([...closeBracketsKeymap, ...historyKeymap, { key: "F8", run: nextDiagnostic }]),
      assist(knowledge),
      common("MLIR source"),
      mlir,
      placeholder("Paste MLIR here, or drop a file."),
      pointing(onPoint),
      // The page opens a dropped file as a program of its own; the editor would splice it in.
      EditorView.domEventHandlers({
        drop: ({ dataTransfer }) => Boolean(dataTransfer?.files.length),
      }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onEdit(update.state.doc.toString(), kindOf(update));
      }),
    ];
    this.view = new EditorView({ parent, extensions: this.extensions });
    keepCursorInSight(this.view);
  }

  /** Starts on another program, with an undo history of its own. */
  load(text: string): void {
    this.view.setState(EditorState.create({ doc: text, extensions: this.extensions }));
    this.view.scrollDOM.scrollTo(0, 0);
  }

  mark(diagnostics: Diagnostic[]): void {
    const { state } = this.view;
    const marks = diagnostics.flatMap((diagnostic) => [
      ...markOf(state.doc, diagnostic),
      ...markOf(state.doc, { ...diagnostic, line: diagnostic.otherLine ?? null, column: null }),
    ]);
    this.view.dispatch(setDiagnostics(state, marks));
  }

  explain(explanations: Explanation[]): void {
    this.view.dispatch({ effects: setExplanations.of(explanations) });
  }

  annotate(byLine: Map<number, string>): void {
    this.view.dispatch({ effects: setAnnotations.of(byLine) });
  }

  goTo(line: number, column: number): void {
    this.show?.();
    jumpTo(this.view, offsetOf(this.view.state.doc, line, column));
  }
}
