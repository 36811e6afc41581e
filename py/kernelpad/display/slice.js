// The part of an array that a picture or a table shows.

import { axisCount, channelAxes, usualPicture } from "./kinds.js";
import { dimensions } from "./numbers.js";

/** @import { ArrayInfo, Box, Plane, PlotKind, Slice, Turn, Wishes } from "./types" */

/** @type {Turn} */
const USUAL_TURN = [30, 35];

/**
 * @param {number[]} shape
 * @param {PlotKind} kind
 * @param {Wishes["channel"]} wish
 */
function channelOf(shape, kind, wish) {
  const axes = channelAxes(shape, kind);
  return wish === false && kind === "image" ? undefined : (axes.find((a) => a === wish) ?? axes[0]);
}

/**
 * The wishes, made to fit the array.
 * @param {ArrayInfo} array
 * @param {PlotKind} kind
 * @param {Wishes} wishes
 * @returns {Slice}
 */
export function sliceAs(array, kind, wishes) {
  const { shape, view } = array;
  const channel = channelOf(shape, kind, wishes.channel);
  const shown = Math.min(axisCount(kind), shape.length);
  // A heat map of an image is of one colour, and a line of points is of one coordinate.
  const likely = usualPicture(shape);
  const isAlike = kind !== "table" && axisCount(likely) === shown;
  const skipped =
    channel ?? (isAlike && kind !== likely ? channelAxes(shape, likely)[0] : undefined);
  const free = [...shape.keys()].filter((axis) => axis !== skipped);
  const wished = [...new Set(wishes.axes)].filter((a) => a < shape.length && a !== channel);
  const axes = wished.length === shown ? wished : free.slice(free.length - shown);
  const index = shape.map((size, axis) => {
    const usual = channel === undefined && kind !== "image" && axis !== skipped ? size >> 1 : 0;
    return axis === channel ? 0 : Math.max(Math.min(wishes.index?.[axis] ?? usual, size - 1), 0);
  });
  const length = channel === undefined ? 1 : shape[channel];
  const channels = kind === "points" ? Math.min(length, 3) : length;
  const range = wishes.range ?? (view?.kind === kind ? view.range : undefined) ?? "auto";
  const turn = kind === "points" && channels === 3 ? (wishes.turn ?? USUAL_TURN) : undefined;
  return { array, kind, axes, index, range, channel, channels, turn };
}

/**
 * One channel of it, or one component.
 * @param {Slice} slice
 * @returns {Plane}
 */
export function planeOfSlice({ array, partner, axes, index, channel }, at = 0) {
  if (channel !== undefined) return { array: array.id, axes, index: index.with(channel, at) };
  return { array: (at > 0 && partner ? partner : array).id, axes, index };
}

/** @param {Slice} slice */
export const isBytes = ({ kind, array }) => kind === "image" && /^u?i8$/.test(array.element);

/**
 * A result is the program's word, unless it is the next call's argument.
 * @param {Slice} slice
 */
export const takesPaint = ({ kind, array }) =>
  !["points", "arrows", "table"].includes(kind) &&
  (array.id.startsWith("arg") || array.isFedBack === true);

/**
 * The array's full index for `cell`, which has an index for each shown axis.
 * @param {Slice} slice
 * @param {number[]} cell
 */
export function indexAt({ axes, index }, cell) {
  return index.map((fixed, axis) => cell[axes.indexOf(axis)] ?? fixed);
}

/**
 * @param {Slice} shown
 * @param {number[]} cell
 * @param {number[]} sizes
 * @returns {Box}
 */
export function boxAt(shown, cell, sizes) {
  return {
    start: indexAt(shown, cell),
    size: shown.index.map((_, axis) => sizes[shown.axes.indexOf(axis)] ?? 1),
  };
}

/** @param {Slice} slice */
export const sizesOf = ({ array, axes }) => axes.map((axis) => array.shape[axis]);

/**
 * How a list of arrays names one.
 * @param {ArrayInfo} arrayInfo
 */
export const labelOf = ({ name, shape, element }) =>
  `${name} · ${[dimensions(shape), element].join(" ").trim()}`;

/** @param {Slice} slice */
export function nameOf({ array, partner, under }) {
  const names = partner ? `${array.name} and ${partner.name}` : array.name;
  return under ? `${names} over ${under.array.name}` : names;
}

/** @param {ArrayInfo} arrayInfo */
export const fileNameOf = ({ id, name }) => name.replace(/[^\w.-]/g, "") || id;

/**
 * A slice for each channel, so that paint covers them all.
 * @param {Slice} slice
 */
export const channelSlices = (slice) =>
  Array.from({ length: slice.channels }, (_, at) => ({
    ...slice,
    index: planeOfSlice(slice, at).index,
  }));
