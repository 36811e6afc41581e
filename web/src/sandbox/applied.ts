// Reads what a pipeline came to. From the sandbox that is whatever a stranger's Python chose to say,
// so it is built anew, field by field, and the compiler then reads its IR like any other text.

import { isObject } from "../link";
import type { Diagnostic, PassInfo, Stage, Staged } from "../protocol";

export interface Problem extends Diagnostic {
  pythonLine: number | null;
}

export interface Applied {
  /** The IR after the last pass, or null if there is a problem. */
  staged: Staged | null;
  /** The parsed source, and then each pass that finished. */
  stages: (Stage & { listing: Staged })[];
  printed: string;
  /** Those that the Python defines. */
  passes: PassInfo[];
  problem: Problem | null;
}

export const MOST_PRINTED = 100_000;
const MOST_MESSAGE = 4000;
const MOST_NAME = 200;
const MOST_ITEMS = 1000;

function refuse(): never {
  throw new TypeError("This is not what a pipeline gives.");
}

const record = (json: unknown) => (isObject(json) ? json : refuse());
const text = (json: unknown, most = Infinity) =>
  typeof json === "string" ? json.slice(0, most) : refuse();
const whole = (json: unknown) =>
  Number.isSafeInteger(json) && (json as number) >= 0 ? (json as number) : refuse();
const list = <T>(json: unknown, item: (json: unknown) => T, most = Infinity) =>
  Array.isArray(json) && json.length <= most ? json.map((each) => item(each)) : refuse();

const counted = (json: unknown) => whole(json) || refuse();
const optional = (json: unknown) => (json === null ? null : whole(json));

function noteOf(json: unknown): Staged["notes"][number] {
  const { line, column, message } = record(json);
  return { line: optional(line), column: optional(column), message: text(message, MOST_MESSAGE) };
}

function stageOf(json: unknown): Applied["stages"][number] {
  const { name, summary, changed, listing } = record(json);
  const { text: ir, origins, columns, notes, part } = record(listing);
  return {
    phase: "pipeline",
    name: text(name, MOST_NAME),
    summary: text(summary, MOST_MESSAGE),
    changed: changed === true,
    listing: {
      text: text(ir),
      origins: list(origins, (lines) => list(lines, counted, 1)),
      columns: list(columns, whole),
      notes: list(notes, noteOf, MOST_ITEMS),
      part: optional(part),
    },
  };
}

function passOf(json: unknown): PassInfo {
  const { name, summary, options } = record(json);
  const optionOf = (option: unknown) => ({
    name: text(record(option).name, MOST_NAME),
    type: text(record(option).type, MOST_NAME),
    summary: text(record(option).summary, MOST_MESSAGE),
  });
  return {
    name: text(name, MOST_NAME),
    summary: text(summary, MOST_MESSAGE),
    group: "plugin",
    options: list(options, optionOf, MOST_ITEMS),
  };
}

export function problemOf(message: string, place: Partial<Problem> = {}): Problem {
  return { severity: "error", line: null, column: null, pythonLine: null, message, ...place };
}

function errorOf(json: unknown): Problem {
  const error = record(json);
  const [line, column] = [error.line, error.column].map(optional);
  const message = text(error.message, MOST_MESSAGE);
  if (error.where === "python") return problemOf(message, { pythonLine: line });
  if (error.where === "pipeline") return problemOf(message, { pipelineColumn: column ?? 0 });
  return problemOf(message, { line, column });
}

export function failure(problem: Problem, printed = ""): Applied {
  return { staged: null, stages: [], printed, passes: [], problem };
}

/** Throws if `json` has another shape than `run_pipeline` gives. */
export function appliedOf(json: unknown): Applied {
  const outcome = record(json);
  const stages = list(outcome.stages, stageOf, MOST_ITEMS);
  const problem = outcome.error === null ? null : errorOf(outcome.error);
  return {
    staged: problem ? null : (stages.at(-1)?.listing ?? refuse()),
    stages,
    printed: text(outcome.printed, MOST_PRINTED),
    passes: list(outcome.passes, passOf, MOST_ITEMS),
    problem,
  };
}
