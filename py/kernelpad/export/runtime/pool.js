// Keeps the device buffers that arrays are done with, so that a warm call makes none.

/** @import { Queue } from "./queue.js" */

const LEAST_ALLOWANCE = 256 << 20;

export class Pool {
  /** The ids of each size, lowest last, so that like calls get like bind groups. @type {Map<number, number[]>} */
  #idle = new Map();
  #idleBytes = 0;
  #allowance = LEAST_ALLOWANCE;
  /** Since the last call ended. */
  #leased = 0;
  #peak = 0;

  /** @param {Queue} queue */
  constructor(queue) {
    this.queue = queue;
  }

  /** Also says whether it is new, and so all zeros. @type {(bytes: number) => [number, boolean]} */
  take(bytes) {
    this.#leased += bytes;
    this.#peak = Math.max(this.#peak, this.#leased);
    const id = this.#idle.get(bytes)?.pop();
    if (id) this.#idleBytes -= bytes;
    else this.trim();
    return [id ?? this.queue.create("buffer", bytes), !id];
  }

  /** @type {(id: number, bytes: number) => void} */
  give(id, bytes) {
    const ids = this.#idle.get(bytes) ?? [];
    let at = ids.length;
    for (; at && ids[at - 1] < id; at--) ids[at] = ids[at - 1];
    ids[at] = id;
    this.#idle.set(bytes, ids);
    this.#leased -= bytes;
    this.#idleBytes += bytes;
  }

  begin() {
    this.#leased = this.#peak = 0;
  }

  /** What a call needed may lie idle for the next. */
  end() {
    this.#allowance = Math.max(LEAST_ALLOWANCE, 2 * this.#peak);
    this.trim();
  }

  /** The sizes that came first go first. */
  trim(allowance = this.#allowance) {
    for (const [bytes, ids] of this.#idle) {
      if (this.#idleBytes <= allowance) return;
      for (const id of ids) this.queue.add("destroy", id);
      this.#idleBytes -= bytes * ids.length;
      this.#idle.delete(bytes);
      this.queue.load = 1; // Their memory comes back only with a submit.
    }
  }
}
