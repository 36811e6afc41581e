// Draws what the plots' shaders cannot: 8-byte elements, and anything where there is no GPU.

import {
  finiteRange,
  heatPixel,
  levelOf,
  mix,
  pixelOf,
  specialOf,
  stripes,
} from "./colour-scale.js";
import { contextOf, rgb } from "./css-colour.js";
import { LINE_MARGIN, LINE_WIDTH, MARK_WIDTH, specialsIn } from "./style.js";

/** @import { Drawn, Range, View } from "./types" */

const LARGEST_SIDE = 8192;

/**
 * @typedef {object} Plot
 * @property {Float64Array} values
 * @property {Range} range
 * @property {Uint32Array} pixels
 * @property {number} width
 * @property {number} height
 * @property {number} pixelRatio
 */

/** @param {string} css */
const bytesOf = (css) => rgb(css).map((channel) => channel * 255);

/**
 * The first of `count` elements that falls to `cell` of `cells`.
 * @param {number} cell
 * @param {number} cells
 * @param {number} count
 */
const startOf = (cell, cells, count) => Math.floor((cell * count) / cells);

/**
 * As cells.wgsl: the value that stands for a box of elements.
 * @param {Float64Array} values
 * @param {number} columns
 * @param {number[]} box
 */
function valueOfBox(values, columns, box) {
  const [left, right, top, bottom] = box;
  const middleRow = ((top + bottom) >> 1) * columns;
  let [low, high, mean, special] = [Infinity, -Infinity, 0, 0];
  const share = 1 / ((right - left) * (bottom - top) + 2);
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const value = values[y * columns + x];
      if (specialOf(value) > specialOf(special)) special = value;
      if (value < low) low = value;
      if (value > high) high = value;
      mean += value * share;
    }
  }
  if (special !== 0) return special;
  const middle = values[middleRow + ((left + right) >> 1)];
  for (const x of [Math.max(left - 1, 0), Math.min(right, columns - 1)])
    mean += share * (Number.isFinite(values[middleRow + x]) ? values[middleRow + x] : middle);
  if (high - mean > 2 * (mean - low)) return high;
  return mean - low > 2 * (high - mean) ? low : middle;
}

/**
 * @param {Plot} plot
 * @param {number} columns
 */
function heatmap({ values, range, pixels, width, height, pixelRatio }, columns) {
  const rows = values.length / columns;
  const [across, down] = [Math.min(columns, width), Math.min(rows, height)];
  const cells = Float64Array.from({ length: across * down }, (_, cell) => {
    const [x, y] = [cell % across, Math.floor(cell / across)];
    const sides = [startOf(x, across, columns), startOf(x + 1, across, columns)];
    return valueOfBox(values, columns, [
      ...sides,
      startOf(y, down, rows),
      startOf(y + 1, down, rows),
    ]);
  });
  const marks = widened(Uint8Array.from(cells, specialOf), across, [
    reachOf(width / across, pixelRatio),
    reachOf(height / down, pixelRatio),
  ]);
  for (let y = 0; y < height; y++) {
    const row = startOf(y + 0.5, height, down) * across;
    for (let x = 0; x < width; x++) {
      const cell = row + startOf(x + 0.5, width, across);
      pixels[y * width + x] = marks[cell]
        ? stripes(marks[cell], x, y, pixelRatio)
        : heatPixel(cells[cell], range);
    }
  }
}

/**
 * Over how many cells of this size a mark spreads, to either side.
 * @param {number} cellPixels
 * @param {number} pixelRatio
 */
const reachOf = (cellPixels, pixelRatio) =>
  Math.floor(Math.max((MARK_WIDTH * pixelRatio) / cellPixels - 1, 0) / 2 + 0.5);

/**
 * @param {Uint8Array} marks
 * @param {number} across
 * @param {number[]} reaches
 */
function widened(marks, across, [sideways, upwards]) {
  /**
   * @param {Uint8Array} from
   * @param {number} reach
   * @param {number} stride
   * @param {number} size
   */
  const spread = (from, reach, stride, size) =>
    from.map((mark, cell) => {
      const at = Math.floor(cell / stride) % size;
      for (let step = Math.max(-reach, -at); step <= Math.min(reach, size - 1 - at); step++)
        mark = Math.max(mark, from[cell + step * stride]);
      return mark;
    });
  if (!marks.some(Boolean)) return marks;
  return spread(spread(marks, sideways, 1, across), upwards, across, marks.length / across);
}

