// One launch as the CPU reference saw it, thread by thread. `py/kernelpad/check/reference/` records it.

import type { Triple } from "../protocol";

export interface Launch {
  index: number;
  /** A parallel loop counts as one block, with a thread for each iteration. */
  kind: "kernel" | "parallel";
  name: string;
  line: number;
  grid: Triple;
  block: Triple;
}

export interface TracedBuffer {
  name: string;
  space: "global" | "workgroup";
  element: string;
  shape: number[];
  /** Row-major, as the launch starts, with `?` where nothing has written. Null if not recorded. */
  initial: string[] | null;
}

/** `interval` counts the barriers that the thread had passed, and `step` orders its events. */
interface Event {
  line: number;
  value: string;
  interval: number;
  step: number;
}

export type AccessKind = "read" | "write" | "atomic";

export interface Access extends Event {
  kind: AccessKind;
  buffer: number;
  /** Row-major. In workgroup memory, within the copy of the thread's own block. */
  element: number;
}

export interface Value extends Event {
  name: string;
}

/** Threads are numbered block by block, with x fastest. */
export interface Thread {
  block: Triple;
  thread: Triple;
  reads: number;
  writes: number;
  sharedReads: number;
  sharedWrites: number;
  accesses: Access[];
  values: Value[];
}

/** One op's accesses to one buffer, and how the addresses of neighbouring threads relate. */
export interface Site {
  line: number;
  kind: AccessKind;
  buffer: number;
  count: number;
  pattern: "consecutive" | "same" | "strided" | "scattered" | "single";
  stride: number | null;
}

export interface Fault {
  kind: "race" | "bounds" | "uninitialised" | "barrier";
  severity: "error" | "warning";
  line: number;
  message: string;
  launch: number | null;
  /** The barriers passed, for a fault that left no access in the trace. */
  interval: number | null;
  /** A race has two. A barrier has a thread that arrived and one that did not. */
  accesses: {
    thread: number;
    kind: AccessKind | "barrier";
    line: number;
    buffer: number | null;
    element: number | null;
  }[];
}

export interface Trace extends Launch {
  intervals: number;
  truncated: boolean;
  buffers: TracedBuffer[];
  threads: Thread[];
  sites: Site[];
  faults: Fault[];
}

export interface Traced {
  launches: (Launch & { traceable: boolean })[];
  /** Null if no launch is small enough. */
  trace: Trace | null;
}
