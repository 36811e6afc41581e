// The commands that `py/kernelpad/runtime/device.py` defines.

export type Command =
  | ["buffer", id: number, bytes: number]
  | ["destroy", id: number]
  | ["write", buffer: number, offset: number, blob: number]
  | ["clear", buffer: number]
  | ["copy", source: number, offset: number, target: number, offset: number, bytes: number]
  | ["pipeline", id: number, ...Source]
  | ["group", id: number, pipeline: number, buffers: [buffer: number, bytes: number][]]
  | ["launch", id: number, pipeline: number, group: number, offsets: number[], ...Grid]
  | ["run", launches: number[], timer: number | null];

export type Grid = [x: number, y: number, z: number];
export type Source = [
  code: string,
  entryPoint: string,
  constants: Record<string, number>,
  bindings: GPUBufferBindingType[],
];

/** Bytes that belong to someone else, who lends them for the length of one call. */
export type Lend = (use: (bytes: Uint8Array<ArrayBuffer>) => void) => void;

export interface Pipeline {
  compute: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

export interface Launch {
  compute: GPUComputePipeline;
  group: GPUBindGroup;
  offsets: number[];
  grid: Grid;
}
