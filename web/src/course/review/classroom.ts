// A class's files, and the tasks to hold them to. Of a file only the name and the texts are used:
// its ticks are mere claims, and its copies of exercises are never read.

import { computed, signal } from "@preact/signals-core";
import { count, messageOf, withPlainLineEnds } from "../../ui/format";
import { decodeExercise } from "../exercise-link";
import { type HandIn, oneLine, readHandIn } from "../hand-in";
import { made } from "../saved-exercises";
import { lessons, type Task, taskOf } from "../tasks";

export interface Student {
  /** The file's name if it has no other, and numbered if it is not the only one. */
  label: string;
  name: string;
  file: string;
  /** By ID. */
  texts: Map<string, string>;
  ticks: Set<string>;
  titles: Map<string, string>;
}

export interface Column {
  title: string;
  /** Where a student's answer may be, the likeliest first. */
  ids: string[];
  /** Missing until the teacher says what it is. */
  task?: Task;
  /** Whence the task came. */
  origin: "course" | "made" | "pasted" | "unknown";
}

/** One file must not fill the table with tasks that nobody set. */
const MOST_UNKNOWN = 30;

export const students = signal<Student[]>([]);
/** Files that were not read, and why. */
export const refused = signal<{ file: string; why: string }[]>([]);
const given = signal(new Map<string, Column>());
/** IDs that the teacher has said are of a given exercise. */
const assigned = signal(new Map<string, string>());

export const answerOf = ({ texts }: Student, { ids }: Column): string | undefined =>
  ids.map((id) => texts.get(id)).find((text) => text !== undefined);

function numbered(label: string, taken: Set<string>): string {
  let [found, number] = [label, 1];
  while (taken.has(found)) found = `${label} (${++number})`;
  taken.add(found);
  return found;
}

function unknownColumns(known: Set<string>): Column[] {
  const claims = students.value.flatMap(({ texts, titles }) =>
    [...texts.keys()].filter((id) => !known.has(id)).map((id) => ({ id, title: titles.get(id) })),
  );
  const commonestFirst = <K, T>(groups: Map<K, T[]>) =>
    [...groups].sort(([, a], [, b]) => b.length - a.length);
  return commonestFirst(Map.groupBy(claims, ({ id }) => id))
    .slice(0, MOST_UNKNOWN)
    .map(([id, its]) => {
      const named = its.filter(({ title }) => title);
      const title = commonestFirst(Map.groupBy(named, (claim) => claim.title))[0]?.[0];
      return { title: `${title ?? oneLine(id)} (no link)`, ids: [id], origin: "unknown" };
    });
}

/** All that the teacher has given, whether anybody has answered it or not. */
export const exercises = computed(() =>
  [...given.value].map(([id, column]) => {
    const others = [...assigned.value].filter(([, to]) => to === id).map(([from]) => from);
    return { ...column, ids: [...column.ids, ...others] };
  }),
);

export const columns = computed((): Column[] => {
  const ofCourse = lessons.map(
    (task, at): Column => ({
      title: `${at + 1}. ${task.title}`,
      ids: [task.id],
      task,
      origin: "course",
    }),
  );
  const known = [...exercises.value, ...ofCourse];
  const isAnswered = (column: Column) =>
    students.value.some((student) => answerOf(student, column) !== undefined);
  const taken = new Set<string>();
  return [
    ...known.filter((column) => column.origin === "pasted" || isAnswered(column)),
    ...unknownColumns(new Set(known.flatMap(({ ids }) => ids))),
  ].map((column) => ({ ...column, title: numbered(column.title, taken) }));
});

export function basisOf({ origin, task }: Column): string {
  if (origin === "course") return "Marked against this site’s lesson, on new inputs.";
  if (!task) return "Paste its link to mark it. A student’s copy could have been changed.";
  const link = origin === "made" ? "the exercise that you made here" : "the link that you gave";
  const { cases } = task.standard;
  return cases
    ? `Marked against ${link}, on its ${count(cases.length, "fixed trial")}. Students know those, so your own link is stricter.`
    : `Marked against ${link}, on new inputs.`;
}

function studentOf(file: string, { name, work, exercises }: HandIn): Student {
  const texts = [...work].flatMap(([id, { text }]) =>
    text === null ? [] : [[id, withPlainLineEnds(text)] as const],
  );
  return {
    label: "",
    name,
    file,
    texts: new Map(texts),
    ticks: new Set([...work].filter(([, { done }]) => done).map(([id]) => id)),
    titles: new Map([...exercises].map(([id, { title }]) => [id, oneLine(title)])),
  };
}

const isSame = (a: Student, b: Student) =>
  a.file === b.file &&
  a.name === b.name &&
  JSON.stringify([...a.texts]) === JSON.stringify([...b.texts]);

function seat(all: Student[]): void {
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const nameOf = ({ name, file }: Student) => name || file.replace(/\.json$/i, "");
  const taken = new Set<string>();
  students.value = all
    .toSorted((a, b) => compare(nameOf(a), nameOf(b)) || compare(a.file, b.file))
    .map((student) => ({ ...student, label: numbered(nameOf(student), taken) }));
}

/** Every file is a row of its own, but for one that is here already. */
export async function addFiles(files: { path: string; file: File }[]): Promise<void> {
  const [read, failed]: [Student[], typeof refused.value] = [[], []];
  for (const { path, file } of files) {
    try {
      read.push(studentOf(oneLine(path), await readHandIn(file)));
    } catch (error) {
      failed.push({ file: oneLine(path), why: messageOf(error) });
    }
  }
  const tried = new Set(files.map(({ path }) => oneLine(path)));
  refused.value = [...refused.value.filter(({ file }) => !tried.has(file)), ...failed];
  const fresh = read.filter((student) => !students.value.some((old) => isSame(old, student)));
  seat([...students.value, ...fresh]);
}

export function remove(student: Student): void {
  seat(students.value.filter((each) => each !== student));
}

export function clear(): void {
  [students.value, refused.value, assigned.value] = [[], [], new Map()];
}

async function columnOf(fragment: string, origin: Column["origin"]): Promise<Column> {
  const exercise =
    (await decodeExercise("exercise", fragment)) ?? (await decodeExercise("edit", fragment));
  if (!exercise) throw new Error("It is not an exercise’s link.");
  const task = taskOf(exercise);
  return { title: oneLine(task.title), ids: [task.id, ...task.formerIds!], task, origin };
}

function give(column: Column): void {
  given.value = new Map(given.value).set(column.ids[0], column);
}

/** Gives what was wrong with any of them. */
export async function addLinks(text: string): Promise<string[]> {
  const fragments = text.match(/#[\w-]+(?:\.[\w-]+)?/g) ?? [""];
  const problems: string[] = [];
  for (const [at, fragment] of fragments.entries()) {
    const which = fragments.length > 1 ? `Link ${at + 1}: ` : "";
    await columnOf(fragment, "pasted").then(give, (e) => problems.push(which + messageOf(e)));
  }
  return problems;
}

const recalled = new Map<string, string>();

export async function recallMade(): Promise<void> {
  for (const [id, { link }] of made.all()) {
    if (!link || recalled.get(id) === link) continue;
    recalled.set(id, link);
    // One that is damaged shows as an exercise without a link.
    await columnOf(link, "made").then(give, () => {});
  }
}

export function assign(unknown: Column, exerciseId: string): void {
  assigned.value = new Map(assigned.value).set(unknown.ids[0], exerciseId);
}
