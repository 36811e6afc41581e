// Ties lines of the source, a pass and the WGSL together through the source lines that they came from.

import type { EditorView } from "@codemirror/view";
import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { light, type PointHandler, reveal } from "../../editor/lit-lines";

interface Pointed {
  pane: string;
  sourceLines: number[];
  /** Whether the other panes should scroll to their lit lines. */
  settled: boolean;
  /** The text that the line numbers are of. */
  source: string;
}

/** The source lines of each of a pane's lines, or nothing while it is out of date. */
type Origins = () => number[][];

export class Pointer {
  readonly #pointed = signal<Pointed | null>(null);
  readonly #live = computed(() =>
    this.#pointed.value?.source === this.source.value ? this.#pointed.value : null,
  );

  constructor(private readonly source: ReadonlySignal<string>) {}

  point(pane: string, sourceLines: number[], settled: boolean): void {
    const before = this.#live.peek();
    if (!settled && before?.pane === pane && `${before.sourceLines}` === `${sourceLines}`) return;
    this.#pointed.value = { pane, sourceLines, settled, source: this.source.peek() };
  }

  from(pane: string, origins: Origins): PointHandler {
    return (line, settled) =>
      this.point(pane, line === null ? [] : (origins()[line - 1] ?? []), settled);
  }

  follow(pane: string, view: EditorView, origins: Origins): void {
    effect(() => {
      const live = this.#live.value;
      const wanted = new Set(live?.sourceLines);
      const lines =
        wanted.size === 0
          ? []
          : origins().flatMap((from, index) =>
              from.some((line) => wanted.has(line)) ? [index + 1] : [],
            );
      const scroll = live?.settled && live.pane !== pane;
      // An edit can be the cause, and an editor takes no changes while it reports one.
      queueMicrotask(() => {
        light(view, lines);
        if (scroll) reveal(view, lines);
      });
    });
  }
}
