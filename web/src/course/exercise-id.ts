// What work on an exercise is kept under. A teacher can change the wording, the comments and the
// inputs, and send a new link: the ID stays, and so does the students' work.

import type { Exercise } from "./exercise-link";

export const isExerciseId = (id: unknown): id is string =>
  typeof id === "string" && /^exercise-[a-z0-9]{1,20}$/.test(id);

/** FNV-1a. It only has to tell one class's exercises apart. */
function fingerprint(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36);
}

const idOf = (starter: string, solution: string, limits: Exercise["limits"]) =>
  `exercise-${fingerprint(JSON.stringify([starter, solution, Object.entries(limits).sort()]))}`;

const STRING_OR_COMMENT = /("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|\/\/[^\n]*/g;

function codeOf(text: string): string {
  const lines = text.replace(STRING_OR_COMMENT, "$1").split("\n");
  return lines.map((line) => line.trim() && `${line.trimEnd()}\n`).join("");
}

export const currentId = ({ id, starter, solution, limits }: Exercise): string =>
  id ?? idOf(codeOf(starter), codeOf(solution), limits);

/** A link without `formerly` is from when comments counted. This notes its ID before any edit. */
export function withFormerId(exercise: Exercise): Exercise {
  const { starter, solution, limits, formerly } = exercise;
  if (formerly) return exercise;
  return { ...exercise, formerly: { [idOf(starter, solution, limits)]: currentId(exercise) } };
}

export function formerIds(exercise: Exercise): string[] {
  const { starter, solution, limits, formerly = {}, cases } = exercise;
  const id = currentId(exercise);
  const noted = Object.keys(formerly).filter((former) => formerly[former] === id);
  const all = cases ? noted : [idOf(starter, solution, limits), ...noted];
  return [...new Set(all)].filter((former) => former !== id);
}
