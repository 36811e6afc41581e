// Exercise links: `#exercise-v1.` for students, and `#edit-v1.` for the form that made one.
// The format is in docs/teaching.md.

import { decodeFragment, encodeFragment, isObject, isTriple, LinkError } from "../link";
import { withPlainLineEnds } from "../ui/format";
import { currentId, formerIds, isExerciseId } from "./exercise-id";
import type { Limits, Standard, Wish } from "./protocol";

export interface Exercise extends Standard {
  title: string;
  task: string;
  hints: string[];
  starter: string;
  /** Set with `cases`, for it comes of the solution. */
  id?: string;
  /** IDs that it once had, and what each has become. */
  formerly?: Record<string, string>;
  /** The form's choice of link. */
  hidesSolution?: boolean;
}

type Purpose = "exercise" | "edit";

const VERSION = 1;
/** Firefox opens no longer address than 1 MiB. */
const LONGEST_FRAGMENT = 1_000_000;

export async function encodeExercise(purpose: Purpose, exercise: Partial<Exercise>) {
  const fragment = await encodeFragment(`${purpose}-v`, VERSION, exercise).catch((error) => {
    if (!(error instanceof LinkError)) throw error;
  });
  if (fragment && fragment.length <= LONGEST_FRAGMENT) return fragment;
  throw new Error("The link would be longer than browsers open. Use smaller arrays or programs.");
}

/** Field by field, so that nothing of the solution comes along. */
export function withoutSolution(exercise: Exercise, cases: object[]): Partial<Exercise> {
  const { title, task, hints, starter, limits, entry, grid, block, inputs } = exercise;
  const id = currentId(exercise);
  const formerly = Object.fromEntries(formerIds(exercise).map((former) => [former, id]));
  return { title, task, hints, starter, limits, entry, grid, block, inputs, cases, id, formerly };
}

/** Gives `null` for any other kind of fragment. */
export const decodeExercise = (purpose: Purpose, fragment: string) =>
  decodeFragment(fragment, `${purpose}-v`, VERSION, (json) => checked(json, purpose));

const isText = (json: unknown) => typeof json === "string";
const listOf = (isItem: (item: unknown) => boolean) => (json: unknown) =>
  Array.isArray(json) && json.every(isItem);
const isTexts = listOf(isText);
const isShape = listOf((size) => isText(size) || Number.isSafeInteger(size));
const isRange = (json: unknown) =>
  Array.isArray(json) && json.length === 2 && json.every(Number.isFinite);

function isWish(json: unknown): json is Wish {
  if (!isObject(json)) return false;
  const fields = { value: isText, range: isRange, preset: isText, shape: isShape };
  return Object.entries(fields).every(([name, isValid]) => !(name in json) || isValid(json[name]));
}

/** The marker refuses a name that it does not know. */
function isLimits(json: unknown): json is Limits {
  const isLimit = (limit: unknown) =>
    typeof limit === "boolean" || Number.isSafeInteger(limit) || isText(limit) || isTexts(limit);
  return isObject(json) && Object.values(json).every(isLimit);
}

function checked(json: unknown, purpose: Purpose): Exercise {
  if (!isObject(json) || !isText(json.starter)) throw new LinkError("damaged");
  const hasCases = purpose === "exercise" && listOf(isObject)(json.cases) && isExerciseId(json.id);
  if (!isText(json.solution) && !hasCases) throw new LinkError("damaged");
  const exercise: Exercise = {
    title: "",
    task: "",
    hints: [],
    limits: {},
    starter: withPlainLineEnds(json.starter),
    ...(isText(json.solution)
      ? { solution: withPlainLineEnds(json.solution) }
      : { solution: "", cases: json.cases as object[], id: json.id as string }),
  };
  const optional = {
    title: isText,
    task: isText,
    hints: isTexts,
    limits: isLimits,
    entry: isText,
    grid: isTriple,
    block: isTriple,
    inputs: listOf((input) => input === null || isWish(input)),
    formerly: (ids: unknown) => isObject(ids) && Object.entries(ids).flat().every(isExerciseId),
    hidesSolution: (choice: unknown) => typeof choice === "boolean",
  };
  for (const [name, isValid] of Object.entries(optional)) {
    if (json[name] === undefined || json[name] === null) continue;
    if (!isValid(json[name])) throw new LinkError("damaged");
    Object.assign(exercise, { [name]: json[name] });
  }
  return exercise;
}
