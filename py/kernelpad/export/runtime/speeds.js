// Learns how long the device takes over each kernel, so that no submit wakes a GPU's watchdog.

/** @import { Speed } from "./types" */
/** The ops of each kernel in a batch. @typedef {Map<Speed, number>} Work */

export const BATCH_SECONDS = 0.05;
/** A launch that takes longer runs in slices, and nothing queues behind it. */
export const LONG_SECONDS = 0.2;

export const now = () => performance.now() / 1000;

/** @param {Iterable<[Speed, number]>} work */
export const secondsOf = (work) =>
  [...work].reduce((total, [speed, ops]) => total + speed.seconds * ops, 0);

export class Speeds {
  /** @type {Map<number, Speed>} */
  #known = new Map();
  /** Each batch with the time that it was sent. @type {[number, Work][]} */
  running = [];

  /** @param {boolean} isSoftware */
  constructor(isSoftware) {
    this.assumed = isSoftware ? 1 / 2e9 : 1 / 2e11;
  }

  /** A kernel's ops are guessed if they depend on data. @type {(kernel: number, isGuessed: boolean) => Speed} */
  of(kernel, isGuessed) {
    const key = 2 * kernel + Number(isGuessed);
    let speed = this.#known.get(key);
    if (!speed) {
      const slowest = isGuessed ? Infinity : 16 * this.assumed;
      speed = { seconds: this.assumed, slowest, isGuessed, isMeasured: false };
      this.#known.set(key, speed);
    }
    return speed;
  }

  /**
   * A wait that began at `since` has left so many batches unfinished. The others took no longer
   * than the time since they were sent, and about as long as the wait at least.
   * @type {(unfinished: number, since: number) => void}
   */
  heard(unfinished, since) {
    const done = this.running.splice(0, this.running.length - unfinished);
    /** @type {Work} */
    const work = new Map();
    for (const [speed, ops] of done.flatMap(([, batch]) => [...batch])) {
      work.set(speed, (work.get(speed) ?? 0) + ops);
    }
    const expected = secondsOf(work);
    for (const [speed, ops] of work) {
      const [most, least] = [Math.max(now() - done[0][0], 0.001), now() - since - 0.01];
      const share = Math.max(1 / 16, (speed.seconds * ops) / expected);
      speed.isMeasured = true;
      speed.seconds =
        least > expected
          ? Math.min(speed.slowest, (speed.seconds * least) / expected)
          : Math.min(speed.seconds, (most * share) / ops);
    }
  }
}
