// One student's answer to one task, to read and not to change.

import type { EditorView } from "@codemirror/view";
import { effect, signal } from "@preact/signals-core";
import { lineLabels } from "../../editor/common";
import { listingView } from "../../editor/listing-view";
import { light, reveal } from "../../editor/lit-lines";
import { mlir } from "../../editor/mlir";
import { bindEnabled, byId, onClick } from "../../page";
import { el } from "../../ui/dom";
import { marksView } from "../marks-view";
import { answerOf, basisOf, type Column, type Student, students } from "./classroom";
import { markAll, type Outcome, outcomeOf, retry } from "./marker";

const LONGEST_SHOWN = 1 << 20;

const shown = signal<{ student: Student; column: Column } | null>(null);
let listing: EditorView | undefined;
/** The outcome on show. */
let last = "";

function goTo(line: number): void {
  if (!listing || line > listing.state.doc.lines) return;
  light(listing, [line]);
  reveal(listing, [line]);
}

export function openAnswer(student: Student, column: Column): void {
  const text = answerOf(student, column);
  byId("answer-student").textContent = student.label;
  byId("answer-task").textContent = column.title;
  byId("answer-basis").textContent = `From ${student.file}. ${text ? basisOf(column) : ""}`;
  byId("answer-code").hidden = text === undefined;
  const dialog = byId<HTMLDialogElement>("answer");
  if (!dialog.open) dialog.showModal();

  listing?.destroy();
  const language = column.task?.pass ? [] : mlir;
  listing = listingView(byId("answer-code"), "The answer", () => {}, [lineLabels(), language]);
  listing.dispatch({ changes: { from: 0, insert: text?.slice(0, LONGEST_SHOWN) } });
  last = "";
  shown.value = { student, column };
}

function showOutcome(student: Student, column: Column, outcome: Outcome): void {
  const { state, marks, why = "", mayRetry } = outcome;
  const isDisputed =
    ["failed", "no answer"].includes(state) && column.ids.some((id) => student.ticks.has(id));
  const again = () => {
    retry(student, column);
    void markAll();
  };
  const anew = state === "failed" ? "Try with no time limit" : "Try again";
  const verdict = el("p", { className: "outcome" }, state[0].toUpperCase() + state.slice(1));
  verdict.dataset.state = state;
  const parts = [
    verdict,
    why && el("p", {}, why),
    mayRetry && el("button", { className: "button", onclick: again }, anew),
    isDisputed &&
      el(
        "p",
        { className: "aside" },
        "The file has a tick for it, which may be for an earlier text.",
      ),
    ...(marks ? marksView(marks, goTo) : []),
  ];
  byId("answer-marks").replaceChildren(...parts.filter((part) => part instanceof Node));
  const line = marks?.goals.find(({ met, line }) => !met && line)?.line;
  if (line) goTo(line);
}

export function setUpAnswerDialog(): void {
  const dialog = byId<HTMLDialogElement>("answer");
  effect(() => {
    if (!shown.value) return;
    const { student, column } = shown.value;
    const outcome = outcomeOf(student, column);
    // Others are being marked meanwhile, and must not move the reader's place.
    const now = JSON.stringify(outcome);
    if (now !== last) showOutcome(student, column, outcome);
    last = now;
  });
  for (const [id, step] of [
    ["previous-student", -1],
    ["next-student", 1],
  ] as const) {
    const other = () =>
      shown.value && students.value[students.value.indexOf(shown.value.student) + step];
    bindEnabled(id, other);
    onClick(id, () => openAnswer(other()!, shown.value!.column));
  }
  onClick("close-answer", () => dialog.close());
}
