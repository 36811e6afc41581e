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
  view?: DeclaredView;
  /** A result that is bound to an argument, with which it shares its buffer. */
  isFedBack?: boolean;
}

/** An array's `kernelpad.view`, and its `kernelpad.range`. */
export interface DeclaredView {
  kind: PlotKind;
  range?: Range;
}

/** Where an array lies in its buffer on the device. Offset and strides count elements. */
export interface Placement {
  element: "f32" | "i32";
  /** The type of elements that share a word. A plot widens them to `element`. */
  packed: "i8" | "ui8" | "i16" | "ui16" | "f16" | "bf16" | null;
  offset: number;
  shape: number[];
  strides: number[];
}

export type Placed = Placement & { buffer: GPUBuffer };

/** A box within an array, an item per axis. */
export interface Box {
  start: number[];
  size: number[];
}

export type PictureKind = "heatmap" | "diverging" | "image" | "points" | "arrows" | "line" | "bars";
export type PlotKind = PictureKind | "table";

/** In degrees: about the z axis, and up from the plane of x and y. */
export type Turn = [around: number, above: number];

/** A missing field, or one that does not fit the program, takes its default. */
export type Wishes = {
  array?: string;
  kind?: PlotKind;
  axes?: number[];
  index?: number[];
  range?: Range | "auto";
  /** The axis of colours, coordinates or components, or false for none. */
  channel?: number | false;
  turn?: Turn;
  /** For arrows: the array of second components, where `array` has only the first. */
  partner?: string;
  /** For arrows: the array beneath them, or "" for their magnitude. */
  over?: string;
};

export type ViewSettings = Wishes & {
  /** The second picture. */
  beside?: Wishes | false;
  /** The name of the pass on show; absent while the passes are closed. */
  pass?: string;
};

export interface Slice {
  array: ArrayInfo;
  kind: PlotKind;
  /** `[rows, columns]`; one axis for a line, bars, points or a 1-D table; none for a 0-D array. */
  axes: number[];
  /** An index for each axis of the array. */
  index: number[];
  range: Range | "auto";
  channel?: number;
  /** How many of that axis' items are shown. */
  channels: number;
  /** Only for points in space. */
  turn?: Turn;
  partner?: ArrayInfo;
  /** What arrows lie over, unless that is their magnitude. */
  under?: Slice;
}

export type Range = [low: number, high: number];
export type Special = "-inf" | "+inf" | "NaN";

/** A line or a plane of an array. */
export interface Plane {
  /** The `id` of an `ArrayInfo`. */
  array: string;
  /** `[rows, columns]`, or `[x]`. */
  axes: number[];
  /** An index for each axis of the array. Those of `axes` are ignored. */
  index: number[];
}

/** A plane on the CPU, row by row, less `origin`. */
export interface Values {
  values: Float64Array;
  columns: number;
  origin: number;
}

/**
 * A plot fills its canvas. Element `i` of `n` along an axis owns the span from `i / n` to
 * `(i + 1) / n` of the width or height, and row 0 is at the top.
 */
export interface View extends Plane {
  /** Of what lies beneath any arrows: "arrows" is a heat map of their magnitude. */
  kind: PictureKind;
  /** `"auto"` suits the finite values of the slice. */
  range: "auto" | Range;
  /** The axis of an image's colours or of the points' coordinates, and how many there are. */
  channel?: number;
  channels?: number;
  /** An image of 8-bit integers, which read as 0 to 255. */
  isBytes?: boolean;
  /** An image that is to keep its opacity, with no chequers behind it. */
  isClear?: boolean;
  /** The components to the right and downwards. */
  arrows?: Plane[];
  turn?: Turn;
  /** What the points are drawn in. A `Painter` chooses it. */
  frame?: Frame;
  /** Asks for the point nearest to this place, in shares of the width and height. */
  probe?: number[];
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
  points?: DrawnPoints;
}

/** For each coordinate, the value at the middle of the picture and the distance to its edge. */
export interface Frame {
  centre: number[];
  half: number[];
}

export interface DrawnPoints {
  frame: Frame;
  /** Of each coordinate. */
  extents: Range[];
  /** The farthest point's distance from the centre, where the edge is at 1. */
  reach: number;
  count: number;
  /** How many miss the picture. */
  outside: number;
  /** The number of the one at the view's `probe`. */
  nearest: number | null;
}

/** Where a `Painter` gets its arrays. */
export interface Source {
  /** Null for one that the shaders cannot read. */
  place(array: string): Promise<(Placed & { device: GPUDevice }) | null>;
  plane(plane: Plane): Promise<Values>;
  /** Calls `work` at once, and fails if WebGPU objects to it. */
  judge<T>(work: () => Promise<T>): Promise<T>;
}

/** A run has just begun, goes on step by step, or is playing. */
export type Moment = "start" | "still" | "playing";

/** In CSS pixels. */
export interface Size {
  width: number;
  height: number;
}
