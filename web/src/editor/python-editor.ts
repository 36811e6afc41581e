// Loaded when Python is first shown.

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { history, historyKeymap, indentLess, indentMore } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { indentOnInput, indentUnit } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension, type StateCommand } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, keymap, placeholder } from "@codemirror/view";
import { keepOffline } from "../offline";
import { common, lineLabels } from "./common";
import { jumpTo } from "./definitions";
import { offsetOf } from "./positions";

export { default as SAMPLE } from "./sample_pass.py";

/** A pass that applies the patterns in `text`, if it has any. xDSL's tutorials stop short of one. */
export function passAround(text: string): string {
  const patterns = [...text.matchAll(/^class (\w+)\((?:\w+\.)*RewritePattern\):/gm)];
  if (patterns.length === 0) return "";
  return `

from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker


class MyPatterns(ModulePass):
    name = "my-patterns"

    def apply(self, ctx, op):
        patterns = [${patterns.map(([, name]) => `${name}()`).join(", ")}]
        PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(op)
`;
}

interface Options {
  parent: HTMLElement;
  onEdit(text: string): void;
}

/** Tab indents a selection, or within a line's indentation. Elsewhere it leaves the editor, as ever. */
const whereIndenting =
  (command: StateCommand): StateCommand =>
  (target) => {
    const { from, empty } = target.state.selection.main;
    const before = target.state.sliceDoc(target.state.doc.lineAt(from).from, from);
    return (!empty || /^ +$/.test(before)) && command(target);
  };

export class PythonEditor {
  readonly view: EditorView;
  private readonly extensions: Extension;

  constructor({ parent, onEdit }: Options) {
    void keepOffline("python-editor");
    this.extensions = [
      lineLabels(),
      highlightActiveLineGutter(),
      history(),
      indentOnInput(),
      indentUnit.of("    "),
      closeBrackets(),
      autocompletion({ icons: false, selectOnOpen: false }),
      keymap.of([
        ...closeBracketsKeymap,
        ...historyKeymap,
        { key: "Tab", run: whereIndenting(indentMore), shift: whereIndenting(indentLess) },
      ]),
      common("Python source"),
      python(),
      placeholder("Write xDSL passes, patterns and dialects here."),
      EditorView.domEventHandlers({
        drop: ({ dataTransfer }) => Boolean(dataTransfer?.files.length),
      }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onEdit(update.state.doc.toString());
      }),
    ];
    this.view = new EditorView({ parent, extensions: this.extensions });
  }

  /** Starts on another text, with an undo history of its own. */
  load(text: string): void {
    this.view.setState(EditorState.create({ doc: text, extensions: this.extensions }));
    this.view.scrollDOM.scrollTo(0, 0);
  }

  append(text: string): void {
    const from = this.view.state.doc.length;
    this.view.dispatch({ changes: { from, insert: text } });
    jumpTo(this.view, from && from + text.length);
  }

  mark(problem: { pythonLine?: number | null; message: string } | null): void {
    const { state } = this.view;
    const marks = [];
    if (problem?.pythonLine) {
      const { text, to } = state.doc.lineAt(offsetOf(state.doc, problem.pythonLine, 1));
      const from = to - text.trimStart().length;
      marks.push({ from, to, message: problem.message, severity: "error" as const });
    }
    this.view.dispatch(setDiagnostics(state, marks));
  }

  goTo(line: number): void {
    const { doc } = this.view.state;
    const { text, to } = doc.lineAt(offsetOf(doc, line, 1));
    jumpTo(this.view, to - text.trimStart().length);
  }
}
