// What the workbench holds, for its tabs to show.

import { signal } from "@preact/signals-core";
import type { Compiled } from "../protocol";
import { Backend } from "../ui/state/backend";
import type { Marks, PassTask, Standard } from "./protocol";

export const { client, loading, startFailure } = new Backend();

export const source = signal("");

/** The compiler's last answer. It lags behind `source` while the student types. */
export const compiled = signal<{ source: string; result: Compiled } | null>(null);

export interface Check {
  source: string;
  /** The MLIR that ran: the source, or what the student's pass made. */
  program: string;
  standard: Standard;
  marks: Marks;
}

/** The last check of this task. */
export const marked = signal<Check | null>(null);

/** Set where the source is Python. */
export const passTask = signal<PassTask | null>(null);

export const tab = signal("result");
