// Draws what the plots' shaders cannot: 8-byte elements, and anything where there is no GPU.

import { drawArrows, magnitudesOf } from "./arrows.js";
import {
  finiteRange,
  levelOf,
  mix,
  paletteOf,
  pixelOf,
  saturate,
  shadeOf,
  specialOf,
  stripes,
} from "./colour-scale.js";
import { contextOf, rgb } from "./css-colour.js";
import { drawImage } from "./image.js";
import { drawPoints } from "./points.js";
import { BAR_GAP, colourMapOf, LINE_MARGIN, LINE_WIDTH, MARK_WIDTH, specialsIn } from "./style.js";

/** @import { Drawn, Range, Values, View } from "./types" */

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
 * @param {Uint32Array} palette
 */
function heatmap({ values, range, pixels, width, height, pixelRatio }, columns, palette) {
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
        : shadeOf(levelOf(cells[cell], range), palette);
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
 * Gives the row of pixels that a value lies on.
 * @param {Plot} plot
 */
const heightsIn =
  ({ range, height }) =>
  (/** @type {number} */ value) =>
    height * (1 - LINE_MARGIN - (1 - 2 * LINE_MARGIN) * levelOf(value, range));

/**
 * The heights that the line covers in one column of pixels, so that no spike is lost.
 * @param {Plot} plot
 * @param {number} x
 */
function spanOf(plot, x) {
  const [{ values, width }, heightOf] = [plot, heightsIn(plot)];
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
 * @param {Plot} plot
 * @param {View["theme"]} theme
 */
function bars(plot, theme) {
  const { values, pixels, width, height, pixelRatio } = plot;
  const [background, ink] = [bytesOf(theme.background), bytesOf(theme.line)];
  const [heightOf, count] = [heightsIn(plot), Math.min(values.length, width)];
  const zero = heightOf(0);
  for (let x = 0; x < width; x++) {
    const place = ((x + 0.5) / width) * count;
    const isGap = 2 * BAR_GAP * width >= count && Math.abs((place % 1) - 0.5) > 0.5 - BAR_GAP;
    const [from, to] = [0, 1].map((by) => startOf(Math.floor(place) + by, count, values.length));
    const own = values.subarray(from, isGap ? from : to);
    const special = own.reduce((most, value) => Math.max(most, specialOf(value)), 0);
    const [low, high] = finiteRange(own);
    const [top, bottom] = [Math.min(heightOf(high), zero), Math.max(heightOf(low), zero)];
    for (let y = 0; y < height; y++) {
      const bar = saturate(Math.min(bottom, y + 1) - Math.max(top, y));
      const cover = Math.max(bar, y === Math.floor(zero) ? 0.4 : 0);
      if (special) pixels[y * width + x] = stripes(special, x, y, pixelRatio);
      else if (cover > 0) pixels[y * width + x] = pixelOf(mix(background, ink, cover));
    }
  }
}

/**
 * As survey.wgsl.
 * @param {Values[]} planes
 * @param {View["kind"]} kind
 * @returns {Drawn}
 */
function surveyOf(planes, kind) {
  const ends = planes.flatMap(({ values }) => finiteRange(values));
  const [low, high] = finiteRange(kind === "bars" ? [...ends, 0] : ends);
  const most = Math.max(-low, high);
  let found = 0;
  for (const { values } of planes) for (const value of values) found |= 1 << specialOf(value);
  /** @type {Range} */
  const range = kind === "diverging" ? [-most, most] : [low, high];
  return { range, origin: planes[0].origin, specials: specialsIn(found) };
}

/**
 * @param {Values} plane
 * @param {View} view
 * @returns {Values}
 */
function asShown({ values, columns, origin }, { kind, isBytes }) {
  if (isBytes) return { values: values.map((value) => value & 255), columns, origin };
  if (!origin || kind === "heatmap" || kind === "line") return { values, columns, origin };
  return { values: values.map((value) => value + origin), columns, origin: 0 };
}

/**
 * What is drawn has the range that suits the values, even if the view fixes another.
 * @param {Values[]} channels
 * @param {Values[]} components Of the arrows, if there are any.
 * @param {View} view
 * @returns {{ picture: ImageBitmap, drawn: Drawn }}
 */
export function drawOnCpu(channels, components, view) {
  const { kind, theme } = view;
  const field = components.map((plane) =>
    asShown(plane, { ...view, kind: "arrows", isBytes: false }),
  );
  if (field.length > 0) field.push(magnitudesOf(field));
  const planes = kind === "arrows" ? [field[2]] : channels.map((plane) => asShown(plane, view));
  const [{ values, columns, origin }] = planes;
  const drawn = surveyOf(planes.slice(0, 3), kind);
  /** @type {Range} */
  const range =
    view.range === "auto" ? drawn.range : [view.range[0] - origin, view.range[1] - origin];
  const [width, height] = [view.width, view.height].map((side) =>
    Math.min(Math.max(Math.round(side), 1), LARGEST_SIDE),
  );
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(bytesOf(theme.background)));
  const plot = { values, range, pixels, width, height, pixelRatio: view.pixelRatio ?? 1 };
  if (values.length > 0) {
    if (kind === "line") line(plot, theme);
    else if (kind === "bars") bars(plot, theme);
    else if (kind === "image") drawImage(plot, planes, view.isClear);
    else if (kind === "points") drawn.points = drawPoints(plot, planes, view);
    else heatmap(plot, columns, paletteOf(colourMapOf(view)));
  }
  const canvas = new OffscreenCanvas(width, height);
  contextOf(canvas).putImageData(image, 0, 0);
  if (field.length > 0) drawArrows(contextOf(canvas), field, plot, view);
  return { picture: canvas.transferToImageBitmap(), drawn };
}
