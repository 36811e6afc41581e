// The words beside the diagram: the launch as a whole, a thread's story, or an element's.

import { el } from "../ui/dom";
import { count } from "../ui/format";
import {
  capitalised,
  elementName,
  intervalName,
  launchSize,
  patternName,
  threadName,
} from "./names";
import { intervalsOf, isNow, type Scene, type Selection, selectedTouches } from "./scene";
import type { Access, Fault, Thread, Trace, Value } from "./trace";

export interface Handlers {
  pick(selection: Selection): void;
  onLines(lines: number[], settled: boolean): void;
}

interface Row {
  lines: number[];
  content: (Node | string)[];
  interval?: number;
  selection?: Selection;
  isCurrent?: boolean;
  className?: string;
}

const MOST_ROWS = 400;
const MOST_VALUES_A_LINE = 4;

const tag = (kind: string) => el("span", { className: `access ${kind}` }, kind);
const code = (text: string) => el("code", {}, text);
const note = (text: string) => el("p", { className: "aside" }, text);

/** One tab stop, walked with the arrow keys. Each row lights its lines of the source. */
function rowList(name: string, rows: Row[], trace: Trace, handlers: Handlers): HTMLElement {
  const list = el("ul", { className: "thread-rows", ariaLabel: name });
  const buttons = rows.slice(0, MOST_ROWS).map((row, index) => {
    const { lines, content, interval, selection, isCurrent, className = "" } = row;
    const button = el(
      "button",
      {
        className,
        tabIndex: index === 0 ? 0 : -1,
        ariaCurrent: isCurrent ? "true" : null,
        onmouseenter: () => handlers.onLines(lines, false),
        onfocus: () => handlers.onLines(lines, true),
        onclick() {
          if (selection) handlers.pick(isCurrent ? { of: "launch" } : selection);
          handlers.onLines(lines, true);
        },
      },
      el("span", { className: "line", title: `Line ${lines[0]}` }, String(lines[0])),
      " ",
      el("span", {}, ...content),
    );
    if (index > 0 && interval !== undefined && interval !== rows[index - 1].interval)
      list.append(el("li", { className: "barrier" }, `barrier ${interval}`));
    list.append(el("li", {}, button));
    return button;
  });
  if (rows.length > MOST_ROWS) {
    const remedy = trace.intervals > 1 ? " Step from barrier to barrier to see them." : "";
    list.append(
      el("li", {}, note(`And ${count(rows.length - MOST_ROWS, "more", "more")}.${remedy}`)),
    );
  }
  list.onmouseleave = () => handlers.onLines([], false);
  list.onkeydown = (event) => {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    buttons[buttons.indexOf(event.target as HTMLButtonElement) + direction]?.focus();
  };
  return list;
}

function traffic(threads: Thread[], hasShared: boolean): HTMLElement {
  const span = (field: "reads" | "writes" | "sharedReads" | "sharedWrites") => {
    const amounts = threads.map((thread) => thread[field]);
    const ends = new Set([Math.min(...amounts), Math.max(...amounts)]);
    return el("td", {}, [...ends].map((end) => end.toLocaleString("en")).join(" to "));
  };
  const head = (text: string, scope: string) => el("th", { scope }, text);
  return el(
    "table",
    { className: "facts", ariaLabel: "Reads and writes" },
    el(
      "tr",
      {},
      head(threads.length > 1 ? "Per thread" : "In all", "col"),
      head("Reads", "col"),
      head("Writes", "col"),
    ),
    el("tr", {}, head("Global memory", "row"), span("reads"), span("writes")),
    hasShared &&
      el("tr", {}, head("Workgroup memory", "row"), span("sharedReads"), span("sharedWrites")),
  );
}

const hasShared = ({ buffers }: Trace) => buffers.some(({ space }) => space === "workgroup");

export const linesOf = ({ line, accesses }: Fault): number[] => [
  ...new Set([line, ...accesses.map((access) => access.line)]),
];

/** Where to look for a fault that the step on show does not have. */
function elsewhen({ trace, interval }: Scene, fault: Fault): HTMLElement[] {
  const intervals = intervalsOf(trace, fault).flat();
  if (interval === null || intervals.length === 0 || intervals.includes(interval)) return [];
  const first = intervalName(trace, Math.min(...intervals)).toLowerCase();
  return [el("strong", {}, `Not in this step, but ${first}: `)];
}

function launchDetails(scene: Scene, handlers: Handlers): HTMLElement[] {
  const { trace, selection } = scene;
  const faults = trace.faults.map((fault) => ({
    lines: linesOf(fault),
    content: [...elsewhen(scene, fault), fault.message],
    selection: { of: "fault", fault } as const,
    isCurrent: selection.of === "fault" && selection.fault === fault,
    className: "fault",
  }));
  const sites = trace.sites.map((site) => ({
    lines: [site.line],
    content: [
      tag(site.kind),
      " ",
      code(trace.buffers[site.buffer].name),
      " ",
      el("span", { className: `pattern ${site.pattern}` }, patternName(site)),
    ],
    selection: { of: "site", site } as const,
    isCurrent: selection.of === "site" && selection.site === site,
  }));
  return [
    el("h3", {}, launchSize(trace)),
    faults.length > 0
      ? rowList("Faults", faults, trace, handlers)
      : note("Pick a thread to see what it did, or an element to see who touched it."),
    traffic(trace.threads, hasShared(trace)),
    ...(sites.length > 0
      ? [el("h4", {}, "Neighbouring threads touch"), rowList("Accesses", sites, trace, handlers)]
      : []),
  ];
}

