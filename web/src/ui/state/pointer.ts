// Ties lines of the source, a pass and the WGSL together through the source lines that they came from.

import type { EditorView } from "@codemirror/view";
import { computed, effect, signal } from "@preact/signals-core";
import { light, type PointHandler, reveal } from "../../editor/lit-lines";
import { source } from "./program";

interface Pointed {
  pane: string;
  sourceLines: number[];
  /** Whether the other panes should scroll to their lit lines. */
  settled: boolean;
  /** The text that the line numbers are of. */
  source: string;
}

const pointed = signal<Pointed | null>(null);
const live = computed(() => (pointed.value?.source === source.value ? pointed.value : null));

export function point(pane: string, sourceLines: number[], settled: boolean): void {
  const before = live.peek();
  const same = before?.pane === pane && String(before.sourceLines) === String(sourceLines);
  if (!same || settled) pointed.value = { pane, sourceLines, settled, source: source.peek() };
}

/** `origins` gives the source lines of each of the pane's lines, or nothing while it is out of date. */
export function pointFrom(pane: string, origins: () => number[][]): PointHandler {
  return (line, settled) => point(pane, line === null ? [] : (origins()[line - 1] ?? []), settled);
}

export function followPointer(pane: string, view: EditorView, origins: () => number[][]): void {
  effect(() => {
    const wanted = new Set(live.value?.sourceLines);
    const lines =
      wanted.size === 0
        ? []
        : origins().flatMap((from, index) =>
            from.some((line) => wanted.has(line)) ? [index + 1] : [],
          );
    const scroll = live.value?.settled && live.value.pane !== pane;
    // An edit can be the cause, and an editor takes no changes while it reports one.
    queueMicrotask(() => {
      light(view, lines);
      if (scroll) reveal(view, lines);
    });
  });
}
