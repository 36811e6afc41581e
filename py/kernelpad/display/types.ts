// The types of this folder, which the playground and an exported page both show arrays with.

export interface ScalarParameter {
  kind: "scalar";
  name: string;
  /** As MLIR spells it. */
  type: string;
  domain: "float" | "integer" | "boolean" | "complex";
  default: number;
  /** The slider's ends. */
  range: [number, number];
}

/** An array argument (`arg0`, …) or array result (`result0`, …) of the open session. */
export interface ArrayInfo {
  id: string;
  name: string;
  shape: number[];
  element: string;
}

/** Where an array lies in its buffer on the device. Offset and strides count elements. */
export interface Placement {
  element: "f32" | "i32";
  /** The type of elements that share a word. A plot widens them to `element`. */
  packed: "i8" | "i16" | "f16" | "bf16" | null;
  offset: number;
  shape: number[];
  strides: number[];
}

/** A box within an array, an item per axis. */
export interface Box {
  start: number[];
  size: number[];
}

export type PlotKind = "heatmap" | "line" | "table";

/** A missing field, or one that does not fit the program, takes its default. */
export type ViewSettings = {
  array?: string;
  kind?: PlotKind;
  axes?: number[];
  index?: number[];
  range?: [number, number];
  /** The name of the pass on show; absent while the passes are closed. */
  pass?: string;
};

export interface Slice {
  array: ArrayInfo;
  kind: PlotKind;
  /** `[rows, columns]`; one axis for a line or a 1-D table; none for a 0-D array. */
  axes: number[];
  /** An index for each axis of the array. */
  index: number[];
}

export type Range = [low: number, high: number];
export type Special = "-inf" | "+inf" | "NaN";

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
  range: "auto" | Range;
  /** In device pixels. */
  width: number;
  height: number;
  pixelRatio?: number;
  /** CSS colours in sRGB, such as `#rrggbb` or `rgb(…)`. */
  theme: { background: string; line: string };
}

export interface Drawn {
  /** The ends are equal for a constant slice, which is drawn at the middle of the scale. */
  range: Range;
  /** What `range` counts from: zero, but for integers that an f64 cannot tell apart. */
  origin: number;
  /** Those that the slice holds. */
  specials: Special[];
}

/** In CSS pixels. */
export interface Size {
  width: number;
  height: number;
}
