// What the page and the compiler say to each other. `py/kernelpad/page/door.py` is the other side.
// Lines and columns count from 1; columns count Unicode code points.

import type {
  ArrayInfo,
  Box,
  Placement,
  ScalarParameter,
  ViewSettings,
} from "../../py/kernelpad/display/types";
import type { CompareRequest, Comparison, Refusal } from "./compare/protocol";
import type { Traced } from "./threads/trace";
import type { Tunings } from "./tunings";

export type { ArrayInfo };

export interface Diagnostic {
  severity: "error" | "warning" | "note";
  line: number | null;
  column: number | null;
  /** The cause, then the remedy. Plain text. */
  message: string;
  /** The other access of a race, where that is on another line. */
  otherLine?: number;
  /** Where the fault is the user's Python's. */
  pythonLine?: number | null;
  /** Where it is the pipeline's; 0 stands for all of that. */
  pipelineColumn?: number;
}

/** How a message starts if the program is not to blame. `ir/diagnostics.py` has the same words. */
export const OWN_FAULT = "this is a fault in Kernelpad, not in your program";

/** How a message starts if a download failed, so that the same text may yet compile. */
export const NOT_LOADED = "The part of the compiler that reads this program did not load";

/** Generated text, and for each of its lines the source lines that it came from. */
export interface Listing {
  text: string;
  origins: number[][];
  /**
   * By a source line that is in no origins, the lines in them that stand for it. It is a further line
   * of an op, or that of an op that was fused or folded into others.
   */
  standIns?: Record<number, number[]>;
}

export type Preset = "zeros" | "noise" | "ramp" | "blob" | "picture";

export interface ArrayParameter {
  kind: "array";
  name: string;
  type: string;
  /** `null` where the type has `?`. */
  shape: (number | null)[];
  /** The shape used when the input gives none. */
  defaultShape: number[];
  default: Preset;
  /** Set for a tensor of no axes, which is how a framework passes a number. */
  number: ScalarParameter | null;
  /** Whether it declares a number as its default. */
  startsAsNumber: boolean;
  /** The axes in which it would hold a picture. The columns follow the rows. */
  picture: { rows: number; channels: number | null } | null;
  /** The `?` axes that go with another argument's. Each is its group's size plus its offset. */
  ties: [axis: number, group: number, offset: number][];
}

/** A source is `result0`, `time`, `pointer.x` and so on: see `executable/binds.py`. */
export interface Bindable {
  /** As the text declares it. */
  bind: string | null;
  /** The result that looks like its next value, where the text declares no feedback. */
  offer: string | null;
  /** All that fit it. */
  sources: string[];
}

export type Parameter = (ScalarParameter | ArrayParameter) & Bindable;
/** Sources, by the position of the argument. */
export type Binds = Record<number, string>;
export type Triple = [number, number, number];

export interface Entry {
  name: string;
  line: number;
  /** The index of its program among the compile's `homes`. */
  home: number;
  parameters: Parameter[];
  resultNames: (string | null)[];
  /** Set for a lone `gpu.func`, which needs a grid and a block; these are the suggested ones. */
  launch: { grid: Triple; block: Triple } | null;
}

/** What is asked of the compiler. A missing field takes the first of its values. */
export interface Options {
  float?: "relaxed" | "strict";
  f64?: "exact" | "f32";
  /** From 1, for a text that holds several programs. By default the compiler chooses. */
  part?: number;
  /** The user's pipeline. Without `staged` the compiler runs it, if it has all its passes. */
  passes?: string;
  /** What that pipeline made of the source, which is compiled in its place. */
  staged?: Staged;
}

/** IR with, for each of its lines, its line and column in the source. */
export interface Staged extends Listing {
  columns: number[];
  /** What reading the source gave besides: its notes, and which part it took. */
  notes: Omit<Diagnostic, "severity">[];
  part: number | null;
}

/** A pass that a pipeline may name. */
export interface PassInfo {
  name: string;
  summary: string;
  group: "loops" | "kernelpad" | "xdsl" | "plugin";
  options: { name: string; type: string; summary: string }[];
}

export interface Part {
  number: number;
  title: string;
}

/** How one loop of the source runs. `text` starts with the kind. */
export interface Explanation {
  line: number;
  column: number;
  kind: "parallel" | "reduction" | "serial";
  text: string;
}

export interface Compiled {
  ok: boolean;
  diagnostics: Diagnostic[];
  wgsl: Listing;
  explanations: Explanation[];
  entries: Entry[];
  /** `null` when the user has to choose. */
  defaultEntry: string | null;
  parts: Part[];
  /** The one that was compiled, or `null` if all were, or none. */
  part: number | null;
  /** A digest of each program in the text, by which it is known when its number changes. */
  homes: number[];
  /** The page adds this, where a pipeline came before the compile. */
  made?: Made;
}

