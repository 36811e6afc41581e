// Arrows over a field: how they are spaced, and arrows.wgsl on the CPU.

import { finiteRange, saturate } from "./colour-scale.js";

/** @import { Plot } from "./on-cpu.js" */
/** @import { Values } from "./types" */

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
 */
export function drawArrows(context, [right, down, speeds], { width, height, pixelRatio }) {
  const { columns, values } = speeds;
  const [rows, [, fastest]] = [values.length / columns, finiteRange(values)];
  const { grid, longest, stroke } = arrowGrid([columns, rows], [width, height], pixelRatio);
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
    Object.assign(context, { strokeStyle: "#0006", lineWidth: stroke + 2 * pixelRatio }).stroke(
      path,
    );
    Object.assign(context, { strokeStyle: "#fff", lineWidth: stroke }).stroke(path);
  }
}
