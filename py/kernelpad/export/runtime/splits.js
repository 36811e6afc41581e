// Cuts a grid into dispatches, if it is too large for one, or would keep the device for too long.

/** @import { Launch, Machine } from "./types" */

import { costOf, dispatch, pipelineOf } from "./launch.js";
import { product } from "./layout.js";
import { BATCH_SECONDS, LONG_SECONDS, now } from "./speeds.js";

const MOST_SPILL_BYTES = 64 << 20;

/** That one block needs in the runtime's own buffers. @param {Launch} launch */
export function spilledBytes({ shader: { scratch }, block }) {
  return scratch
    ? scratch.blockBytes + scratch.threadBytes * (scratch.threads || product(block))
    : 0;
}

/** How many blocks one dispatch may hold. @param {Launch} it */
export function blocksAtOnce(it) {
  const [{ scratch }, blocks] = [it.shader, product(it.grid)];
  if (scratch?.isSolitary && blocks <= 1024) return 1;
  const each = spilledBytes(it) + 4 * (scratch?.heads ?? 0);
  return Math.min(blocks, Math.max(1, Math.floor(MOST_SPILL_BYTES / each)));
}

/** The first block and the shape of a dispatch that goes on after so many blocks, x fastest. @type {(grid: number[], done: number, wanted: number, most: number) => number[][]} */
function nextBox(grid, done, wanted, most) {
  const [base, counts] = [[...grid], [...grid]];
  for (const [axis, size] of grid.entries()) {
    base[axis] = done % size;
    counts[axis] = Math.min(Math.max(1, wanted), size - base[axis], most);
    done = Math.floor(done / size);
    wanted = counts[axis] === size ? Math.floor(wanted / size) : 1;
  }
  return [base, counts];
}

/** A long launch runs in slices, and the time of each sizes the next. @type {(machine: Machine, launch: Launch) => Promise<void>} */
export async function dispatchInParts(machine, it) {
  const [{ queue, limits }, blocks, atOnce] = [machine, product(it.grid), blocksAtOnce(it)];
  const [speed, ops] = costOf(machine, it);
  const [seconds, isUnknown] = [speed.seconds * ops, speed.isGuessed && !speed.isMeasured];
  const fewest = Math.ceil((machine.isLarge ? 1 << 15 : 1 << 11) / product(it.block));
  const isLong = blocks > fewest && (isUnknown || seconds > LONG_SECONDS);
  // The data may make later blocks the slow ones, so quick slices do not license a huge one.
  const share = speed.isGuessed ? Math.max(1 / 16, isUnknown ? 0 : LONG_SECONDS / seconds) : 1;
  /** @param {number} count */
  const slice = (count) => Math.max(fewest, Math.ceil(Math.min(count, blocks * share)));
  let [wanted, aim, total] = [blocks, BATCH_SECONDS, 0];
  if (isLong) {
    wanted = slice(isUnknown ? 0 : (blocks * aim) / seconds);
    pipelineOf(machine, it);
    await queue.wait();
  }
  for (let done = 0; done < blocks; ) {
    const most = limits.maxComputeWorkgroupsPerDimension;
    const [base, counts] = nextBox(it.grid, done, Math.min(wanted, atOnce), most);
    const [count, started] = [product(counts), now()];
    dispatch(machine, it, base, counts, speed, (ops * count) / blocks);
    done += count;
    if (isLong) {
      await queue.wait();
      const took = Math.max(now() - started, 0.001);
      // Where even the narrowest slice is slow, a wider one may take no longer.
      if (count <= fewest) aim = Math.max(BATCH_SECONDS, took + Math.min(took, LONG_SECONDS));
      if (2 * count > wanted) wanted = slice(wanted * Math.min(4, aim / took));
      total += took;
      machine.signal.throwIfAborted();
    } else if (queue.isFull) await queue.flush();
  }
  if (isLong && speed.isGuessed) speed.seconds = total / ops;
}