export interface Made {
  staged: Staged;
  /** Which press of Run Python made it; 0 if no Python did. */
  press: number;
}

/** The IR after one pass. The first stage is the parsed source and the last is the WGSL. */
export interface Stage {
  name: string;
  phase: "pipeline" | "read" | "tensors" | "lower" | "loops" | "schedule" | "legalize" | "wgsl";
  /** One sentence on what the pass does. */
  summary: string;
  changed: boolean;
  listing: Listing;
}

/** The shaders that a setup gets on the device. */
export interface AsRun {
  ok: boolean;
  diagnostics: Diagnostic[];
  /** Null where there is no GPU. */
  adapter: string | null;
  /** One after another, each under a comment that states its buffers' layout. */
  wgsl: Listing;
  /** If asked for. From the first of the phase `schedule` on, they stand in for the plain ones. */
  stages: Stage[];
}

/** One mention of a `%value` in the source. */
export interface Reference {
  line: number;
  column: number;
  length: number;
  type: string;
  definition: { line: number; column: number };
}

export type Input =
  /** Scalars travel as text, which holds any i64. */
  | { value: string }
  | { preset: Preset; seed?: number; shape?: number[] }
  /** The index of a `.npy` file among the request's blobs. */
  | { npy: number };

/** The index of a picture's file among the blobs. The worker puts RGBA bytes of that size there. */
export interface Pixels {
  pixels: number;
  /** Of the upload. */
  id: string;
  file: string;
  size: [rows: number, columns: number];
  shape: number[];
}

/** An uploaded file, by name, that is no longer stored. Nothing runs in its place. */
export type Lost = { lost: string };

export interface Setup extends Options {
  source: string;
  entry: string | null;
  /** By position; `null` or a missing one takes its default. */
  inputs: (Input | Pixels | Lost | null)[];
  /** By default those that the text declares. */
  binds?: Binds;
  grid?: Triple;
  block?: Triple;
  /** Without WebGPU it is the CPU reference, whatever is asked for. */
  device?: "gpu" | "cpu";
  /** The client adds what is stored. */
  tunings?: Tunings;
}

/** An uploaded `.npz` or `.safetensors` file, and the entry that it is for. */
export interface Archive extends Options {
  source: string;
  entry: string;
  file: string;
  /** Of the one argument that it is for. By default it is for all. */
  position?: number;
}

/** A name that ends in `.html` asks for a page; one in `.js` for a module's files, as a zip. */
export interface Export extends Setup {
  name: string;
  view: ViewSettings;
}

/** An array in a `.safetensors` file, and the bytes of the file that hold it. */
export interface Tensor {
  name: string;
  dtype: string;
  shape: number[];
  start: number;
  end: number;
}

/** What is missing or spare, if anything; then a `.npy` file or a scalar for each argument found. */
export type Unpacked = [
  remarks: string,
  inputs: [position: number, key: string, input: Uint8Array | string][],
];

export interface Opened {
  ok: boolean;
  diagnostics: Diagnostic[];
  arrays: ArrayInfo[];
}

/** The sum of `count` launches of one kernel: see `executable/profile.py`. */
export interface KernelTime {
  kernel: string;
  lines: number[];
  count: number;
  timed: number;
  ms: number | null;
  bytes_moved: number;
  operations: number;
  memory_share: number | null;
  compute_share: number | null;
}

export interface Profile {
  /** The slowest first. */
  kernels: KernelTime[];
  clock: "timestamps" | "wall";
  peaks: { bytes_per_second: number; operations_per_second: number } | null;
}

export type TimelineEvent =
  /** Launches in a row of one kernel on one grid. */
  | ({ kind: "launch"; line: number; grid: Triple; workgroup: Triple } & KernelTime)
  | { kind: "upload" | "download" | "copy"; name: string; line: number | null; bytes: number }
  /** What came after the timeline was full. */
  | { kind: "more"; launches: number; transfers: number };

export interface Outcome {
  ok: boolean;
  diagnostics: Diagnostic[];
  /** Whole, also what was printed before a failure. */
  stdout: string;
  /** The entry's return values, formatted. */
  results: { type: string; text: string }[];
  /** Those of them that are single numbers. Not after a check. */
  numbers?: { name: string; text: string; isFedBack: boolean }[];
  arrays: ArrayInfo[];
  /** Set if nothing ran, for a number did not fit its argument. */
  refusedInputs?: boolean;
  /** Whether the CPU reference alone ran it. */
  onCpu: boolean;
  dispatches: number;
  submits: number;
  ms: number;
  timeline: TimelineEvent[];
  /** With a timeline. */
  profile: Profile | null;
  /** Only after a check. */
  findings?: Findings;
}

