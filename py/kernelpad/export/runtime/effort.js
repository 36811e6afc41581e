// The work of one thread of a kernel whose loops depend on the launch, by which it is paced.

/** @import { Launch } from "./types" */
/**
 * The values of a for's lower, upper and step, or of what a while compares; a turn's own ops; and
 * the loops inside. NaN stands for what only the device knows.
 * @typedef {[isCounted: boolean, bounds: number[], ops: number, inner: Loop[]]} Loop
 */

/** `loopsOf` describes the first thread, or the last. @type {(own: number, loopsOf: (launch: Launch, isLast: number) => Loop[]) => (launch: Launch) => [number, boolean]} */
export const effort = (own, loopsOf) => (it) => {
  let isGuessed = false;
  /** @type {(loops: Loop[]) => number} */
  const opsIn = (loops) =>
    loops.reduce((total, [isCounted, bounds, ops, inner]) => {
      const [lower, upper, step] = bounds;
      let trips = Math.max(0, Math.ceil((upper - lower) / step));
      if (!isCounted || !bounds.every(Number.isFinite) || upper < 0 || step < 1) {
        isGuessed = true;
        trips = Math.min(Math.max(256, ...bounds.filter(Number.isFinite).map(Math.abs)), 1 << 24);
      }
      return Math.min(2 ** 64, total + trips * (ops + opsIn(inner)));
    }, 0);
  return [own + Math.max(opsIn(loopsOf(it, 0)), opsIn(loopsOf(it, 1))), isGuessed];
};
