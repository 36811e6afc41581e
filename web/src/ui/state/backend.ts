// A client, and what is known of the worker behind it.

import { computed, signal } from "@preact/signals-core";
import { Client, type Events, type GpuStatus } from "../../client";

export class Backend {
  readonly client = new Client();

  readonly gpu = signal<GpuStatus | null>(null);
  /** The reader's own choice, so it is in no link or draft. */
  readonly wantsCpu = signal(false);
  readonly device = computed(() =>
    this.wantsCpu.value || this.gpu.value?.available === false ? "cpu" : "gpu",
  );
  /** The part of the worker that is on its way, if any. */
  readonly loading = signal<Events["loading"] | null>({ part: "compiler", fraction: 0 });
  /** Why the compiler could not start. */
  readonly startFailure = signal<string | null>(null);

  constructor() {
    this.client.on("gpu", (status) => {
      this.gpu.value = status;
    });
    this.client.on("loading", (progress) => {
      // The later parts have no `ready` of their own.
      this.loading.value = progress.part !== "compiler" && progress.fraction >= 1 ? null : progress;
    });
    this.client.on("ready", () => {
      this.loading.value = null;
    });
    this.client.on("failed", ({ message }) => {
      this.loading.value = null;
      this.startFailure.value = message;
    });
  }
}