export interface Findings {
  /** How much the reference ran. */
  launches: number;
  threads: number;
  /** Races, stray accesses and the like; each is among the diagnostics. */
  faults: number;
  /** The first launch with a fault that is small enough to trace. */
  faultyLaunch: number | null;
  /** How many arrays there were to compare. */
  arrays: number;
  differences: Difference[];
}

/** An array that the GPU and the reference disagree on, and pictures of one plane of it. */
export interface Difference {
  name: string;
  shape: number[];
  /** How many elements of the whole array differ. */
  wrong: number;
  /** The indices of all but the last two axes. */
  plane: number[];
  /** The elements in a row of the plane. A 1-D array is wrapped. */
  width: number;
  /** The cells in a row of a picture. Cells are row-major, and null where they are not finite. */
  columns: number;
  actual: (number | null)[];
  expected: (number | null)[];
  /** Zero where the two agree. */
  distance: (number | null)[];
}

export interface Trial {
  schedule: string;
  /** Null if it was rejected. */
  seconds: number | null;
  failure: string | null;
}

/** Of one loop at one size, as far as it has got. */
export interface Tuning {
  line: number;
  key: string;
  shapes: number[][];
  modelled: string;
  total: number;
  best: string;
  trials: Trial[];
}

/**
 * The methods of `kernelpad.page.door.Page`. Those below `operations` need NumPy and the device, and
 * run one at a time.
 */
export interface Compiler {
  compile(request: { source: string } & Options): Compiled;
  /** As far as the program gets, if it is refused. */
  stages(request: { source: string } & Options): Stage[];
  references(request: { source: string; part?: number }): Reference[];
  /** By line, the place in Python that its op came from, where `loc(...)` says so. */
  pythonLines(request: { source: string }): Record<number, string>;
  passes(request: object): PassInfo[];
  /** Runs no Python of the user's. `sandbox/applied.ts` reads the answer. */
  applyPipeline(request: { source: string } & Options): unknown;
  operations(request: object): string[];

  /** The file is the request's blob. Leaves the session alone. */
  unpack(request: Archive & { tensors?: Tensor[] }): Unpacked;

  /** Ends the session before, and makes the entry's arguments. Runs nothing. */
  open(request: Setup): Opened;
  /**
   * Calls the entry once, with these scalars (by position) changed. Arrays stay where they are
   * between calls. With `tune`, it times each loop's schedules, and sends `tuning` events. The
   * worker adds `live`, the clock and the pointer.
   */
  call(request: {
    scalars: Record<number, string>;
    timeline: boolean;
    tune?: boolean;
    live?: Record<string, number>;
  }): Outcome;
  /**
   * Brings the array to the device if it is not there. Valid until the next `open` or `call`.
   * Null if the plots' shaders could not read it there.
   */
  place(request: { array: string }): (Placement & { buffer: number }) | null;
  /**
   * As f64: the length of a row; an origin; then the values along `axes` at `index` on the other
   * axes, less that origin.
   */
  plane(request: { array: string; axes: number[]; index: number[] }): Uint8Array;
  /** The box's values as text, in row-major order. Reads no more than it must. */
  read(request: { array: string; box: Box }): string[];
  /**
   * Sets the elements within `radius` of `at` (an index per axis), in the plane of `axes`. Gives the
   * arrays that share that memory.
   */
  paint(request: {
    array: string;
    at: number[];
    axes: number[];
    radius: number;
    value: number;
  }): string[];
  /** The array as a `.npy` file. */
  save(request: { array: string }): Uint8Array;

  /**
   * Ends the session, looks for faults on the CPU, and then compares the GPU's results. Its arrays
   * stay, for anything but `call` and `paint`.
   */
  check(request: Setup): Outcome;
  /** Runs nothing, and leaves the session alone. */
  asRun(request: Setup & { stages?: boolean }): AsRun;
  /** Needs no device, and leaves the session alone. */
  export(request: Export): Uint8Array;
  /** Records a launch on the CPU: by default the first with a fault, else the first that fits. */
  trace(request: Setup & { launch?: number }): Traced;
  /** Leaves the session alone. */
  compare(request: CompareRequest): Comparison | Refusal;
  /** Marks an answer on the CPU, so it needs no device. `course/protocol.ts` has the shapes. */
  mark(request: object): object;
}
