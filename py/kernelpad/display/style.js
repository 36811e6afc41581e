// The colours and widths of plots.

/** @import { Special } from "./types" */

/** Viridis at even steps from the low end of the range to the high end, to be joined linearly. */
export const COLOUR_MAP = [
  "#440154",
  "#482878",
  "#3e4989",
  "#31688e",
  "#26828e",
  "#1f9e89",
  "#35b779",
  "#6ece58",
  "#b5de2b",
  "#fde725",
];

/**
 * Values that are on no scale are drawn in white stripes on these colours, like nothing in the map.
 * Where several meet in a pixel, the last wins.
 */
export const SPECIAL_COLOURS = { "-inf": "#00a2ff", "+inf": "#ff6a00", NaN: "#e6007e" };
export const SPECIALS = /** @type {Special[]} */ (Object.keys(SPECIAL_COLOURS));

/** @param {number} bits The plotters number them from 1, and keep a bit for each that they meet. */
export const specialsIn = (bits) => SPECIALS.filter((_, place) => bits & (2 << place));

// In CSS pixels.
export const LINE_WIDTH = 2;
export const STRIPE_WIDTH = 4;
/** However small its cell in a heat map, a special value gets a mark this wide. */
export const MARK_WIDTH = 7;

/** The share of a line plot's height that stays free above the range, and again below it. */
export const LINE_MARGIN = 0.05;
