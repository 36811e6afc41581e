// The MLIR editor, and the list of problems under it.

import { computed, effect, type ReadonlySignal } from "@preact/signals-core";
import { SourceEditor } from "../../editor/source-editor";
import type { Diagnostic } from "../../protocol";
import { titleOf } from "../format";
import { diagnosticItem, onlyNew } from "../results/diagnostics";
import { compilerKnowledge } from "../state/knowledge";
import type { Workspace } from "../workspace";
import { setUpParts } from "./parts";
import { setUpPipelineBar } from "./pipeline-bar";
import { setUpPythonTab } from "./python-tab";

/** Null while the verdict on an edit is still out: the marks before it stay, and move with the text. */
function problemsOf({ program, runner }: Workspace): ReadonlySignal<Diagnostic[] | null> {
  const { source, latest, current } = program;
  const { report } = runner;
  // As text, so that frames of play with the same diagnostics change nothing.
  const runDiagnostics = computed(() => {
    const diagnostics = report.value?.source === source.value ? report.value.diagnostics : [];
    return JSON.stringify(
      diagnostics.filter(({ line, severity }) => line !== null && severity !== "note"),
    );
  });
  return computed(() => {
    if (!latest.value) return [];
    // A fault in the Python is worth telling even where no pipeline uses it yet.
    const { problem } = latest.value.applied ?? {};
    const ofPython = problem && problem.line === null ? [problem] : [];
    if (source.value.trim() === "") return ofPython.filter(({ pythonLine }) => pythonLine);
    if (!current.value) return null;
    return onlyNew([
      ...ofPython,
      ...current.value.diagnostics,
      ...JSON.parse(runDiagnostics.value),
    ]);
  });
}

/** On a touch screen the focus raises a keyboard, which only an empty text calls for. */
function focusEditor({ dom, program, opener }: Workspace, editor: SourceEditor): void {
  const isEmpty = program.source.peek() === "";
  if (opener.showsPython.peek()) dom.byId("python-tab").focus();
  else if (isEmpty || !matchMedia("(pointer: coarse)").matches) editor.view.focus();
  if (isEmpty) dom.byId("source-pane").scrollIntoView({ block: "nearest" });
}

export function setUpSourcePane(workspace: Workspace): SourceEditor {
  const { dom, notices, backend, program, pointer, opener, autosave } = workspace;
  const { source, options, latest, current, snapshot } = program;
  const problems = problemsOf(workspace);
  const ownLines = computed(() => ({
    origins: source.value.split("\n").map((_, index) => [index + 1]),
  }));
  const editor = new SourceEditor({
    parent: dom.byId("source-editor"),
    knowledge: compilerKnowledge(
      backend.client,
      () => options.peek().part ?? latest.peek()?.result.part ?? undefined,
    ),
    onEdit: (text, kind) => opener.edit(text, kind),
    onPoint: pointer.from("source", () => ownLines.value),
    show: setUpPythonTab(workspace),
  });
  opener.opened.subscribe(({ source: text, takesFocus }) => {
    editor.load(text);
    if (takesFocus) queueMicrotask(() => focusEditor(workspace, editor));
  });
  pointer.follow("source", editor.view, () => ownLines.value);

  effect(() => {
    const diagnostics = problems.value;
    if (!diagnostics) return;
    queueMicrotask(() => editor.mark(diagnostics));
    dom
      .byId("problems")
      .replaceChildren(
        ...diagnostics.map((diagnostic) => diagnosticItem(diagnostic, editor, notices, snapshot)),
      );
  });

  effect(() => {
    // While an edit is half done, the marks before it stay.
    const explanations = current.value?.ok && current.value.explanations;
    if (explanations) queueMicrotask(() => editor.explain(explanations));
  });

  setUpPipelineBar(workspace);
  setUpParts(workspace);
  dom.bindText("program-title", () => {
    const { name, file } = autosave.names.value;
    return name ?? file ?? titleOf(source.value);
  });
  dom.bindText("draft-state", () => autosave.state.value);
  return editor;
}
