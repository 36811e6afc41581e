// Which array is on show, how, and which slice of it: the view's wishes, made to fit the session.

import type { ArrayInfo, Box } from "../../protocol";
import { product } from "../format";
import { PLOT_KINDS, type PlotKind, type ViewSettings } from "../state/view";

export interface Slice {
  array: ArrayInfo;
  kind: PlotKind;
  /** `[rows, columns]`; one axis for a line or a 1-D table; none for a 0-D array. */
  axes: number[];
  /** An index for each axis of the array. */
  index: number[];
}

/** Arrays this small read better as numbers. */
const MOST_ELEMENTS_FOR_TABLE = 16;

export function kindsFor({ shape }: ArrayInfo): PlotKind[] {
  const leastRank = { heatmap: 2, line: 1 };
  return PLOT_KINDS.filter(
    (kind) => kind === "table" || (product(shape) > 0 && shape.length >= leastRank[kind]),
  );
}

function fit(array: ArrayInfo, wishes: ViewSettings): Slice {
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

export function sliceOf(arrays: ArrayInfo[], wishes: ViewSettings): Slice | null {
  const array =
    arrays.find(({ id }) => id === wishes.array) ??
    arrays.find(({ id }) => id.startsWith("result")) ??
    arrays[0];
  return array ? fit(array, wishes) : null;
}

/** The array's full index for `cell`, which has an index for each shown axis. */
export function indexAt({ axes, index }: Slice, cell: number[]): number[] {
  return index.map((fixed, axis) => cell[axes.indexOf(axis)] ?? fixed);
}

export function boxAt(shown: Slice, cell: number[], sizes: number[]): Box {
  return {
    start: indexAt(shown, cell),
    size: shown.index.map((_, axis) => sizes[shown.axes.indexOf(axis)] ?? 1),
  };
}

export const sizesOf = ({ array, axes }: Slice): number[] => axes.map((axis) => array.shape[axis]);
