// The colours and widths of plots.

import { rgb } from "./css-colour.js";

/** @import { Special, View } from "./types" */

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

/** Zero is near the colour of the page, so that on either theme it is the large values that show. */
export const DIVERGING_ON_LIGHT = [
  "#0b3a75",
  "#2a71b2",
  "#6bacd1",
  "#c2ddec",
  "#f7f6f4",
  "#fbccb4",
  "#e48066",
  "#ba2832",
  "#730b24",
];
export const DIVERGING_ON_DARK = [
  "#c4e6ff",
  "#62b0f0",
  "#2f74b8",
  "#1e3e63",
  "#14171b",
  "#5e2a25",
  "#b0432f",
  "#ee8350",
  "#ffd9a8",
];

/** From no points to a crowd of them. They glow on the same night in either theme. */
export const GLOW_MAP = ["#090c15", "#16336b", "#2569bd", "#4fb4ee", "#bfeaf5", "#fff6dc"];

/** The squares behind an image that lets light through. */
export const CHEQUERS = ["#8d939b", "#b4b9c0"];

/**
 * @param {Pick<View, "kind" | "theme">} view
 * @returns {string[]}
 */
export function colourMapOf({ kind, theme }) {
  if (kind !== "diverging") return kind === "points" ? GLOW_MAP : COLOUR_MAP;
  return rgb(theme.background)[1] < 0.5 ? DIVERGING_ON_DARK : DIVERGING_ON_LIGHT;
}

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
export const CHEQUER_WIDTH = 8;
/** However small its cell in a heat map, a special value gets a mark this wide. */
export const MARK_WIDTH = 7;

/** The share of a line plot's height that stays free above the range, and again below it. */
export const LINE_MARGIN = 0.05;
/** The share of its place that a bar leaves free on each side, once that is a pixel or more in all. */
export const BAR_GAP = 0.1;
/** An image this many pixels long is smoothed when it is enlarged. Smaller ones show their pixels. */
export const SMOOTH_SIDE = 128;
