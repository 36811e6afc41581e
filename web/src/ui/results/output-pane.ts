// What the last call printed, returned and complained of.

import { computed, effect } from "@preact/signals-core";
import type { SourceEditor } from "../../editor/source-editor";
import { el } from "../dom";
import type { Runner } from "../state/runner";
import type { Workspace } from "../workspace";
import { diagnosticItem, onlyNew } from "./diagnostics";
import { revealResults } from "./reveal";
import { setUpVerdict } from "./verdict";

/** Characters. To lay out all of a flood again and again would keep Stop waiting. */
const SHOWN_WHILE_RUNNING = 20_000;

function outputOf({ report, activity, printed }: Runner): string {
  if (report.value) return report.value.outcome?.stdout ?? printed.value;
  return activity.value ? printed.value.slice(-SHOWN_WHILE_RUNNING) : "";
}

function whyEmpty({ report, activity, isChecking }: Runner): string {
  if (!report.value && activity.value) return isChecking.value ? "Checking…" : "Running…";
  if (!report.value) return "What the program prints appears here.";
  const { outcome } = report.value;
  if (outcome?.findings) return "";
  if (report.value.ending === "stopped") return "Stopped.";
  return outcome?.ok && !outcome.stdout && !outcome.results.length
    ? "The program printed nothing."
    : "";
}

export function setUpOutputPane(workspace: Workspace, editor: SourceEditor): void {
  const { dom, notices, program, runner } = workspace;
  const { activity, report, staleness } = runner;
  const outcome = computed(() => report.value?.outcome ?? null);
  dom.bindText("output", () => outputOf(runner));
  dom.bindText("output-empty", () => whyEmpty(runner));
  dom.bindText("output-stale", () => staleness.value);
  dom.bindShown("output-stale", () => staleness.value);
  setUpVerdict(workspace);

  effect(() => {
    const results = outcome.value?.results ?? [];
    dom.byId("returned").hidden = results.length === 0;
    dom
      .byId("returned-values")
      .replaceChildren(
        ...results.map(({ text, type }) =>
          el("li", {}, el("span", {}, text), el("span", { className: "type" }, ` : ${type}`)),
        ),
      );
  });

  let wasCalling = false;
  activity.subscribe((now) => {
    if (wasCalling) revealResults(workspace, false);
    wasCalling = now === "calling";
  });

  effect(() => {
    // The compiler's own notes are under the source already.
    const diagnostics = onlyNew(
      report.value?.diagnostics ?? [],
      program.accepted.peek()?.result.diagnostics,
    );
    dom
      .byId("run-diagnostics")
      .replaceChildren(
        ...diagnostics.map((diagnostic) =>
          diagnosticItem(diagnostic, editor, notices, program.snapshot),
        ),
      );
  });
}
