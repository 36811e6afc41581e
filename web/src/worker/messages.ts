// What the page's `Client` and the worker say to each other.

import type { PointerMove } from "../../../py/kernelpad/display/live.js";
import type { Drawn, View } from "../../../py/kernelpad/display/types";
import type { CompareRequest, Comparison, Refusal } from "../compare/protocol";
import type {
  Archive,
  AsRun,
  Compiler,
  Export,
  Opened,
  Outcome,
  Setup,
  Tuning,
  Unpacked,
} from "../protocol";
import type { Traced } from "../threads/trace";

/** A worker of this name asks for only the limits and features that every WebGPU device has. */
export const PLAIN_WORKER = "kernelpad, default limits";

/** New values for scalar arguments, by position. */
export type Scalars = Record<number, string>;

export type GpuStatus =
  | { available: true; name: string; limits: Record<string, number>; features: string[] }
  /** `reason` is a sentence for the user. */
  | { available: false; reason: string };

export interface Frame {
  /** Calls of the entry since `play`. */
  calls: number;
  /** Of this call alone. Playing ends after one that is not `ok`. */
  outcome: Outcome;
  /** The newest that has come back from the GPU, so it may be a few frames behind the picture. */
  drawn: Drawn[] | null;
}

export interface WorkerEvents {
  /** `fraction` is the share of that part which is downloaded. Only the first precedes `ready`. */
  loading: { part: "compiler" | "numpy" | "readers" | "lab"; fraction: number };
  ready: null;
  /** Sent once per worker, usually before `ready`, and again when a lost device is replaced. */
  gpu: GpuStatus;
  /** Several times a second during a long `call`. */
  progress: { dispatches: number; ms: number };
  /** The next of what a call prints, as it runs. Its outcome has all of that again. */
  printed: string;
  frame: Frame;
  tuning: Tuning;
  pictures: ImageBitmap[];
  /** The device was lost, and with it the session's arrays. The next `open` gets a new one. */
  lost: { message: string };
  /** Python could not start. */
  failed: { message: string };
  /** Python cannot go on. */
  crashed: { message: string };
}

export interface Service
  extends Omit<
    Compiler,
    "open" | "check" | "asRun" | "trace" | "plane" | "unpack" | "export" | "compare"
  > {
  export(request: { setup: Export; blobs: Uint8Array[] }): Uint8Array;
  compare(request: { setup: CompareRequest; blobs: Uint8Array[] }): Comparison | Refusal;
  unpack(request: { archive: Archive; bytes: Uint8Array }): Unpacked;
  open(request: { setup: Setup; blobs: Uint8Array[] }): Opened;
  check(request: { setup: Setup; blobs: Uint8Array[] }): Outcome;
  asRun(request: { setup: Setup & { stages?: boolean }; blobs: Uint8Array[] }): AsRun;
  /** Null if `endTrace`, or another trace, came before it was done. */
  trace(request: { setup: Setup & { launch?: number }; blobs: Uint8Array[] }): Traced | null;
  endTrace(request: object): null;
  draw(request: View[]): Drawn[] | null;
  play(request: { scalars: Scalars }): null;
  setScalars(request: { scalars: Scalars }): null;
  /** Answers each `frame` event. */
  sawFrame(request: object): null;
  point(request: PointerMove): null;
  pause(request: object): null;
  stop(request: object): null;
}

export type Method = keyof Service;
export type Argument<M extends Method> = Parameters<Service[M]>[0];
export type Answer<M extends Method> = ReturnType<Service[M]>;

export interface ToWorker {
  id: number;
  method: Method;
  argument: unknown;
}

export type FromWorker =
  | { id: number; answer: unknown }
  | { id: number; error: string }
  | { [E in keyof WorkerEvents]: { event: E; detail: WorkerEvents[E] } }[keyof WorkerEvents];
