// What Compare and the compiler say to each other. `kernelpad/page/comparing.py` is the other side.

import type { Diagnostic, Difference, Options, Setup, Staged } from "../protocol";

export interface Contender extends Options {
  name: string;
  source: string;
  /** What each pass of its pipeline made. */
  stages: { name: string; listing: Staged }[];
}

export interface CompareRequest extends Omit<Setup, "source"> {
  /** Two, or one whose steps are compared. */
  sides: Contender[];
  /** Of the parameters that `inputs` are for. An entry with others takes its defaults. */
  types: string[] | null;
}

/** One of the programs. All but `timing` are ready to show. */
export interface Row {
  name: string;
  time: string;
  spread: string;
  speed: string;
  answer: "" | "same" | "agrees" | "differs";
  wgsl: string;
  timing: { median: number; low: number; high: number } | null;
}

export interface Comparison {
  agrees: boolean;
  headline: string;
  details: string[];
  speed: string;
  method: string;
  usedInputs: boolean;
  rows: Row[];
  /** Of the first row that differs. */
  pictures: Difference[];
}

export interface Refusal {
  /** The side's name. */
  refused: string;
  diagnostic: Diagnostic;
}
