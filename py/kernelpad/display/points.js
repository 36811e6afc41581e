// Points: the frame that they are drawn in, how they look, and points.wgsl on the CPU.

import { finiteRange, paletteOf, saturate, shadeOf } from "./colour-scale.js";
import { GLOW_MAP } from "./style.js";

/** @import { Plot } from "./on-cpu.js" */
/** @import { DrawnPoints, Frame, Moment, Size, Turn, Values, View } from "./types" */

/** @type {Frame} For the picture that finds out where the points are. */
export const FIRST_FRAME = { centre: [0, 0, 0], half: [1, 1, 1] };
/** In CSS pixels: how near the pointer has to come to a point. */
export const PROBE_REACH = 24;
/** A point's number shares a word with its distance from the pointer. */
export const NUMBER_BITS = 26;

const ROOM_TO_SPARE = 1.1;
/** In a plane x and y have one scale, unless one spreads this many times as far. */
const MOST_UNEVEN = 8;

/**
 * What a place is multiplied by to give its way to the right of the middle, and down from it.
 * @param {Turn} [turn] Without one, the view is from straight above.
 * @param {Size} size The frame fits its shorter side.
 */
export function rowsOf(turn = [0, 90], { width, height } = { width: 1, height: 1 }) {
  const [around, above] = turn.map((degrees) => (degrees * Math.PI) / 180);
  const [cos, sin, rise] = [Math.cos(around), Math.sin(around), Math.sin(above)];
  return [
    [cos, sin, 0].map((by) => by * Math.min(height / width, 1)),
    [sin * rise, -cos * rise, -Math.cos(above)].map((by) => by * Math.min(width / height, 1)),
  ];
}

/**
 * Where a point is, in shares of the picture's width and height.
 * @param {number[]} point
 * @param {Frame} frame
 * @param {Turn | undefined} turn
 * @param {Size} size
 */
export function placeIn(point, { centre, half }, turn, size) {
  const place = point.map((value, axis) => (value - centre[axis]) / half[axis]);
  return rowsOf(turn, size).map(
    (row) => place.reduce((sum, by, axis) => sum + by * row[axis], 1) / 2,
  );
}

/**
 * A point's radius, the level of a lone one, and how many on one pixel reach the brightest.
 * @param {number} count
 * @param {Size} size
 * @param {number} pixelRatio
 */
export function lookOf(count, { width, height }, pixelRatio) {
  const area = Math.min(width, height) ** 2;
  const fair = 0.17 * Math.sqrt(area / count);
  const radius = Math.min(Math.max(fair, 0.4 + 0.2 * pixelRatio), 3 * pixelRatio);
  const mean = (count * Math.PI * radius ** 2) / area;
  const lone = 0.62 - 0.36 * saturate(Math.log10(count / 1000) / 2.5);
  return { radius, lone, crowd: 12 + 70 * mean + 40 * saturate(8 * mean) };
}

/**
 * The frame that just holds the points. In space that is a ball, so that turning loses none.
 * @param {DrawnPoints} points
 * @returns {Frame}
 */
function frameAround({ extents, frame, reach }) {
  const centre = extents.map(([low, high]) => low / 2 + high / 2);
  const spreads = extents.map(([low, high]) => high / 2 - low / 2);
  let most = Math.max(...spreads);
  if (extents.length === 3) {
    const off = Math.hypot(...centre.map((at, axis) => at - frame.centre[axis]));
    most = Math.max(Math.min(Math.hypot(...spreads), reach * frame.half[0] + off), most);
  }
  const isEven = extents.length === 3 || spreads.some((each) => each === 0);
  const own = !isEven && most > MOST_UNEVEN * Math.min(...spreads);
  const lone = Math.max(...centre.map(Math.abs)) || 1;
  return { centre, half: spreads.map((spread) => ((own ? spread : most) || lone) * ROOM_TO_SPARE) };
}

