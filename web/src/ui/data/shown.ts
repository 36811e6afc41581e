// What the parts of the Data pane share: the slice on show, and what has been drawn of it.

import { computed, signal } from "@preact/signals-core";
import { sliceOf } from "../../../../py/kernelpad/display/slice.js";
import type { Drawn } from "../../../../py/kernelpad/display/types";
import { byValue } from "../state/by-value";
import type { Workspace } from "../workspace";

export class Shown {
  // Every frame of play brings a new session object, with the same arrays.
  readonly arrays = byValue(() => this.workspace.session.held.value?.arrays ?? []);
  readonly slice = byValue(() => sliceOf(this.arrays.value, this.workspace.program.view.value));
  /** The slice, unless it shows as a table. */
  readonly plotted = computed(() => (this.slice.value?.kind === "table" ? null : this.slice.value));
  readonly drawn = signal<Drawn | null>(null);
  readonly drawProblem = signal("");

  constructor(private readonly workspace: Workspace) {}
}
