// What the page and the sandbox's worker say to each other, by way of the frame.

import type { Options } from "../protocol";

export interface Job extends Options {
  source: string;
  passes: string;
  python: string;
}

/** The first message. The sandbox can fetch nothing, so the page hands it Python's files. */
export interface Files {
  wasm: ArrayBuffer;
  archives: ArrayBuffer[];
}

// The worker's messages are text, whose first character says what the rest is.
export const PRINTED = "p";
export const ANSWER = "a";
export const CRASHED = "c";
/** The frame's own: it has ended a worker that failed, or that said more than it may. */
export const BROKEN = "b";

/** Of one job. Later lines come with its answer. */
export const MOST_PRINTS = 1000;
export const MOST_ANSWER_LENGTH = 32 << 20;
