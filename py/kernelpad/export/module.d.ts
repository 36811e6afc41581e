// Made by Kernelpad. The types of WebGPU come from TypeScript's DOM library, or from @webgpu/types.

/** In row-major order. A complex number is two elements of `data`. */
export interface HostArray<Data> {
  shape: number[];
  data: Data;
}

/** An array that stays on the GPU between calls. */
export interface DeviceArray<Data> {
  readonly shape: readonly number[];
  readonly element: string;
  read(): Promise<HostArray<Data>>;
  /** From element `first` on, in row-major order. It is done with `data` at once. */
  write(data: Data, first?: number): Promise<void>;
  /** Dense and row-major. */
  copyTo(buffer: GPUBuffer): Promise<void>;
  /** Its own buffer, and where it lies there, in elements. Rows may be padded. */
  gpu(): Promise<{ buffer: GPUBuffer; offset: number; strides: number[] }>;
  dispose(): void;
}

/** A `GPUBuffer` is dense and row-major, and has the usages STORAGE, COPY_SRC and COPY_DST. */
export type ShapedArray<Data> =
  | { shape: readonly number[]; data: Data }
  | { shape: readonly number[]; buffer: GPUBuffer }
  | DeviceArray<Data>;

/** Where the shape is fixed, the data alone will do. */
export type FixedArray<Data> = ShapedArray<Data> | Data | GPUBuffer;

export interface Outcome<Results> {
  results: Results;
  stdout: string;
  /** What `mlir-runner` would write to standard error. */
  notes: string[];
}

/** What a call rejects with, unless an argument was wrong or it was stopped. */
export interface KernelpadError extends Error {
  name: "KernelpadError";
  /** Of the MLIR. */
  line?: number;
  /** What the call had printed. */
  stdout: string;
}

/** Calls take turns, in the order in which they were made. */
export interface Program {
  readonly device: GPUDevice;
  /** Runs the entry, and waits for the GPU. Arrays for memrefs are updated in place. */
  run(...args: Arguments): Promise<Outcome<Results>>;
  /** As `run`, but arrays come back on the GPU, and it does not wait for that. */
  keep(...args: Arguments): Promise<Outcome<KeptResults>>;
  /** Waits for the GPU, and rejects with any fault that was not yet reported. */
  finish(): Promise<void>;
  /** For the parameter of that position or name. Without data it holds zeros. */
  array<Data extends ArrayBufferView = Float32Array>(
    parameter: number | string,
    contents?: Data | { shape?: readonly number[]; data?: Data },
  ): DeviceArray<Data>;
  /** Rejects the call that is running, and those that wait, with an `AbortError`. */
  stop(): void;
  /** Frees all its memory, and destroys the device if `load` made it. */
  dispose(): void;
}

export interface Options {
  /** Your own. Its limits and features decide which kernels run. */
  device?: GPUDevice;
  /** In place of `navigator.gpu`. */
  gpu?: GPU;
  /** The bytes of the file of constants, if the module is not to fetch it. */
  data?: ArrayBuffer | ArrayBufferView;
  /** Hears the output as it comes. */
  print?: (text: string) => void;
}

export interface Stated {
  name: string | null;
  type: string;
  element: string;
  isArray: boolean;
}

export interface Parameter extends Stated {
  /** A size is null where it is free, and so is the shape of an unranked array. */
  shape?: (number | null)[] | null;
  isTensor?: boolean;
  isWritten?: boolean;
  default?: number | bigint | [number, number];
  fixed?: number | bigint | [number, number];
  /** What a page that plays passes for it: `result0` of the last call, `time` or the like. */
  bind?: string;
}

export declare const signature: {
  name: string;
  line: number;
  parameters: Parameter[];
  results: Stated[];
};

export declare function load(options?: Options): Promise<Program>;

/** The device that `load` would ask for: with the adapter's best limits, and its subgroups. */
export declare function requestDevice(gpu?: GPU): Promise<GPUDevice>;

// The entry's own.
export type Arguments = unknown[];
export type Results = unknown[];
export type KeptResults = unknown[];