/**
 * The heights that the line covers in one column of pixels, so that no spike is lost.
 * @param {Plot} plot
 * @param {number} x
 */
function spanOf({ values, range, width, height }, x) {
  /** @param {number} value */
  const heightOf = (value) =>
    height * (1 - LINE_MARGIN - (1 - 2 * LINE_MARGIN) * levelOf(value, range));
  const span = { top: Infinity, bottom: -Infinity, special: 0 };
  /** @param {number} y */
  const extend = (y) => {
    if (y < span.top) span.top = y;
    if (y > span.bottom) span.bottom = y;
  };
  const [from, to] = [x, x + 1].map((edge) => (edge / width) * values.length);
  for (const edge of [from, to]) {
    const at = Math.min(Math.max(edge - 0.5, 0), values.length - 1);
    // Beside a special value the line stays level, so that a lone value shows.
    const ends = [values[Math.floor(at)], values[Math.ceil(at)]].filter(Number.isFinite);
    const [left, right = left] = ends.map(heightOf);
    extend(left + (right - left) * (at % 1));
  }
  for (let index = Math.floor(from); index < Math.min(to, values.length); index++) {
    const special = specialOf(values[index]);
    if (special) span.special = Math.max(span.special, special);
    else if (from <= index + 0.5 && index + 0.5 <= to) extend(heightOf(values[index]));
  }
  return span;
}

/**
 * @param {Plot} plot
 * @param {View["theme"]} theme
 */
function line(plot, theme) {
  const { pixels, width, height, pixelRatio } = plot;
  const [background, ink] = [bytesOf(theme.background), bytesOf(theme.line)];
  const spans = Array.from({ length: width }, (_, x) => spanOf(plot, x));
  const radius = (LINE_WIDTH / 2) * pixelRatio;
  const reach = Math.ceil(radius);
  for (const [x, { special }] of spans.entries()) {
    if (special) {
      for (let y = 0; y < height; y++) pixels[y * width + x] = stripes(special, x, y, pixelRatio);
      continue;
    }
    const first = Math.max(x - reach, 0);
    const near = spans.slice(first, x + reach + 1);
    const top = Math.max(Math.floor(Math.min(...near.map((span) => span.top)) - reach), 0);
    const bottom = Math.min(Math.max(...near.map((span) => span.bottom)) + reach, height);
    for (let y = top; y < bottom; y++) {
      const distances = near.map((span, offset) =>
        Math.hypot(first + offset - x, Math.max(0, span.top - y - 0.5, y + 0.5 - span.bottom)),
      );
      const cover = Math.min(radius + 0.5 - Math.min(...distances), 1);
      if (cover > 0) pixels[y * width + x] = pixelOf(mix(background, ink, cover));
    }
  }
}

/**
 * @param {Float64Array} values The slice, row by row, less `origin`.
 * @param {number} columns
 * @param {number} origin
 * @param {View} view
 * @returns {{ picture: ImageBitmap, drawn: Drawn }}
 */
export function drawOnCpu(values, columns, origin, view) {
  /** @type {Range} */
  const range =
    view.range === "auto" ? finiteRange(values) : [view.range[0] - origin, view.range[1] - origin];
  const [width, height] = [view.width, view.height].map((side) =>
    Math.min(Math.max(Math.round(side), 1), LARGEST_SIDE),
  );
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(bytesOf(view.theme.background)));
  const plot = { values, range, pixels, width, height, pixelRatio: view.pixelRatio ?? 1 };
  if (values.length > 0) {
    if (view.kind === "line") line(plot, view.theme);
    else heatmap(plot, columns);
  }
  const canvas = new OffscreenCanvas(width, height);
  contextOf(canvas).putImageData(image, 0, 0);
  const found = values.reduce((bits, value) => bits | (1 << specialOf(value)), 0);
  const drawn = { range, origin, specials: specialsIn(found) };
  return { picture: canvas.transferToImageBitmap(), drawn };
}
