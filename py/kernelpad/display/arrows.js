// Arrows over a field: how they are spaced, and arrows.wgsl on the CPU.

import { finiteRange, saturate } from "./colour-scale.js";
import { colourMapOf, DIVERGING_ON_LIGHT } from "./style.js";

/** @import { Plot } from "./on-cpu.js" */
/** @import { Values, View } from "./types" */

/** In CSS pixels. A large picture has this many along its longer side instead. */
const LEAST_PITCH = 19;
const MOST_ARROWS = 32;

/**
 * How many arrows go across and down, and their measures in pixels.
 * @param {number[]} size Of the field, x before y.
 * @param {number[]} pixels
 * @param {number} pixelRatio
 */
export function arrowGrid(size, pixels, pixelRatio) {
  const wanted = Math.max(LEAST_PITCH * pixelRatio, Math.max(...pixels) / MOST_ARROWS);
  const grid = size.map((side, at) => Math.min(side, Math.max(Math.round(pixels[at] / wanted), 1)));
  const pitch = Math.min(...pixels.map((side, at) => side / grid[at]));
  const stroke = Math.min(Math.max(pitch / 18, 1.1 * pixelRatio), 2.5 * pixelRatio);
  return { grid, stroke, longest: Math.max(pitch - stroke - 2 * pixelRatio, 1) };
}

/**
 * The greys of an arrow and of its edge, from 0 to 1.
 * @param {View} view
 */
export const inksOf = (view) => (colourMapOf(view) === DIVERGING_ON_LIGHT ? [0.1, 1] : [1, 0]);

/**
 * @param {Values[]} components
 * @returns {Values}
 */
export function magnitudesOf([right, down]) {
  return { ...right, values: right.values.map((each, at) => Math.hypot(each, down.values[at])) };
}

/**
 * @param {OffscreenCanvasRenderingContext2D} context
 * @param {Values[]} field The two components, and the magnitudes.
 * @param {Plot} plot
 * @param {View} view
 */
export function drawArrows(context, [right, down, speeds], { width, height, pixelRatio }, view) {
  const { columns, values } = speeds;
  const [rows, [, fastest]] = [values.length / columns, finiteRange(values)];
  const { grid, longest, stroke } = arrowGrid([columns, rows], [width, height], pixelRatio);
  const [ink, edge] = inksOf(view).map((grey) => `${100 * grey}% `.repeat(3));
  context.lineCap = context.lineJoin = "round";
  for (let cell = 0; cell < grid[0] * grid[1]; cell++) {
    const [x, y] = [
      ((cell % grid[0]) + 0.5) / grid[0],
      (Math.floor(cell / grid[0]) + 0.5) / grid[1],
    ];
    const at = Math.floor(y * rows) * columns + Math.floor(x * columns);
    if (!Number.isFinite(values[at]) || values[at] === 0) continue;
    const share = Math.sqrt(values[at] / fastest);
    const [cos, sin] = [right, down].map((component) => component.values[at] / values[at]);
    const tip = (longest * share) / 2;
    const [back, side] = [0.35 * tip, 0.38 * tip];
    const path = new Path2D(`M${-tip} 0H${tip}M${back} ${side}L${tip} 0L${back} ${-side}`);
    context.setTransform(cos, sin, -sin, cos, x * width, y * height);
    context.globalAlpha = saturate(4 * share);
    Object.assign(context, {
      strokeStyle: `rgb(${edge}/ 0.4)`,
      lineWidth: stroke + 2 * pixelRatio,
    }).stroke(path);
    Object.assign(context, { strokeStyle: `rgb(${ink})`, lineWidth: stroke }).stroke(path);
  }
}
