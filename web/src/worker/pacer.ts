// Keeps the producer of GPU work from running far ahead of the GPU.

/** A little over the 100 ms that Firefox takes to report that work is done. */
const HORIZON_MS = 150;
const MOST_IN_FLIGHT = 32;

/**
 * - `exact`: as the `Device` protocol says.
 * - `stream`: for frames. As much may be in flight as the GPU lately did within the horizon, so
 *   late reports do not slow a fast GPU, and a slow GPU does not fall behind the pointer.
 * - `abandon`: for cleaning up after Stop, which must not wait for the work that it gave up on.
 */
export type Pace = "exact" | "stream" | "abandon";

export class Pacer {
  pace: Pace = "exact";
  readonly #inFlight: Promise<void>[] = [];
  #doneAt: number[] = [];

  constructor(private readonly queue: GPUQueue) {}

  /** Call after submitting. Resolves when more may be submitted. */
  async submitted(): Promise<void> {
    const settle = () => {
      this.#inFlight.shift();
      this.#doneAt = [...this.#doneAt.slice(1 - MOST_IN_FLIGHT), performance.now()];
    };
    this.#inFlight.push(this.queue.onSubmittedWorkDone().then(settle, settle));
    await this.#inFlight.at(-1 - this.#allowance());
  }

  async drain(): Promise<void> {
    await this.#inFlight.at(-1);
  }

  #allowance(): number {
    if (this.pace === "exact") return 1;
    if (this.pace === "abandon") return this.#inFlight.length;
    const since = performance.now() - HORIZON_MS;
    return 2 + this.#doneAt.filter((time) => time > since).length;
  }
}
