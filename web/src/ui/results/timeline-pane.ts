// The launches and transfers of the last call, in order.

import { computed, effect } from "@preact/signals-core";
import type { SourceEditor } from "../../editor/source-editor";
import type { TimelineEvent } from "../../protocol";
import { el } from "../dom";
import { bytes, count, dimensions, duration } from "../format";
import type { Runner } from "../state/runner";
import type { Workspace } from "../workspace";

const TRANSFERS = { upload: "to the GPU", download: "from the GPU", copy: "within the GPU" };
const NONE: TimelineEvent[] = [];

function describe(event: Exclude<TimelineEvent, { kind: "more" }>): {
  name: string;
  detail: string;
  amount: string;
} {
  if (event.kind !== "launch")
    return { name: event.name, detail: TRANSFERS[event.kind], amount: bytes(event.bytes) };
  return {
    name: event.count > 1 ? `${event.kernel} × ${event.count.toLocaleString("en")}` : event.kernel,
    detail: `grid ${dimensions(event.grid)}, workgroup ${dimensions(event.workgroup)}`,
    amount: event.ms === null ? "not timed" : duration(event.ms),
  };
}

/** Launches are compared by time and transfers by size. */
function weightOf(event: TimelineEvent): number {
  if (event.kind === "more") return 0;
  return event.kind === "launch" ? (event.ms ?? 0) : event.bytes;
}

function row(
  event: TimelineEvent,
  heaviest: number,
  editor: SourceEditor,
  pointAt: (line: number | null) => void,
): HTMLElement {
  if (event.kind === "more") {
    const rest = `… and ${count(event.launches, "more launch", "more launches")} and ${count(event.transfers, "transfer")}`;
    return el("tr", {}, el("td", { colSpan: 3, className: "detail" }, rest));
  }
  const { line } = event;
  const { name, detail, amount } = describe(event);
  const bar = el("td", { className: "amount" }, amount);
  bar.style.setProperty("--share", `${(100 * weightOf(event)) / (heaviest || 1)}%`);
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
      className: event.kind === "launch" ? "launch" : "transfer",
      onmouseenter: () => pointAt(line),
      onmouseleave: () => pointAt(null),
    },
    el("td", { className: "kind" }, event.kind),
    el("td", {}, label, " ", el("span", { className: "detail" }, detail)),
    bar,
  );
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
  function pointAt(line: number | null): void {
    const isCurrent = report.peek()?.source === program.source.peek();
    pointer.point("timeline", line !== null && isCurrent ? [line] : [], false);
  }

  effect(() => {
    const heaviest = (launches: boolean) =>
      Math.max(
        0,
        ...events.value.filter(({ kind }) => (kind === "launch") === launches).map(weightOf),
      );
    const [slowest, largest] = [heaviest(true), heaviest(false)];
    dom
      .byId("timeline-rows")
      .replaceChildren(
        ...events.value.map((event) =>
          row(event, event.kind === "launch" ? slowest : largest, editor, pointAt),
        ),
      );
  });
  dom.bindShown("timeline-pane", () => !report.value?.outcome?.findings);
  dom.bindShown("timeline", () => events.value.length);
  dom.bindText("timeline-empty", () => whyEmpty(runner));
  dom.bindText("timeline-total", () => {
    const outcome = events.value.length > 0 && report.value?.outcome;
    return outcome
      ? `${count(outcome.dispatches, "dispatch", "dispatches")} in ${count(outcome.submits, "submit")}`
      : "";
  });
}
