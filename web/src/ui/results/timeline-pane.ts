// The launches and transfers of the last call: in order, or added up by kernel.

import { computed, effect, signal } from "@preact/signals-core";
import type { SourceEditor } from "../../editor/source-editor";
import type { TimelineEvent } from "../../protocol";
import { el } from "../dom";
import { count } from "../format";
import type { Runner } from "../state/runner";
import type { Workspace } from "../workspace";
import { eventRow, profileNote, profileRows, type Row, restOf } from "./timeline-rows";

const NONE: TimelineEvent[] = [];

function render(
  rows: Row[],
  editor: SourceEditor,
  pointAt: (lines: number[]) => void,
): HTMLElement[] {
  const heaviest = (ofKernels: boolean) =>
    Math.max(0, ...rows.filter(({ work }) => !!work === ofKernels).map(({ weight }) => weight));
  const [slowest, largest] = [heaviest(true), heaviest(false)];
  return rows.map(({ kind, name, detail, line, lines, work, amount, weight }) => {
    const bar = el("td", { className: "amount" }, amount);
    bar.style.setProperty("--share", `${(100 * weight) / ((work ? slowest : largest) || 1)}%`);
    const label =
      line === null
        ? el("span", { className: "name" }, name)
        : el(
            "button",
            { className: "name", title: `Go to line ${line}`, onclick: () => editor.goTo(line, 1) },
            name,
          );
    return el(
      "tr",
      {
        className: work ? "launch" : "transfer",
        onmouseenter: () => pointAt(lines),
        onmouseleave: () => pointAt([]),
      },
      el("td", { className: "kind" }, kind),
      el("td", {}, label, " ", el("span", { className: "detail" }, detail), work),
      bar,
    );
  });
}

function whyEmpty({ report, activity }: Runner): string {
  const outcome = report.value?.outcome;
  if (outcome?.timeline.length) return "";
  if (outcome?.onCpu) return "The CPU reference ran this, so there are no launches or transfers.";
  if (activity.value === "playing" || outcome?.dispatches)
    return "Play and Tune record no timeline. Run or Step records one.";
  return outcome?.ok ? "Nothing ran on the GPU." : "Each launch and transfer appears here.";
}

export function setUpTimelinePane(
  { dom, program, runner, pointer }: Workspace,
  editor: SourceEditor,
): void {
  const { report } = runner;
  const events = computed(() =>
    report.value?.outcome?.timeline.length ? report.value.outcome.timeline : NONE,
  );
  const profile = computed(() => {
    const found = report.value?.outcome?.profile;
    return found?.kernels.length ? found : null;
  });
  const isByKernel = signal(false);

  function pointAt(lines: number[]): void {
    const isCurrent = report.peek()?.source === program.source.peek();
    pointer.point("timeline", isCurrent ? lines : [], false);
  }

  function rows(): HTMLElement[] {
    if (isByKernel.value && profile.value)
      return render(profileRows(profile.value), editor, pointAt);
    const listed = events.value.filter((event) => event.kind !== "more");
    const rest = events.value
      .filter((event) => event.kind === "more")
      .map((more) => el("tr", {}, el("td", { colSpan: 3, className: "detail" }, restOf(more))));
    return [...render(listed.map(eventRow), editor, pointAt), ...rest];
  }

  effect(() => dom.byId("timeline-rows").replaceChildren(...rows()));
  dom.onClick("by-kernel", () => (isByKernel.value = !isByKernel.value));
  dom.bindPressed("by-kernel", () => isByKernel.value);
  dom.bindShown("by-kernel", () => profile.value);
  dom.bindShown("timeline-pane", () => !report.value?.outcome?.findings);
  dom.bindShown("timeline", () => events.value.length);
  dom.bindText("timeline-empty", () => whyEmpty(runner));
  dom.bindText("timeline-note", () => {
    const outcome = events.value.length > 0 && report.value?.outcome;
    if (!outcome) return "";
    const total = `${count(outcome.dispatches, "dispatch", "dispatches")} in ${count(outcome.submits, "submit")}.`;
    return profile.value ? `${total} ${profileNote(profile.value)}` : total;
  });
}
