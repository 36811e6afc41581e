// The values under a figure's marker, in words.

import { placeIn } from "./points.js";
import { boxAt, isBytes, sizesOf } from "./slice.js";

/** @import { Box, Drawn, Size, Slice } from "./types" */

/** @typedef {(request: { array: string, box: Box }) => Promise<string[]>} Read In row-major order. */

/**
 * An element, or all its channels.
 * @param {Slice} slice
 * @param {number[]} cell
 * @param {Read} read
 */
async function elementText(slice, cell, read) {
  const { array, channel } = slice;
  const box = boxAt(slice, cell, []);
  /** @type {(string | number)[]} */
  const index = [...box.start];
  if (channel !== undefined) [index[channel], box.size[channel]] = [":", array.shape[channel]];
  const texts = await read({ array: array.id, box });
  const values = isBytes(slice) ? texts.map((text) => String(Number(text) & 255)) : texts;
  const value = values.length > 1 ? `(${values.join(", ")})` : values[0];
  return { values, text: `${array.name}[${index.join(", ")}] = ${value}` };
}

/**
 * Of points, it also gives where the one that it names is.
 * @param {Slice} slice
 * @param {number[]} cell
 * @param {{ drawn: Drawn | null, size: Size }} figure
 * @param {Read} read
 * @returns {Promise<{ text: string, place?: number[] }>}
 */
export async function readoutOf(slice, cell, { drawn, size }, read) {
  if (slice.kind === "points") {
    if (typeof drawn?.points?.nearest !== "number") return { text: "" };
    const { text, values } = await elementText(slice, [drawn.points.nearest], read);
    const point = values.slice(0, slice.channels).map(Number);
    return { text, place: placeIn(point, drawn.points.frame, slice.turn, size) };
  }
  const { partner, under } = slice;
  const parts = [await elementText(slice, cell, read)];
  if (partner) parts.push(await elementText({ ...slice, array: partner }, cell, read));
  if (under) {
    const [own, beneath] = [slice, under].map(sizesOf);
    const there = cell.map((at, axis) => Math.floor(((at + 0.5) * beneath[axis]) / own[axis]));
    parts.push(await elementText(under, there, read));
  }
  return { text: parts.map(({ text }) => text).join(", ") };
}
