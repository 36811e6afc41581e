// Which array is on show, how, and which slice of it: the view's wishes, made to fit the arrays.

import { dimensions, product } from "./numbers.js";

/** @import { ArrayInfo, Box, PlotKind, Slice, ViewSettings } from "./types" */

/** @type {PlotKind[]} */
export const PLOT_KINDS = ["heatmap", "line", "table"];

/** Arrays this small read better as numbers. */
const MOST_ELEMENTS_FOR_TABLE = 16;

/**
 * @param {ArrayInfo} arrayInfo
 * @returns {PlotKind[]}
 */
export function kindsFor({ shape }) {
  const leastRank = { heatmap: 2, line: 1 };
  return PLOT_KINDS.filter(
    (kind) => kind === "table" || (product(shape) > 0 && shape.length >= leastRank[kind]),
  );
}

/**
 * @param {ArrayInfo} array
 * @param {ViewSettings} wishes
 * @returns {Slice}
 */
function fit(array, wishes) {
  const { shape } = array;
  const kinds = kindsFor(array);
  const usual = product(shape) <= MOST_ELEMENTS_FOR_TABLE ? "table" : kinds[0];
  const kind = wishes.kind && kinds.includes(wishes.kind) ? wishes.kind : usual;

  const shown = Math.min(kind === "line" ? 1 : 2, shape.length);
  const wished = [...new Set(wishes.axes)].filter((axis) => axis < shape.length);
  const axes = wished.length === shown ? wished : [...shape.keys()].slice(shape.length - shown);
  const index = shape.map((size, axis) =>
    Math.max(Math.min(wishes.index?.[axis] ?? size >> 1, size - 1), 0),
  );
  return { array, kind, axes, index };
}

/**
 * @param {ArrayInfo[]} arrays
 * @param {ViewSettings} wishes
 * @returns {Slice | null}
 */
export function sliceOf(arrays, wishes) {
  const array =
    arrays.find(({ id }) => id === wishes.array) ??
    arrays.find(({ id }) => id.startsWith("result")) ??
    arrays[0];
  return array ? fit(array, wishes) : null;
}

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
