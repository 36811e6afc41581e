// Keeps the producer of GPU work from running far ahead of the GPU. How much goes into a
// submit is decided by `py/kernelpad/runtime/pacing.py`.

import { promptly } from "./promptly";

/**
 * A run is `exact`: it ends only when the GPU has. Play is a `stream` of frames that do not wait.
 * Cleaning up after Stop must `abandon` the work that it gave up on.
 */
export type Pace = "exact" | "stream" | "abandon";

/** Unfinished submits: enough to keep a GPU busy while word of one travels, too few to lag. */
const IN_FLIGHT = 3;

export class Pacer {
  pace: Pace = "exact";
  readonly #inFlight: Promise<unknown>[] = [];

  /** A software adapter may take many seconds over a run's batch, and Stop cannot take one back. */
  constructor(
    private readonly queue: GPUQueue,
    private readonly isSoftware: boolean,
  ) {}

  get running(): number {
    return this.#inFlight.length;
  }

  /** Call after submitting. Resolves when more may be submitted. */
  submitted(): Promise<void> {
    const settle = () => void this.#inFlight.shift();
    this.#inFlight.push(this.queue.onSubmittedWorkDone().then(settle, settle));
    if (this.pace === "abandon") return Promise.resolve();
    return this.#waitUntil(this.pace === "exact" && this.isSoftware ? 1 : IN_FLIGHT);
  }

  drain(): Promise<void> {
    return this.#waitUntil(0);
  }

  async #waitUntil(unfinished: number): Promise<void> {
    const awaited = this.#inFlight.at(-1 - unfinished);
    if (awaited) await promptly(this.queue, awaited);
  }
}
