// Marks a class's answers one after another. Equal answers are marked once.

import { computed, signal } from "@preact/signals-core";
import { Stopped } from "../../client";
import type { Sandbox } from "../../sandbox/sandbox";
import { messageOf } from "../../ui/format";
import { markAttempts, tryPass } from "../pass-marking";
import type { Marks } from "../protocol";
import { client } from "../state";
import type { Task } from "../tasks";
import { answerOf, type Column, columns, type Student, students } from "./classroom";

export interface Outcome {
  state: "passed" | "failed" | "not marked" | "waiting" | "no answer";
  marks?: Marks;
  /** Where there are no marks. */
  why?: string;
  /** Whether another try could end otherwise. */
  mayRetry?: boolean;
}

interface Answer {
  task: Task;
  text: string;
}

const TIME_LIMIT_S = 30;
const LONGEST_ANSWER = 200_000;

/** What is known of each text, for each task. */
class ByAnswer<T> {
  readonly #tasks = new WeakMap<Task, Map<string, T>>();

  get = ({ task, text }: Answer) => this.#tasks.get(task)?.get(text);

  set({ task, text }: Answer, value: T): void {
    this.#tasks.set(task, (this.#tasks.get(task) ?? new Map()).set(text, value));
  }
}

const outcomes = new ByAnswer<Outcome | undefined>();
/** The Python that was on the page when the teacher pressed the button that runs it. */
const allowed = new ByAnswer<true>();
const unhurried = new ByAnswer<true>();
const revision = signal(0);
/** So that everybody gets the same inputs. */
const seed = Math.floor(Math.random() * 2 ** 31);

export const isMarking = signal(false);
let stops = 0;
let stopping: Promise<void> | undefined;
let sandbox: Sandbox | undefined;
/** The task that the compiler has loaded everything for, which is not on a student's time. */
let prepared: Task | null = null;

/** Task by task, so that the solution runs once. Python is slowest, and comes last. */
const answers = computed(() =>
  columns.value
    .toSorted((a, b) => Number(Boolean(a.task?.pass)) - Number(Boolean(b.task?.pass)))
    .flatMap((column) =>
      students.value.flatMap((student): Answer[] => {
        const text = answerOf(student, column);
        return column.task && text !== undefined ? [{ task: column.task, text }] : [];
      }),
    ),
);

const mayRun = (answer: Answer) => !answer.task.pass || allowed.get(answer);

export const tally = computed(() => {
  const states = students.value.flatMap((student) =>
    columns.value.map((column) => outcomeOf(student, column).state),
  );
  const among = (wanted: Outcome["state"]) => states.filter((state) => state === wanted).length;
  return {
    marked: among("passed") + among("failed"),
    waiting: among("waiting"),
    unmarked: among("not marked"),
    python: answers.value.filter((answer) => !mayRun(answer)).length,
  };
});

export function outcomeOf(student: Student, column: Column): Outcome {
  revision.value;
  const [text, { task }] = [answerOf(student, column), column];
  if (text === undefined) return { state: "no answer" };
  if (!task) return { state: "not marked", why: "Give this exercise’s link to mark it." };
  const known = outcomes.get({ task, text });
  if (known) return known;
  if (mayRun({ task, text })) return { state: "waiting" };
  return { state: "not marked", why: "It is Python, which runs only at Run Python and mark." };
}

/** Python can change its own interpreter, so each answer gets a new one. */
async function runPython({ task, text }: Answer, stopsAtStart: number) {
  sandbox ??= new (await import("../../sandbox/sandbox")).Sandbox();
  if (stops !== stopsAtStart) throw new Stopped();
  try {
    // A failure to start is not the student's.
    const { source } = task.pass!.trials[0];
    const { problem } = await sandbox.run({ source, passes: "", python: "" });
    if (problem) throw new Error(problem.message);
    return await tryPass(sandbox, text, task.pass!);
  } finally {
    sandbox.stop();
  }
}

async function judge(answer: Answer): Promise<Outcome> {
  const [{ task, text }, stopsAtStart] = [answer, stops];
  if (text.length > LONGEST_ANSWER)
    return {
      state: "failed",
      why: `It is over ${LONGEST_ANSWER.toLocaleString("en")} characters.`,
    };
  const { pass, standard, starter } = task;
  const markText = (source: string) =>
    client.mark({ exercise: standard, source, seed }) as Promise<Marks>;
  let [timer, isLate] = [0, false];
  try {
    await stopping;
    if (stops !== stopsAtStart) throw new Stopped();
    if (prepared !== task) {
      const sample = pass && { text: pass.trials[0].source };
      const trials = pass?.trials.slice(0, 1);
      if (pass) await client.mark({ python: "", trials, attempts: [sample] });
      else await markText(standard.solution || starter);
      prepared = task;
    }
    const made = pass && (await runPython(answer, stopsAtStart));
    const giveUp = () => {
      isLate = true;
      stopping = client.stop();
    };
    if (!unhurried.get(answer)) timer = window.setTimeout(giveUp, TIME_LIMIT_S * 1000);
    const marks = await (made ? markAttempts(text, pass, made) : markText(text));
    return { state: marks.passed ? "passed" : "failed", marks };
  } catch (error) {
    prepared = null;
    const why = `It was ended after ${TIME_LIMIT_S} seconds. Is there a loop that never ends?`;
    if (isLate) return { state: "failed", why, mayRetry: true };
    if (error instanceof Stopped) throw error;
    return { state: "not marked", why: messageOf(error), mayRetry: true };
  } finally {
    clearTimeout(timer);
  }
}

/** Also takes up the answers that are added meanwhile. */
export async function markAll(): Promise<void> {
  if (isMarking.peek()) return;
  const next = () => answers.peek().find((answer) => !outcomes.get(answer) && mayRun(answer));
  const stopsAtStart = stops;
  isMarking.value = true;
  try {
    for (let answer = next(); answer && stops === stopsAtStart; answer = next()) {
      outcomes.set(answer, await judge(answer));
      revision.value++;
    }
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
  } finally {
    isMarking.value = false;
  }
}

/** Only for the button that says that it runs Python. */
export function allowPython(): void {
  for (const answer of answers.peek()) allowed.set(answer, true);
  revision.value++;
}

/** With no limit on its time. */
export function retry(student: Student, column: Column): void {
  const answer = { task: column.task!, text: answerOf(student, column)! };
  outcomes.set(answer, undefined);
  unhurried.set(answer, true);
  revision.value++;
}

export function stop(): void {
  if (!isMarking.peek()) return;
  stops++;
  sandbox?.stop();
  stopping = client.stop();
}