/**
 * The frame for the next picture. Once a run is under way it stays, so that motion is the points'
 * own. If many leave it, or all huddle, Play lets it drift after them.
 * @param {DrawnPoints} points
 * @param {Moment} moment
 * @returns {Frame}
 */
export function nextFrame(points, moment) {
  const [{ frame, outside, count }, snug] = [points, frameAround(points)];
  const lost = outside / count;
  const filled = Math.max(...snug.half.map((half, axis) => half / frame.half[axis]));
  if (moment === "start") {
    /** @type {(side: keyof Frame) => boolean} */
    const fits = (side) =>
      snug[side].every((each, axis) => Math.abs(each - frame[side][axis]) < snug.half[axis] / 500);
    return frame !== FIRST_FRAME && fits("centre") && fits("half") ? frame : snug;
  }
  if (moment === "still") return lost > 0.3 || filled < 0.1 ? snug : frame;
  if (lost > 0.9 || filled < 0.01) return snug;
  const growth = 0.02 * saturate(5 * (lost - 0.05)) || -0.01 * saturate(5 * (0.3 - filled));
  if (growth === 0) return frame;
  const centre = snug.centre.map((wanted, axis) => {
    const step = Math.abs(growth * frame.half[axis]) / 2;
    return frame.centre[axis] + Math.min(Math.max(wanted - frame.centre[axis], -step), step);
  });
  return { centre, half: frame.half.map((half) => half * (1 + growth)) };
}

/**
 * @param {Plot} plot
 * @param {Values[]} planes One for each coordinate.
 * @param {View} view
 * @returns {DrawnPoints}
 */
export function drawPoints(plot, planes, { frame = FIRST_FRAME, turn, probe = [-1e3, -1e3] }) {
  const { pixels, width, height, pixelRatio } = plot;
  const count = planes[0].values.length;
  const { radius, lone, crowd } = lookOf(count, plot, pixelRatio);
  const [[right, down], edge] = [rowsOf(turn, plot), radius + 0.5];
  const [xs, ys, zs] = planes.map(({ values }, axis) =>
    values.map((value) => (value - frame.centre[axis]) / frame.half[axis]),
  );
  /** @param {number} at */
  const isPlaced = (at) => Number.isFinite(xs[at] + ys[at] + (zs?.[at] ?? 0));
  const cover = new Float32Array(pixels.length);
  /** @type {DrawnPoints} */
  const found = { frame, extents: [], reach: 0, count, outside: 0, nearest: null };
  let least = (PROBE_REACH * pixelRatio) ** 2;
  for (let at = 0; at < count; at++) {
    const z = zs?.[at] ?? 0;
    if (!isPlaced(at)) continue;
    found.reach = Math.max(found.reach, Math.sqrt(xs[at] ** 2 + ys[at] ** 2 + z ** 2));
    const x = ((xs[at] * right[0] + ys[at] * right[1] + 1) / 2) * width;
    const y = ((xs[at] * down[0] + ys[at] * down[1] + z * down[2] + 1) / 2) * height;
    if (x < 0 || x > width || y < 0 || y > height) {
      found.outside++;
      continue;
    }
    const gap = (x - probe[0] * width) ** 2 + (y - probe[1] * height) ** 2;
    if (gap < least) [least, found.nearest] = [gap, at];
    const [last, bottom] = [Math.min(x + radius, width - 1), Math.min(y + radius, height - 1)];
    for (let row = Math.max(Math.floor(y - radius), 0); row <= bottom; row++) {
      for (let column = Math.max(Math.floor(x - radius), 0); column <= last; column++) {
        const away = Math.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2);
        cover[row * width + column] += saturate(edge - away);
      }
    }
  }
  const palette = paletteOf(GLOW_MAP);
  cover.forEach((points, at) => {
    const crowded = Math.log(Math.max(points, 1)) / Math.log(crowd);
    pixels[at] = shadeOf(lone * Math.min(points, 1) + (1 - lone) * crowded, palette);
  });
  const extents = planes.map(({ values }) => finiteRange(values.filter((_, at) => isPlaced(at))));
  return { ...found, extents };
}
