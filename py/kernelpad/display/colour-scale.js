// The plots' colours, worked out on the CPU as the shaders work them out on the GPU.

import { channels } from "./css-colour.js";
import { COLOUR_MAP, SPECIAL_COLOURS, STRIPE_WIDTH } from "./style.js";

/** @import { Range } from "./types" */

const SHADES = 1024;

/**
 * An opaque pixel of an `ImageData`, as one little-endian word.
 * @param {number[]} colour
 */
export const pixelOf = ([red, green, blue], opacity = 1) =>
  ((Math.round(255 * opacity) << 24) |
    (Math.round(blue) << 16) |
    (Math.round(green) << 8) |
    Math.round(red)) >>>
  0;

/**
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} share
 */
export const mix = (from, to, share) =>
  from.map((start, channel) => start + (to[channel] - start) * share);

/** @type {Map<string[], Uint32Array>} */
const palettes = new Map();

/**
 * A pixel for each shade of a colour map.
 * @param {string[]} map
 */
export function paletteOf(map) {
  const stops = map.map(channels);
  const palette =
    palettes.get(map) ??
    Uint32Array.from({ length: SHADES + 1 }, (_, shade) => {
      const at = (shade / SHADES) * (stops.length - 1);
      return pixelOf(mix(stops[Math.floor(at)], stops[Math.ceil(at)], at % 1));
    });
  palettes.set(map, palette);
  return palette;
}

/** @param {number} share */
export const saturate = (share) => Math.min(Math.max(share, 0), 1);

/**
 * @param {number} level
 * @param {Uint32Array} palette
 */
export const shadeOf = (level, palette) => palette[Math.round(saturate(level) * SHADES)];

const PALETTE = paletteOf(COLOUR_MAP);
const SPECIAL_PIXELS = Object.values(SPECIAL_COLOURS).map((colour) => pixelOf(channels(colour)));
const NAN = SPECIAL_PIXELS.length;
export const NAN_PIXEL = SPECIAL_PIXELS[NAN - 1];

/**
 * Zero for a finite value, else its place in `SPECIALS`, from 1.
 * @param {number} value
 */
export function specialOf(value) {
  if (Number.isFinite(value)) return 0;
  return Number.isNaN(value) ? NAN : value > 0 ? 2 : 1;
}

/**
 * @param {Iterable<number>} values
 * @returns {Range}
 */
export function finiteRange(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 0];
}

/**
 * From 0 at the low end of the range to 1 at the high end; far outside it, -1 or 2. Not for NaN.
 * @param {number} value
 * @param {Range} range
 */
export function levelOf(value, range) {
  if (range[0] === range[1]) return 0.5 + 1.5 * Math.sign(value - range[0]);
  // The range can be wider than the largest f64.
  const shrink = Number.isFinite(range[1] - range[0]) ? 1 : 0.5;
  const level = (value * shrink - range[0] * shrink) / (range[1] * shrink - range[0] * shrink);
  return Math.min(Math.max(level, -1), 2);
}

/**
 * @param {number} value
 * @param {Range} range
 */
export const heatPixel = (value, range) => shadeOf(levelOf(value, range), PALETTE);

/**
 * Those of an infinity lean the other way, so that colour is not all that tells it from NaN.
 * @param {number} special
 * @param {number} x
 * @param {number} y
 * @param {number} pixelRatio
 */
export function stripes(special, x, y, pixelRatio) {
  const place = (special === NAN ? x + y + 1 : x - y) / (3 * STRIPE_WIDTH * pixelRatio);
  return place - Math.floor(place) >= 2 / 3 ? 0xffffffff : SPECIAL_PIXELS[special - 1];
}
