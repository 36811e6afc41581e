// The ways to show an array: which suit a shape, and which it gets unasked.

import { product } from "./numbers.js";

/** @import { ArrayInfo, PlotKind } from "./types" */

/** @type {Record<PlotKind, string>} */
export const KIND_NAMES = {
  heatmap: "Heat map",
  diverging: "Diverging",
  image: "Image",
  points: "Points",
  arrows: "Arrows",
  line: "Line",
  bars: "Bars",
  table: "Table",
};
export const PLOT_KINDS = /** @type {PlotKind[]} */ (Object.keys(KIND_NAMES));

/** Arrays this small read better as numbers. */
const MOST_ELEMENTS_FOR_TABLE = 16;
const MOST_BARS = 64;
/** With a shorter side, an array is more likely a stack of small matrices than a picture. */
const LEAST_SIDE = 8;

/** @type {Partial<Record<PlotKind, number[]>>} How long an axis of channels may be. */
const CHANNEL_COUNTS = { image: [1, 3, 4], points: [2, 3, 4], arrows: [2] };

/**
 * How many axes lie along the picture.
 * @param {PlotKind} kind
 */
export const axisCount = (kind) => (["line", "bars", "points"].includes(kind) ? 1 : 2);

/**
 * The axes that could hold colours, coordinates or components: the last, or else the one before
 * those on show.
 * @param {number[]} shape
 * @param {PlotKind} kind
 */
export function channelAxes(shape, kind) {
  const [last, shown] = [shape.length - 1, axisCount(kind)];
  const axes = last < shown ? [] : [last, last - shown];
  return axes.filter((axis) => CHANNEL_COUNTS[kind]?.includes(shape[axis]));
}

/**
 * The arrays that could be the other component of a field.
 * @param {ArrayInfo} array
 * @param {ArrayInfo[]} arrays
 */
export const partnersOf = ({ id, shape }, arrays) =>
  arrays.filter((other) => other.id !== id && `${other.shape}` === `${shape}`);

/**
 * @param {ArrayInfo} array
 * @param {ArrayInfo[]} arrays
 * @returns {PlotKind[]}
 */
export function kindsFor(array, arrays) {
  const { shape } = array;
  return PLOT_KINDS.filter((kind) => {
    if (kind === "table") return true;
    if (product(shape) === 0 || shape.length < axisCount(kind)) return false;
    if (kind !== "points" && kind !== "arrows") return true;
    const hasPartner = kind === "arrows" && partnersOf(array, arrays).length > 0;
    return hasPartner || channelAxes(shape, kind).length > 0;
  });
}

/**
 * The picture that its shape suggests. tools/pictures.py makes the same choice.
 * @param {number[]} shape
 * @returns {PlotKind}
 */
export function usualPicture(shape) {
  if (shape.length < 2) return shape[0] <= MOST_BARS ? "bars" : "line";
  const [depth, rows, columns] = [3, 2, 1].map((back) => shape[shape.length - back] ?? 0);
  if (Math.min(depth, rows) >= LEAST_SIDE && columns <= 4)
    return columns === 2 ? "arrows" : "image";
  if (depth === 3 && Math.min(rows, columns) >= LEAST_SIDE) return "image";
  return rows >= LEAST_SIDE && (columns === 2 || columns === 3) ? "points" : "heatmap";
}

/** @param {ArrayInfo} array */
export const usualKind = ({ shape }) =>
  product(shape) <= MOST_ELEMENTS_FOR_TABLE ? "table" : usualPicture(shape);
