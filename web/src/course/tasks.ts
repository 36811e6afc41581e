// Lessons and teachers' exercises, in the one shape that the page shows.

import { el } from "../ui/dom";
import { currentId, formerIds } from "./exercise-id";
import type { Exercise } from "./exercise-link";
import { plainProse } from "./prose";
import type { PassTask, Standard } from "./protocol";

export interface Task {
  /** What its progress is kept under, and for a lesson its address. */
  id: string;
  /** Others that work on it may still be under. */
  formerIds?: string[];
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

export function standardOf(exercise: Exercise): Standard {
  const { solution, limits, entry, grid, block, inputs, cases, starter } = exercise;
  return { solution, limits, entry, grid, block, inputs, ...(cases && { cases, starter }) };
}

export function taskOf(exercise: Exercise): Task {
  const text = new DocumentFragment();
  const note =
    "This exercise is now in your list of lessons. To hand it in, use Progress › Export.";
  text.append(el("p", { className: "aside" }, note));
  return {
    id: currentId(exercise),
    formerIds: formerIds(exercise),
    title: exercise.title.trim() || "Exercise",
    place: "Exercise",
    text,
    task: plainProse(exercise.task),
    hints: exercise.hints.map(plainProse),
    starter: exercise.starter,
    standard: standardOf(exercise),
  };
}
