import type { WorkerEvents } from "./messages";

/** Tells the page of something that no request asked for. */
export function emit<E extends keyof WorkerEvents>(event: E, detail: WorkerEvents[E]): void {
  postMessage({ event, detail }, { transfer: Array.isArray(detail) ? detail : [] });
}
