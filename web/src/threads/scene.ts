// What the view shows of a trace: the selection, and the accesses that it picks out.

import { product } from "../ui/format";
import type { Access, AccessKind, Fault, Site, Trace } from "./trace";

export type Selection =
  | { of: "thread"; thread: number }
  | { of: "element"; buffer: number; element: number }
  | { of: "site"; site: Site }
  | { of: "fault"; fault: Fault }
  | { of: "launch" };

export interface Scene {
  trace: Trace;
  selection: Selection;
  /** The block whose workgroup memory is on show. */
  block: number;
  /** How many barriers have been passed; null for the whole launch. */
  interval: number | null;
}

export interface Touch extends Access {
  thread: number;
}

/** A line from a thread to an element. At a barrier there is a thread alone. */
export interface Tie {
  thread: number;
  kind: AccessKind | "fault";
  buffer: number | null;
  element: number | null;
}

/** Enough neighbours to show a pattern. */
const NEIGHBOURS = 8;

export const blockOf = (trace: Trace, thread: number): number =>
  Math.floor(thread / product(trace.block));

const allTouches = new WeakMap<Trace, Touch[]>();

/** Every access of the launch, in an order in which they could have happened. */
export function touchesOf(trace: Trace): Touch[] {
  if (!allTouches.has(trace)) {
    const touches = trace.threads.flatMap(({ accesses }, thread) =>
      accesses.map((access) => ({ ...access, thread })),
    );
    allTouches.set(
      trace,
      touches.sort((a, b) => a.interval - b.interval || a.step - b.step),
    );
  }
  return allTouches.get(trace)!;
}

export const isNow = ({ interval }: Scene, event: { interval: number }): boolean =>
  interval === null || event.interval === interval;

/** False for an access to another block's workgroup memory. */
export const isOnShow = ({ trace, block }: Scene, { buffer, thread }: Touch): boolean =>
  trace.buffers[buffer].space === "global" || blockOf(trace, thread) === block;

/** What the first few threads touch together, from the block on show on. */
function neighboursAt(scene: Scene, { line, kind, buffer }: Site): Touch[] {
  const touches = touchesOf(scene.trace).filter(
    (touch) => touch.line === line && touch.kind === kind && touch.buffer === buffer,
  );
  const now = touches.filter((touch) => isNow(scene, touch));
  const block = now.find(({ thread }) => blockOf(scene.trace, thread) === scene.block) ?? now[0];
  const firsts = new Map<number, Touch>();
  for (const touch of now) {
    const isBeside = blockOf(scene.trace, touch.thread) >= blockOf(scene.trace, block.thread);
    if (isBeside && isOnShow(scene, touch) && !firsts.has(touch.thread))
      firsts.set(touch.thread, touch);
  }
  return [...firsts.values()].sort((a, b) => a.thread - b.thread).slice(0, NEIGHBOURS);
}

export function selectedTouches(scene: Scene): Touch[] {
  const { selection } = scene;
  if (selection.of === "site") return neighboursAt(scene, selection.site);
  const isSelected = (touch: Touch) =>
    selection.of === "thread"
      ? touch.thread === selection.thread
      : selection.of === "element" &&
        touch.buffer === selection.buffer &&
        touch.element === selection.element;
  return touchesOf(scene.trace).filter(
    (touch) => isSelected(touch) && isNow(scene, touch) && isOnShow(scene, touch),
  );
}

/** For each of a fault's accesses, the intervals in which it is part of that fault. */
export function intervalsOf(trace: Trace, { kind: fault, accesses, interval }: Fault): number[][] {
  const made = accesses.map(({ thread, kind, line, buffer, element }) => {
    const same = (trace.threads[thread]?.accesses ?? []).filter(
      (each) =>
        each.kind === kind &&
        each.line === line &&
        each.buffer === buffer &&
        each.element === element &&
        (fault !== "uninitialised" || each.value === "?"),
    );
    return interval === null ? [...new Set(same.map((each) => each.interval))] : [interval];
  });
  // Barriers order nothing between two blocks, so there each access races wherever it is made.
  if (new Set(accesses.map(({ thread }) => blockOf(trace, thread))).size > 1) return made;
  return made.map(() => inAll(made));
}

const inAll = ([first = [], ...others]: number[][]): number[] =>
  first.filter((interval) => others.every((other) => other.includes(interval)));

export function tiesOf(scene: Scene): Tie[] {
  const { trace, selection, interval } = scene;
  if (selection.of !== "fault") return selectedTouches(scene);
  const intervals = intervalsOf(trace, selection.fault);
  return selection.fault.accesses
    .filter((_, at) => interval === null || intervals[at].includes(interval))
    .map((access) => ({ ...access, kind: "fault" }));
}

/** The scene after a new selection: it turns to the block, and for a fault the time, of that. */
export function select(scene: Scene, selection: Selection): Scene {
  const { trace } = scene;
  if (selection.of === "thread")
    return { ...scene, selection, block: blockOf(trace, selection.thread) };
  if (selection.of !== "fault" || selection.fault.accesses.length === 0)
    return { ...scene, selection };
  const [together = null] = inAll(intervalsOf(trace, selection.fault));
  const block = blockOf(trace, selection.fault.accesses[0].thread);
  return { trace, selection, interval: trace.intervals > 1 ? together : null, block };
}

/** For each buffer, the values that have been written by the end of the interval on show. */
export function writtenValues(scene: Scene): Map<number, string>[] {
  const values = scene.trace.buffers.map(() => new Map<number, string>());
  for (const touch of touchesOf(scene.trace)) {
    const isPast = scene.interval === null || touch.interval <= scene.interval;
    if (isPast && touch.kind !== "read" && isOnShow(scene, touch))
      values[touch.buffer].set(touch.element, touch.value);
  }
  return values;
}
