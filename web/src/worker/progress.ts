// Tells the page how far a long call has come.

import { emit } from "./emit";
import type { Executor } from "./executor";

const INTERVAL_MS = 100;

/** The timer gets its turn because Python awaits the device, also in long host code. */
export async function withProgress<T>(executor: Executor | undefined, call: () => Promise<T>) {
  const dispatches = () => executor?.dispatches ?? 0;
  const [start, before] = [performance.now(), dispatches()];
  const report = () =>
    emit("progress", { dispatches: dispatches() - before, ms: performance.now() - start });
  const timer = setInterval(report, INTERVAL_MS);
  try {
    return await call();
  } finally {
    clearInterval(timer);
  }
}
