// What the course and its marker say to each other. `kernelpad/course/marking.py` is the other side.

import type { Diagnostic, Preset, Triple } from "../protocol";
import type { Traced } from "../threads/trace";

/** By name; docs/teaching.md lists them. */
export type Limits = Record<string, number | boolean | string | string[]>;

/** What a teacher asks for one argument. Whatever is left out takes the marker's own rule. */
export interface Wish {
  /** Of a number, in the first trial. */
  value?: string;
  range?: [number, number];
  preset?: Preset;
  /** A text names an integer argument. */
  shape?: (number | string)[];
}

/** What an answer is held to. */
export interface Standard {
  /** Empty where there are `cases`. */
  solution: string;
  limits: Limits;
  entry?: string;
  grid?: Triple;
  block?: Triple;
  inputs?: (Wish | null)[];
  /** Inputs with their results, which only `kernelpad/course/cases.py` reads. */
  cases?: object[];
  /** With `cases`, it says what the arguments are. */
  starter?: string;
}

/** A program that a student's pass is tried on: see `kernelpad/course/exercise.py`. */
export interface Trial {
  title: string;
  source: string;
  meaning: string;
  ops: Record<string, number>;
  limits: Limits;
}

/** A task whose answer is Python, which defines the pass `pipeline`. The sample is the first trial. */
export interface PassTask {
  pipeline: string;
  trials: Trial[];
}

/** What the pass made of one trial, or else why it made nothing, and on which line of Python. */
export type Attempt = { text: string } | { text: null; problem: string; line: number | null };

export interface Goal {
  label: string;
  met: boolean;
  /** What is wrong and what to do. Plain text. */
  advice: string;
  line: number | null;
}

/** An argument or a result, through a window that begins at `start`. Tables go by rows. */
export interface Value {
  name: string;
  shape: number[];
  start: number[];
  /** `null` for a result, and for an array that starts as zeros. */
  given: string[][] | null;
  /** `null` for an input. */
  expected: string[][] | null;
  /** `null` for an input, and if the answer did not run to its end. */
  actual: string[][] | null;
  wrong: boolean[][];
}

export interface Marks {
  passed: boolean;
  goals: Goal[];
  diagnostics: Diagnostic[];
  values: Value[];
  launches: Traced["launches"];
  /** These two make the same inputs again, for the thread view. */
  seed: number;
  trial: number;
}

export interface PassMarks extends Marks {
  /** The trial that they are of: the first that failed, else the sample. */
  shown: number;
}

/** Whether an exercise is fit to be sent: see `kernelpad/course/authoring.py`. */
export interface Vetted {
  /** Empty if it is. */
  problem: string;
  /** Which the marks are of. */
  program: "solution" | "starter";
  marks: Marks;
  /** Whether any input is new at each check. */
  varies: boolean;
}
