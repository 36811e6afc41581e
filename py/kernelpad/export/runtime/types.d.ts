// What the generated part of a module gives its runtime, and what the runtime's files share.

import type { Machine } from "./machine.js";
import type { Allocation } from "./memory.js";

export type { Allocation, Machine };

/** Host code holds every integer as a signed bigint, `i1` as 0n or 1n, and floats as numbers. */
// biome-ignore lint/suspicious/noExplicitAny: which it is, the generated code knows
export type Value = any;
/** A typed array, of numbers or of bigints. */
// biome-ignore lint/suspicious/noExplicitAny: their union has no useful methods
export type Data = any;

export interface Element {
  name: string;
  /** The typed arrays that hold it on the host and on the device. */
  Host: Data;
  Stored: Data;
  encode?: (value: Value, name: string) => number;
  decode?: (stored: number) => Value;
  /** For a float that the device holds with fewer bits than the host. */
  round?: (value: number) => number;
}

/** Element `column` of row `r` lies at `lead + r * pitch + column`. */
export interface Layout {
  rows: number;
  row: number;
  pitch: number;
  lead: number;
}

/** For each length of row, or for `any`, the column that should start a cache line. */
export type Plan = Record<string, number>;
export type Extents = (number | null)[];
export type Strided = [offset: number | null, strides: Extents];

export interface View {
  array: Allocation;
  offset: number;
  sizes: number[];
  strides: number[];
}

export interface Binding {
  arguments: number[];
  /** The arguments through which it stores, and the line of one such store. */
  stored?: number[];
  storedOn?: number;
  isHandedOver?: boolean;
  /** Gives what to bind, unless that is simply the first argument's array. */
  provide?: (machine: Machine, launch: Launch, binding: Binding) => Promise<Allocation>;
}

/** Of the uniform struct. */
export interface Member {
  name: string;
  type: string;
  kind: string;
  argument?: number;
  axis?: number;
  less?: number;
  isFlat?: boolean;
}

export interface Shader {
  id: number;
  code: string;
  entryPoint: string;
  bindings: Binding[];
  members: Member[];
  /** The work of one thread, and whether that is a guess. */
  ops: number | ((launch: Launch) => [ops: number, isGuessed: boolean]);
  overrides?: [axis: number, name: string][];
  mostThreads?: number;
  split?: (machine: Machine, launch: Launch) => Promise<void>;
  scratch?: Scratch;
  messages?: Message[];
  strays?: [key: number, Stray][];
}

export interface Scratch {
  blockBytes: number;
  threadBytes: number;
  threads: number;
  heads: number;
  isSolitary: boolean;
}

export interface Message {
  line: number;
  isAssertion: boolean;
  text: string;
  types: Element[];
}

export interface Stray {
  line: number;
  kind: "zero" | "index" | "view";
  array: string | null;
  rank: number;
}

export interface Launch {
  shader: Shader;
  grid: number[];
  block: number[];
  args: Value[];
  bound: Allocation[];
  /** Where each array starts that was copied into one binding with others. */
  packed?: Map<Allocation, number>;
  /** To do once it is dispatched. */
  after: (() => unknown)[];
}

/** Of one kernel. */
export interface Speed {
  /** For an op. */
  seconds: number;
  slowest: number;
  isGuessed: boolean;
  isMeasured: boolean;
}

export interface Global {
  name: string;
  element: Element;
  shape: number[];
  isConstant: boolean;
  /** Base64, or a range of the data file: all its elements, one for all, or none. */
  contents: string | [start: number, bytes: number] | null;
}

/** A parameter or a result, as the program's text has it. */
export interface Stated {
  name: string | null;
  type: string;
  element: string;
  isArray: boolean;
  /** The core's type for its elements, or for their parts. */
  held: string;
}

export interface Parameter extends Stated {
  shape: Extents | null;
  layout?: Strided;
  isTensor?: boolean;
  isWritten?: boolean;
  default?: Value;
  fixed?: Value;
  bind?: string;
}

/** Notes the source line of what is done next. */
export type At = (line: number) => Machine;

export interface Variant {
  suits?: (gpu: Description) => boolean | Promise<boolean>;
  plan: Plan;
  entry: (at: At, ...args: Value[]) => Promise<Value[]>;
}

export interface Description {
  device: GPUDevice;
  queue: import("./queue.js").Queue;
  /** All that the adapter tells of itself, in lower case. */
  name: string;
  isSoftware: boolean;
}

export interface Definition {
  signature: { name: string; line: number; parameters: Parameter[]; results: Stated[] };
  elements: Record<string, Element>;
  /** By the bytes of an element. */
  copiers: Record<number, Shader>;
  /** A lone kernel's grid and block. */
  geometry: bigint[];
  /** The first that suits the device runs. */
  variants: Variant[];
  /** For calls whose arrays share memory. */
  overlapping?: {
    variants: Variant[];
    bind: (machine: Machine, group: Given[]) => Promise<void>;
  };
  loadData?: (given?: ArrayBuffer | ArrayBufferView) => Promise<Uint8Array>;
}

/** An array argument, once it is checked. */
export interface Given {
  parameter: Parameter;
  element: Element;
  sizes: number[];
  /** A typed array, a `GPUBuffer`, or the allocation of a `DeviceArray`. */
  source: Data;
  /** What the entry gets, and what must follow the call so that the caller sees its stores. */
  view?: View;
  finish?: () => Promise<void>;
}
