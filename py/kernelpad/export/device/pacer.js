// Keeps the producer of GPU work from running far ahead of the GPU. How much goes into a
// submit is the producer's to decide.

import { promptly } from "./promptly.js";

/**
 * A run is `exact`: it ends only when the GPU has. Play is a `stream` of frames that do not wait.
 * Cleaning up after Stop must `abandon` the work that it gave up on.
 * @typedef {"exact" | "stream" | "abandon"} Pace
 */

/** Unfinished submits: enough to keep a GPU busy while word of one travels, too few to lag. */
const IN_FLIGHT = 3;

export class Pacer {
  /** @type {Pace} */
  pace = "exact";
  /** @type {Promise<unknown>[]} */
  #inFlight = [];

  /**
   * A software adapter may take many seconds over a run's batch, and Stop cannot take one back.
   * @param {GPUQueue} queue
   * @param {boolean} isSoftware
   */
  constructor(queue, isSoftware) {
    this.queue = queue;
    this.isSoftware = isSoftware;
  }

  get running() {
    return this.#inFlight.length;
  }

  /** Call after submitting. Resolves when more may be submitted. */
  submitted() {
    const settle = () => void this.#inFlight.shift();
    this.#inFlight.push(this.queue.onSubmittedWorkDone().then(settle, settle));
    if (this.pace === "abandon") return Promise.resolve();
    return this.#waitUntil(this.pace === "exact" && this.isSoftware ? 1 : IN_FLIGHT);
  }

  drain() {
    return this.#waitUntil(0);
  }

  /** @param {number} unfinished */
  async #waitUntil(unfinished) {
    const awaited = this.#inFlight.at(-1 - unfinished);
    if (awaited) await promptly(this.queue, awaited);
  }
}
