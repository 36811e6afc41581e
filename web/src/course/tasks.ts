// Lessons and teachers' exercises, in the one shape that the page shows.

import { el } from "../ui/dom";
import type { Exercise } from "./exercise-link";
import { plainProse } from "./prose";
import type { PassTask, Standard } from "./protocol";

export interface Task {
  /** What its progress is kept under, and for a lesson its address. */
  id: string;
  title: string;
  /** Stands above the title. */
  place: string;
  text: DocumentFragment;
  task: DocumentFragment;
  hints: DocumentFragment[];
  starter: string;
  standard: Standard;
  /** Set where the starter and the solution are Python. */
  pass?: PassTask;
}

function lessonOf(template: HTMLTemplateElement, index: number, all: unknown[]): Task {
  const { id, title, part, starter, solution, limits, pipeline, trials } = JSON.parse(
    template.dataset.lesson!,
  );
  const [text, task, ...hints] = [...template.content.querySelectorAll("template")].map(
    ({ content }) => content,
  );
  const place = `Lesson ${index + 1} of ${all.length} · ${part}`;
  const pass = pipeline ? { pipeline, trials } : undefined;
  return { id, title, place, text, task, hints, starter, standard: { solution, limits }, pass };
}

export const lessons: Task[] = [
  ...document.querySelectorAll<HTMLTemplateElement>("template[data-lesson]"),
].map(lessonOf);

/** FNV-1a. It only has to tell one student's exercises apart. */
function fingerprint(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36);
}

export function standardOf({ solution, limits, entry, grid, block }: Exercise): Standard {
  return { solution, limits, entry, grid, block };
}

/** A teacher can reword the task or the hints and send a new link, and the students' work stays. */
export function taskOf(exercise: Exercise): Task {
  const { title, starter, solution, limits } = exercise;
  const text = new DocumentFragment();
  text.append(
    el("p", { className: "aside" }, "This exercise lives in its link. Keep that to come back."),
  );
  return {
    id: `exercise-${fingerprint(JSON.stringify([starter, solution, Object.entries(limits).sort()]))}`,
    title: title || "Exercise",
    place: "Exercise",
    text,
    task: plainProse(exercise.task),
    hints: exercise.hints.map(plainProse),
    starter,
    standard: standardOf(exercise),
  };
}
