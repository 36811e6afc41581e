// What a row of the timeline says: of launches, of a transfer, or of all that one kernel did.

import type { KernelTime, Profile, TimelineEvent } from "../../protocol";
import { el } from "../dom";
import { bytes, count, dimensions, duration, metric, percent } from "../format";

const TRANSFERS = { upload: "to the GPU", download: "from the GPU", copy: "within the GPU" };
const MOST_SPANS = 3;

export interface Row {
  kind: string;
  name: string;
  detail: string;
  /** Where a click goes. */
  line: number | null;
  /** What a hover lights. */
  lines: number[];
  work: HTMLElement | null;
  amount: string;
  /** Kernels are compared by time, and transfers by size. */
  weight: number;
}

export function eventRow(event: Exclude<TimelineEvent, { kind: "more" }>): Row {
  const { kind, line } = event;
  if (kind === "launch") {
    const shape = `grid ${dimensions(event.grid)}, workgroup ${dimensions(event.workgroup)}`;
    return { ...kernelRow(event, shape), kind, line };
  }
  const [lines, amount] = [line === null ? [] : [line], bytes(event.bytes)];
  const detail = TRANSFERS[kind];
  return { kind, name: event.name, detail, line, lines, work: null, amount, weight: event.bytes };
}

export function profileRows({ kernels }: Profile): Row[] {
  const total = kernels.reduce((sum, { ms }) => sum + (ms ?? 0), 0);
  return kernels.map((time) => ({
    ...kernelRow(time),
    kind: total && time.ms !== null ? percent(time.ms / total) : "",
  }));
}

export function profileNote({ kernels, clock, peaks }: Profile): string {
  const sentences = [
    peaks &&
      `This GPU's peaks: ${metric(peaks.bytes_per_second, "B/s")} in a copy, ${metric(peaks.operations_per_second, "op/s")} in multiply-adds.`,
    clock === "wall" && "It gives no timestamps, so each time includes a submit and a wait.",
    kernels.some(isScaled) && "~ is scaled from a kernel's first launches.",
  ];
  return sentences.filter(Boolean).join(" ");
}

export const restOf = ({ launches, transfers }: TimelineEvent & { kind: "more" }): string =>
  `… and ${count(launches, "more launch", "more launches")} and ${count(transfers, "transfer")}`;

const isScaled = ({ timed, count }: KernelTime): boolean => timed > 0 && timed < count;

function kernelRow(time: KernelTime, shape?: string): Omit<Row, "kind"> {
  const { kernel, lines, ms, bytes_moved: moved, operations } = time;
  return {
    name: time.count > 1 ? `${kernel} × ${time.count.toLocaleString("en")}` : kernel,
    detail: lines.length > 0 ? spans(lines) : "",
    line: lines[0] ?? null,
    lines,
    work: el(
      "div",
      { className: "work" },
      shape ? el("span", {}, shape) : null,
      el(
        "span",
        {},
        moved > 0 && share(bytes(moved), time.memory_share, "What it must read and write"),
        operations > 0 && share(metric(operations, "op"), time.compute_share, "Its arithmetic"),
      ),
    ),
    amount: ms === null ? "not timed" : `${isScaled(time) ? "~" : ""}${duration(ms)}`,
    weight: ms ?? 0,
  };
}

function share(amount: string, part: number | null, title: string): HTMLElement {
  const ofPeak = part === null ? [] : [" at ", el("b", {}, percent(part)), " of peak"];
  return el("span", { title }, amount, ...ofPeak);
}

function spans(lines: number[]): string {
  const firsts = lines.filter((line, at) => lines[at - 1] !== line - 1);
  const lasts = lines.filter((line, at) => lines[at + 1] !== line + 1);
  const all = firsts.map((first, at) => (first === lasts[at] ? first : `${first}–${lasts[at]}`));
  if (all.length > MOST_SPANS) return `${lines.length} lines in ${lines[0]}–${lines.at(-1)}`;
  return `${lines.length > 1 ? "lines" : "line"} ${all.join(", ")}`;
}