function eventsOf(scene: Scene, thread: number): (Access | Value)[] {
  const { accesses, values } = scene.trace.threads[thread];
  return [...accesses, ...values]
    .filter((event) => isNow(scene, event))
    .sort((a, b) => a.step - b.step);
}

/** A load and the value that it defines are one row. */
function storyOf({ buffers }: Trace, events: (Access | Value)[]): Row[] {
  const loads = (access?: Access | Value, value?: Access | Value) =>
    access && value && "kind" in access && "name" in value
      ? access.kind === "read" && access.line === value.line && access.value === value.value
      : false;
  return events.flatMap((event, at) => {
    const row = { lines: [event.line], interval: event.interval };
    if ("name" in event)
      return loads(events[at - 1], event) ? [] : [{ ...row, content: [code(valueText(event))] }];
    const next = events[at + 1];
    const value = loads(event, next) ? valueText(next as Value) : event.value;
    const place = elementName(buffers[event.buffer], event.element);
    const text = `${place} ${event.kind === "read" ? "→" : "←"} ${value}`;
    return [{ ...row, content: [tag(event.kind), " ", code(text)] }];
  });
}

const valueText = ({ name, value }: Value) => `${name} = ${value}`;

function threadDetails(scene: Scene, thread: number, handlers: Handlers): HTMLElement[] {
  const { trace } = scene;
  const rows = storyOf(trace, eventsOf(scene, thread));
  return [
    el("h3", {}, capitalised(threadName(trace, thread))),
    traffic([trace.threads[thread]], hasShared(trace)),
    rows.length > 0
      ? rowList("Steps", rows, trace, handlers)
      : note(`It did nothing${when(scene)}.`),
  ];
}

const when = ({ trace, interval }: Scene) =>
  interval === null ? "" : ` ${intervalName(trace, interval).toLowerCase()}`;

function elementDetails(scene: Scene, buffer: number, element: number, handlers: Handlers) {
  const { trace } = scene;
  const touches = selectedTouches(scene);
  const rows = touches.map((touch) => ({
    lines: [touch.line],
    interval: touch.interval,
    content: [tag(touch.kind), " ", code(touch.value), ` by ${threadName(trace, touch.thread)}`],
    selection: { of: "thread", thread: touch.thread } as const,
  }));
  const initial = trace.buffers[buffer].initial?.[element];
  const threads = new Set(touches.map(({ thread }) => thread)).size;
  const sentences = [
    initial && (initial === "?" ? "Unwritten at the launch." : `${initial} at the launch.`),
    `${threads > 0 ? count(threads, "thread") : "No thread"} touched it${when(scene)}.`,
  ];
  return [
    el("h3", {}, code(elementName(trace.buffers[buffer], element))),
    note(sentences.filter(Boolean).join(" ")),
    rowList("Accesses", rows, trace, handlers),
  ];
}

export function detailsOf(scene: Scene, handlers: Handlers): HTMLElement[] {
  const { selection } = scene;
  if (selection.of !== "thread" && selection.of !== "element")
    return launchDetails(scene, handlers);
  const back = el(
    "button",
    { className: "link back", onclick: () => handlers.pick({ of: "launch" }) },
    "All threads",
  );
  return selection.of === "thread"
    ? [back, ...threadDetails(scene, selection.thread, handlers)]
    : [back, ...elementDetails(scene, selection.buffer, selection.element, handlers)];
}

/** What the selected thread computed and stored on each line of the source. */
export function valuesByLine(scene: Scene): Map<number, string> {
  if (scene.selection.of !== "thread") return new Map();
  const events = eventsOf(scene, scene.selection.thread).filter(
    (event) => "name" in event || event.kind !== "read",
  );
  const nameOf = (event: Access | Value) =>
    "name" in event ? event.name : elementName(scene.trace.buffers[event.buffer], event.element);
  const few = (texts: string[]) =>
    texts.length > MOST_VALUES_A_LINE
      ? [...texts.slice(0, MOST_VALUES_A_LINE - 1), "…", texts.at(-1)]
      : texts;
  const lines = [...Map.groupBy(events, ({ line }) => line)].map(([line, found]) => {
    const histories = [...Map.groupBy(found, nameOf)].map(
      ([name, same]) => `${name} = ${few(same.map(({ value }) => value)).join(", ")}`,
    );
    return [line, few(histories).join("   ")] as const;
  });
  return new Map(lines);
}
