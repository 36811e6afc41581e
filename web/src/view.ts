// What a plot of an array shows, and in which colours.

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
export type Special = keyof typeof SPECIAL_COLOURS;
export const SPECIALS = Object.keys(SPECIAL_COLOURS) as Special[];

/** The plotters number them from 1, and keep a bit for each that they meet. */
export const specialsIn = (bits: number): Special[] =>
  SPECIALS.filter((_, place) => bits & (2 << place));

// In CSS pixels.
export const LINE_WIDTH = 2;
export const STRIPE_WIDTH = 4;
/** However small its cell in a heat map, a special value gets a mark this wide. */
export const MARK_WIDTH = 7;

/** The share of a line plot's height that stays free above the range, and again below it. */
export const LINE_MARGIN = 0.05;

/**
 * A plot fills its canvas. Element `i` of `n` along an axis owns the span from `i / n` to
 * `(i + 1) / n` of the width or height, and row 0 is at the top.
 */
export interface View {
  /** The `id` of an `ArrayInfo`. */
  array: string;
  kind: "heatmap" | "line";
  /** The array's axes that are shown: `[rows, columns]` of a heat map, `[x]` of a line. */
  axes: number[];
  /** The slice: an index for each axis of the array. Those of the shown axes are ignored. */
  index: number[];
  /** `"auto"` spans the finite values of the slice. */
  range: "auto" | [number, number];
  /** In device pixels. */
  width: number;
  height: number;
  pixelRatio?: number;
  /** CSS colours in sRGB, such as `#rrggbb` or `rgb(…)`. */
  theme: { background: string; line: string };
}

export interface Drawn {
  /** The ends are equal for a constant slice, which is drawn at the middle of the scale. */
  range: [number, number];
  /** What `range` counts from: zero, but for integers that an f64 cannot tell apart. */
  origin: number;
  /** Those that the slice holds. */
  specials: Special[];
}
