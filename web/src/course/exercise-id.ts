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

function idOf({ starter, solution, limits, entry, formerly }: Exercise): string {
  const parts = [starter, solution, Object.entries(limits).sort()];
  if (formerly && entry) parts.push(entry);
  return `exercise-${fingerprint(JSON.stringify(parts))}`;
}

const STRING_OR_COMMENT = /("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)|\/\/[^\n]*/g;

function codeOf(text: string): string {
  const lines = text.replace(STRING_OR_COMMENT, "$1").split("\n");
  return lines.map((line) => line.trim() && `${line.trimEnd()}\n`).join("");
}

export function currentId(exercise: Exercise): string {
  const [starter, solution] = [exercise.starter, exercise.solution].map(codeOf);
  return exercise.id ?? idOf({ ...exercise, starter, solution });
}

/**
 * A link without `formerly` is from when comments counted and the entry did not. This notes its IDs
 * before any edit.
 */
export function withFormerId(exercise: Exercise): Exercise {
  if (exercise.formerly) return exercise;
  const id = currentId({ ...exercise, formerly: {} });
  return { ...exercise, formerly: { [idOf(exercise)]: id, [currentId(exercise)]: id } };
}

export function formerIds(exercise: Exercise): string[] {
  const [{ formerly = {}, cases }, id] = [exercise, currentId(exercise)];
  const noted = Object.keys(formerly).filter((former) => formerly[former] === id);
  const all = cases ? noted : [idOf(exercise), ...noted];
  return [...new Set(all)].filter((former) => former !== id);
}
