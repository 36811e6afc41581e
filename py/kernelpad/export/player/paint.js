// Paint, with the brush that the playground starts with.

import { cellsAlong, usualRadius } from "../../display/marker.js";
import { boxAt, channelSlices, sizesOf } from "../../display/slice.js";
import { isComplex, placesOf } from "./values.js";

/** @import { Cell } from "../../display/marker.js" */
/** @import { Slice } from "../../display/types" */
/** @import { DeviceArray } from "./types" */

/**
 * Sets the elements near the strokes to one.
 * @param {DeviceArray} held
 * @param {Slice} slice
 * @param {[from: Cell, to: Cell][]} strokes
 */
export async function paint(held, slice, strokes) {
  const [{ data }, radius, sizes] = [await held.read(), usualRadius(slice), sizesOf(slice)];
  const one = isComplex(held.element) ? [1, 0] : [typeof data[0] === "bigint" ? 1n : 1];
  for (const centre of strokes.flatMap(([from, to]) => cellsAlong(from, to, radius))) {
    const start = centre.map((at) => Math.max(at - radius, 0));
    const size = centre.map((at, axis) => Math.min(at + radius + 1, sizes[axis]) - start[axis]);
    const columns = size[size.length - 1];
    /** @type {(place: number, at: number) => void} */
    const dab = (place, at) => {
      const steps = [Math.floor(at / columns), at % columns].slice(-size.length);
      const square = steps.reduce(
        (sum, by, axis) => sum + (start[axis] + by - centre[axis]) ** 2,
        0,
      );
      if (square <= radius ** 2) data.set(one, place * one.length);
    };
    for (const channel of channelSlices(slice))
      placesOf(held.shape, boxAt(channel, start, size), slice.axes).forEach(dab);
  }
  await held.write(data);
}
