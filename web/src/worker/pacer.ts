// Keeps the producer of GPU work from running far ahead of the GPU.

import { promptly } from "./promptly";

/** How many submits may be unfinished when the producer goes on. */
const IN_FLIGHT = {
  /** As the `Device` protocol says. */
  exact: 1,
  /** About two frames: enough to keep the GPU busy, too few to lag behind the pointer. */
  stream: 3,
  /** Cleaning up after Stop must not wait for the work that it gave up on. */
  abandon: Number.POSITIVE_INFINITY,
};

export type Pace = keyof typeof IN_FLIGHT;

export class Pacer {
  pace: Pace = "exact";
  readonly #inFlight: Promise<unknown>[] = [];

  constructor(private readonly queue: GPUQueue) {}

  /** Call after submitting. Resolves when more may be submitted. */
  submitted(): Promise<void> {
    const settle = () => void this.#inFlight.shift();
    this.#inFlight.push(this.queue.onSubmittedWorkDone().then(settle, settle));
    return this.#waitUntil(IN_FLIGHT[this.pace]);
  }

  drain(): Promise<void> {
    return this.#waitUntil(0);
  }

  async #waitUntil(unfinished: number): Promise<void> {
    const awaited = this.#inFlight.at(-1 - unfinished);
    if (awaited) await promptly(this.queue, awaited);
  }
}
