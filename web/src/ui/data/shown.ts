// What the parts of the Data pane share: the slices on show, and what has been drawn of them.

import { computed, signal } from "@preact/signals-core";
import { slicesOf } from "../../../../py/kernelpad/display/opening.js";
import type { Drawn } from "../../../../py/kernelpad/display/types";
import { byValue } from "../state/by-value";
import type { Workspace } from "../workspace";

export class Shown {
  // Every frame of play brings a new session object, with the same arrays.
  readonly arrays = byValue(() => this.workspace.session.held.value?.arrays ?? []);
  readonly isChecked = computed(() => Boolean(this.workspace.session.held.value?.checkedOn));
  readonly slices = byValue(() => slicesOf(this.arrays.value, this.workspace.program.view.value));
  /** Changes when a picture is of another array or kind. */
  readonly subjects = computed(() => this.slices.value.map((s) => s.array.id + s.kind).join());

  /** Of two pictures, the one that was last picked. */
  readonly wished = signal(0);
  readonly picked = computed(() => (this.slices.value.length > 1 ? this.wished.value : 0));
  /** The one that the controls are for. */
  readonly slice = byValue(() => this.slices.value.at(this.picked.value) ?? null);
  /** That slice, unless it shows as a table. */
  readonly plotted = computed(() => (this.slice.value?.kind === "table" ? null : this.slice.value));

  readonly allDrawn = signal<Drawn[]>([]);
  readonly drawn = byValue(() => this.allDrawn.value.at(this.picked.value) ?? null);
  readonly drawProblem = signal("");

  constructor(private readonly workspace: Workspace) {}
}
