// Keeps what is read from the arrays up to date, without flooding the worker.

import { effect } from "@preact/signals-core";
import { Stopped } from "../../client";
import type { Workspace } from "../workspace";

/** A readback stalls the GPU, so during play numbers follow at a pace that people can read. */
const PLAYING_REFRESH_MS = 250;

/** Gives a function that asks for `job` to be done again. One runs at a time, and one waits. */
export function coalesced(job: () => Promise<void>, onError: (error: unknown) => void): () => void {
  let busy = false;
  let again = false;
  async function drain(): Promise<void> {
    busy = true;
    while (again) {
      again = false;
      // A failure is no news if the arrays have changed under the job.
      await job().catch((error) => again || error instanceof Stopped || onError(error));
    }
    busy = false;
  }
  return () => {
    again = true;
    if (!busy) void drain();
  };
}

export function whenValuesChange({ session, runner }: Workspace, refresh: () => void): void {
  session.revision.subscribe(refresh);
  effect(() => {
    if (runner.activity.value !== "playing") return;
    const timer = setInterval(refresh, PLAYING_REFRESH_MS);
    return () => clearInterval(timer);
  });
}
