// Writes the `Plot` that the plots' shaders take, and reads the `Survey` that they give.

import { rgb } from "./css-colour.js";
import { FIRST_FRAME, NUMBER_BITS } from "./points.js";
import { colourMapOf, specialsIn } from "./style.js";

/** @import { Drawn, Placed, Placement, Plane, Range, Size, View } from "./types" */

export const MOST_STOPS = 10;
export const OWN_VECTORS = 6;
const PLOT_BYTES = 112 + 16 * (MOST_STOPS + OWN_VECTORS);
/** The longer `Survey`, that of points.wgsl. */
export const SURVEY_BYTES = 48;
/** As slice.wgsl numbers them. */
const PACKINGS = [null, "i8", "ui8", "i16", "ui16", "f16", "bf16"];
const SPANS = ["", "bars", "diverging"];

/**
 * A slice as the shaders' `Plot` has it: x before y.
 * @typedef {Pick<Placed, "buffer" | "element" | "packed" | "offset"> & {
 *   size: number[], strides: number[], channelStride: number }} Span
 */

/** @param {string} css */
export const opaque = (css) => [...rgb(css), 1];

/**
 * @param {Placed} placed
 * @param {Plane & Partial<View>} plane
 * @returns {Span}
 */
export function spanIn(
  { shape, strides, offset, ...held },
  { axes, index, channel = -1, isBytes },
) {
  const hidden = [...shape.keys()].filter((axis) => !axes.includes(axis) && axis !== channel);
  /** @param {number} axis */
  const isOutside = (axis) => shape[axis] > 0 && !(index[axis] >= 0 && index[axis] < shape[axis]);
  if (axes.some((axis) => !(axis in shape)) || hidden.some(isOutside)) {
    throw new Error(`The plot's slice lies outside the ${shape.join("×")} array.`);
  }
  // An axis that is not there is one element long.
  const [x, y] = axes.toReversed();
  return {
    ...held,
    packed: isBytes && held.packed ? "ui8" : held.packed,
    size: [shape[x] ?? 1, shape[y] ?? 1],
    strides: [strides[x] ?? 0, strides[y] ?? 0],
    channelStride: strides[channel] ?? 0,
    offset: hidden.reduce((sum, axis) => sum + index[axis] * strides[axis], offset),
  };
}

/**
 * @param {Span} span
 * @param {number[]} cells
 * @param {Size} canvas
 * @param {View} view
 * @param {number[][]} own
 */
export function plotBytes(span, cells, canvas, view, own) {
  const { size, strides, offset, channelStride, element, packed } = span;
  const [bytes, map] = [new ArrayBuffer(PLOT_BYTES), colourMapOf(view)];
  const [integers, floats] = [new Int32Array(bytes), new Float32Array(bytes)];
  const { anchor, ends } = measured(view.range === "auto" ? [0, 0] : view.range, element);
  integers.set([...size, ...strides, offset, +(element === "i32"), +(view.range === "auto")]);
  floats.set([view.pixelRatio ?? 1, ...ends, canvas.width, canvas.height], 7);
  floats.set([view.theme.line, view.theme.background].flatMap(opaque), 12);
  integers.set([...cells, anchor, PACKINGS.indexOf(packed)], 20);
  const spans = Math.max(SPANS.indexOf(view.kind), 0);
  integers.set([view.channels ?? 1, channelStride, spans, map.length], 24);
  floats.set(map.flatMap(opaque), 28);
  for (const [at, vector] of own.entries()) floats.set(vector, 28 + 4 * (MOST_STOPS + at));
  return bytes;
}

/**
 * @param {Uint32Array} survey
 * @param {Span} span
 * @param {View} view
 * @returns {Drawn}
 */
export function drawnFrom(survey, { element, size }, { kind, frame = FIRST_FRAME, channels }) {
  /** @type {(at: number) => Range} */
  const endsAt = (at) =>
    survey[at] || survey[at + 1]
      ? [fromKey(~survey[at], element), fromKey(survey[at + 1], element)]
      : [0, 0];
  const drawn = { range: endsAt(0), origin: 0, specials: specialsIn(survey[2]) };
  if (kind !== "points") return drawn;
  const points = {
    frame,
    extents: [6, 8, 10].slice(0, channels).map(endsAt),
    reach: new Float32Array(survey.buffer)[5],
    count: size[0],
    outside: survey[3],
    nearest: survey[4] ? ~survey[4] & (2 ** NUMBER_BITS - 1) : null,
  };
  return { ...drawn, points };
}

/**
 * A range as `measure` in scale.wgsl would give it, though its ends need not be of the type.
 * @param {Range} range
 * @param {Placement["element"]} element
 */
function measured(range, element) {
  if (element === "i32") {
    const from = Math.min(Math.max(Math.floor(range[0]), -(2 ** 31)), 2 ** 31 - 1);
    return { anchor: from + 2 ** 31, ends: range.map((end) => end - from) };
  }
  const [bias, mantissaBits] = [127, 23];
  const anchor = Math.max(Math.floor(Math.log2(Math.max(...range.map(Math.abs)))) + bias, 1);
  return { anchor, ends: range.map((end) => end * 2 ** (bias + mantissaBits - anchor)) };
}

/**
 * As `from_key` in slice.wgsl.
 * @param {number} key
 * @param {Placement["element"]} element
 */
function fromKey(key, element) {
  const flipped = key ^ 0x80000000;
  if (element === "i32") return flipped;
  return new Float32Array(Int32Array.of(flipped < 0 ? ~key : flipped).buffer)[0];
}
