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

/** NaN is drawn in diagonal stripes of this colour and white, like nothing in the map. */
export const NAN_COLOUR = "#e6007e";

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
  /** Whether the slice holds a NaN. */
  nan: boolean;
}
