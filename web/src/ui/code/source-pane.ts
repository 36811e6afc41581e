// The MLIR editor, and the list of problems under it.

import { computed, effect } from "@preact/signals-core";
import { SourceEditor } from "../../editor/source-editor";
import type { Diagnostic } from "../../protocol";
import { bindText, byId } from "../dom";
import { draftState } from "../drafts/autosave";
import { titleOf } from "../format";
import { diagnosticItem, onlyNew } from "../results/diagnostics";
import { compilerKnowledge } from "../state/knowledge";
import { followPointer, pointFrom } from "../state/pointer";
import { current, latest, options, snapshot, source } from "../state/program";
import { report } from "../state/runner";
import { edit, opened } from "../workspace";
import { setUpParts } from "./parts";

const ownLines = computed(() => source.value.split("\n").map((_, index) => [index + 1]));

/** As text, so that frames of play with the same diagnostics change nothing. */
const runDiagnostics = computed(() => {
  const diagnostics = report.value?.source === source.value ? report.value.diagnostics : [];
  return JSON.stringify(
    diagnostics.filter(({ line, severity }) => line !== null && severity !== "note"),
  );
});

/** Null while the verdict on an edit is still out: the marks before it stay, and move with the text. */
const problems = computed((): Diagnostic[] | null => {
  if (!latest.value || source.value.trim() === "") return [];
  if (!current.value) return null;
  return onlyNew([...current.value.diagnostics, ...JSON.parse(runDiagnostics.value)]);
});

export function setUpSourcePane(): SourceEditor {
  const editor = new SourceEditor({
    parent: byId("source-editor"),
    knowledge: compilerKnowledge(
      () => options.peek().part ?? latest.peek()?.result.part ?? undefined,
    ),
    onEdit: edit,
    onPoint: pointFrom("source", () => ownLines.value),
  });
  opened.subscribe(({ source: text }) => editor.load(text));
  followPointer("source", editor.view, () => ownLines.value);

  effect(() => {
    const diagnostics = problems.value;
    if (!diagnostics) return;
    queueMicrotask(() => editor.mark(diagnostics));
    byId("problems").replaceChildren(
      ...diagnostics.map((diagnostic) => diagnosticItem(diagnostic, editor, snapshot)),
    );
  });

  effect(() => {
    // While an edit is half done, the marks before it stay.
    const explanations = current.value?.ok && current.value.explanations;
    if (explanations) queueMicrotask(() => editor.explain(explanations));
  });

  setUpParts();
  bindText("program-title", () => titleOf(source.value));
  bindText("draft-state", () => draftState.value);
  return editor;
}
