// Ties lines of the source, a pass and the WGSL together through the source lines that they came from.

import type { EditorView } from "@codemirror/view";
import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { light, type PointHandler, reveal } from "../../editor/lit-lines";
import { foldedInto, linesFor, type Origins } from "../../editor/origins";

interface Pointed {
  pane: string;
  sourceLines: number[];
  /** Further lines of those ops, and ops that went into them. */
  folded: number[];
  /** Whether the other panes should scroll to their lit lines. */
  settled: boolean;
  /** The text that the line numbers are of. */
  source: string;
}

export class Pointer {
  readonly #pointed = signal<Pointed | null>(null);
  readonly #live = computed(() =>
    this.#pointed.value?.source === this.source.value ? this.#pointed.value : null,
  );

  constructor(private readonly source: ReadonlySignal<string>) {}

  point(pane: string, sourceLines: number[], settled: boolean, folded: number[] = []): void {
    const before = this.#live.peek();
    if (!settled && before?.pane === pane && `${before.sourceLines}` === `${sourceLines}`) return;
    this.#pointed.value = { pane, sourceLines, folded, settled, source: this.source.peek() };
  }

  /** A pane has no origins while it is out of date. */
  from(pane: string, origins: () => Origins): PointHandler {
    return (line, settled) => {
      const own = (line && origins().origins[line - 1]) || [];
      this.point(pane, own, settled, foldedInto(origins(), own));
    };
  }

  follow(pane: string, view: EditorView, origins: () => Origins): void {
    effect(() => {
      const live = this.#live.value;
      const lines = live?.sourceLines.length
        ? linesFor(origins(), live.sourceLines, live.folded)
        : [];
      const scroll = live?.settled && live.pane !== pane;
      // An edit can be the cause, and an editor takes no changes while it reports one.
      queueMicrotask(() => {
        light(view, lines);
        if (scroll) reveal(view, lines);
      });
    });
  }
}
