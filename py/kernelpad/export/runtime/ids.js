/** @import { Value } from "./types" */

/** A map whose keys are lists of numbers and bigints. To join one into a string takes far longer. */
export class IdsByList {
  /** @type {number[]} */
  ids = [];
  /** By hash. @type {Map<number, [key: Value[], id: number][]>} */
  #buckets = new Map();

  /** @param {Value[]} key */
  get(key) {
    for (const entry of this.#buckets.get(hashOf(key)) ?? []) {
      const other = entry[0];
      let at = 0;
      while (at < key.length && Object.is(key[at], other[at])) at++;
      if (at === key.length && at === other.length) return entry[1];
    }
  }

  /** @type {(key: Value[], id: number) => void} */
  set(key, id) {
    const hash = hashOf(key);
    this.#buckets.set(hash, [...(this.#buckets.get(hash) ?? []), [key, id]]);
    this.ids.push(id);
  }
}

const hashed = new Float64Array(1);
const hashedWords = new Int32Array(hashed.buffer);

/** @param {Value[]} key */
function hashOf(key) {
  let hash = 0;
  for (const value of key) {
    hashed[0] = Number(value);
    hash = Math.imul(hash ^ hashedWords[0] ^ hashedWords[1], 0x9e3779b1);
    hash ^= hash >> 15;
  }
  return hash >> 2;
}
