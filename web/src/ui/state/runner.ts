// Run, Check, Tune, Step, Play and Stop.

import { batch, computed, effect, signal, untracked } from "@preact/signals-core";
import type { Events } from "../../client";
import type { Diagnostic, Entry, Outcome } from "../../protocol";
import { dismiss, notify } from "../notices";
import { compileNow, diagnosticOf, started } from "./compiler";
import { entry, generation, settings, source } from "./program";
import {
  dropSession,
  keyOfArrays,
  openSession,
  previewInputs,
  renewPreview,
  requestFor,
  revision,
  session,
  showChecked,
  wantedArraysKey,
} from "./session";
import { bind, entryOf, type Settings, scalarsOf } from "./settings";
import { client, startFailure } from "./worker";

/** How the last run ended. `outcome` is null if it never reached the entry. */
export interface Report {
  source: string;
  /** The inputs, options and device that it ran with, as `inputsKey` gives them. */
  inputs: string;
  ending: "done" | "error" | "stopped";
  diagnostics: Diagnostic[];
  outcome: Outcome | null;
}

type Activity = "calling" | "playing";
type Job = "run" | "step" | "check" | "tune" | "play" | "replay";
type Ending = Omit<Report, "source" | "inputs">;

export const activity = signal<Activity | null>(null);
export const report = signal<Report | null>(null);
export const progress = signal<Events["progress"] | null>(null);
/** Play goes on until the call under way returns, which may be never. */
export const pauseWanted = signal(false);

export const isChecking = signal(false);

const keyOfInputs = (chosen: Entry | null, using: Settings) =>
  JSON.stringify([keyOfArrays(chosen, using), scalarsOf(chosen, using)]);
const inputsKey = computed(() => keyOfInputs(entry.value, settings.value));

/** Why the report no longer describes what is on the page, if it does not. */
export const staleness = computed(() => {
  if (!report.value) return "";
  if (report.value.source !== source.value) return "From before your edit";
  const isStale =
    !activity.value && report.value.outcome && report.value.inputs !== inputsKey.value;
  return isStale ? "From other inputs" : "";
});

export const pageState = computed(() => {
  if (activity.value) return "running";
  if (startFailure.value) return "error";
  if (report.value && report.value.ending !== "stopped") return report.value.ending;
  return started.value ? "ready" : "loading";
});

/** An attempt that is no longer the newest has been stopped or replaced, and changes nothing more. */
let newestAttempt = 0;
let inputsAtStart = "";

const failed = (diagnostics: Diagnostic[]): Ending => ({
  ending: "error",
  diagnostics,
  outcome: null,
});

function endingOf(outcome: Outcome, earlier: Diagnostic[] = []): Ending {
  return {
    ending: outcome.ok ? "done" : "error",
    diagnostics: [...earlier, ...outcome.diagnostics],
    outcome,
  };
}

function countCall({ ok, arrays }: Outcome): void {
  const open = session.peek();
  if (!open) return;
  const painted = open.painted.length > 0 ? arrays.map(({ id }) => id) : [];
  session.value = { ...open, arrays, calls: open.calls + 1, failed: !ok, painted };
}

async function callOnce(
  scalars: Record<number, string>,
  isNewest: () => boolean,
  tune: boolean,
): Promise<Outcome> {
  const outcome = await client.call({ scalars, timeline: !tune, tune });
  if (isNewest()) countCall(outcome);
  return outcome;
}

async function playUntilPaused(text: string, isNewest: () => boolean): Promise<Outcome | null> {
  if (pauseWanted.peek()) return null;
  let last: Outcome | null = null;
  const unsubscribe = client.on("frame", ({ outcome }) => {
    if (!isNewest()) return;
    last = outcome;
    batch(() => {
      countCall(outcome);
      report.value = { source: text, inputs: inputsKey.peek(), ...endingOf(outcome) };
    });
  });
  await client.play(scalarsOf(entry.peek(), settings.peek())).finally(unsubscribe);
  return last;
}

const activityOf = (job: Job): Activity =>
  job === "play" || job === "replay" ? "playing" : "calling";

async function perform(job: Job, isNewest: () => boolean): Promise<Ending | null> {
  const [text, atClick] = [source.peek(), settings.peek()];
  const compiled = await compileNow();
  if (!isNewest()) return null;
  if (!compiled.ok) return failed(compiled.diagnostics);

  const using = bind(atClick, compiled);
  const chosen = entryOf(compiled, using);
  inputsAtStart = keyOfInputs(chosen, using);
  if (job === "check") {
    dropSession();
    const key = keyOfArrays(chosen, using);
    const outcome = await client.check(...requestFor(text, chosen, using));
    if (isNewest()) showChecked(text, key, outcome);
    return endingOf(outcome);
  }
  const isSpent = session.peek()?.failed || session.peek()?.checkedOn;
  const open = ["run", "replay", "tune"].includes(job) || isSpent ? null : session.peek();
  const reusable = open?.source === text && open.arraysKey === keyOfArrays(chosen, using);
  const opened = reusable ? { ok: true, diagnostics: [] } : await openSession(text, chosen, using);
  if (!isNewest()) return null;
  if (!opened.ok) return failed(opened.diagnostics);

  const outcome = await (activityOf(job) === "playing"
    ? playUntilPaused(text, isNewest)
    : callOnce(scalarsOf(chosen, using), isNewest, job === "tune"));
  return outcome && endingOf(outcome, opened.diagnostics);
}

async function attempt(job: Job): Promise<void> {
  if (activity.peek() === "calling") return;
  if (activity.peek() === "playing") pause();
  const [turn, text] = [++newestAttempt, source.peek()];
  const isNewest = () => turn === newestAttempt;
  dismiss("lost");
  batch(() => {
    pauseWanted.value = false;
    activity.value = activityOf(job);
    isChecking.value = job === "check";
    report.value = null;
    progress.value = null;
  });
  const ending = await perform(job, isNewest).catch((error) => failed([diagnosticOf(error)]));
  if (!isNewest()) return;
  batch(() => {
    // Play has followed the inputs, and its last frame knows which they were.
    const inputs = report.peek()?.inputs ?? inputsAtStart;
    report.value = ending && { source: text, inputs, ...ending };
    activity.value = null;
    revision.value++;
  });
}

export const run = () => attempt("run");
export const check = () => attempt("check");
export const tune = () => attempt("tune");
export const step = () => attempt("step");
export const play = () => attempt("play");

export function pause(): void {
  pauseWanted.value = true;
  // If the worker is gone, the request to play reports it.
  client.pause().catch(() => {});
}

export function stop(): void {
  if (!activity.peek()) return;
  newestAttempt++;
  void client.stop();
  batch(() => {
    dropSession();
    report.value = {
      source: source.peek(),
      inputs: inputsKey.peek(),
      ending: "stopped",
      diagnostics: [],
      outcome: null,
    };
    activity.value = null;
  });
}

function forgetResults(): void {
  batch(() => {
    stop();
    dropSession();
    report.value = null;
    renewPreview();
  });
}

/** Back to the inputs. A simulation that is playing starts over. */
export function reset(): void {
  if (activity.peek() === "playing") void attempt("replay");
  else forgetResults();
}

function whilePlaying(action: () => void): () => void {
  return () => activity.peek() === "playing" && untracked(action);
}

export function setUpRunner(): void {
  generation.subscribe(forgetResults);
  source.subscribe(whilePlaying(pause));
  wantedArraysKey.subscribe(whilePlaying(() => session.peek() && reset()));
  previewInputs(() => !activity.value);

  effect(() => {
    const scalars = scalarsOf(entry.value, settings.value);
    if (activity.peek() === "playing") client.setScalars(scalars).catch(() => {});
  });

  client.on("progress", (now) => {
    progress.value = now;
  });
  client.on("lost", ({ message }) => {
    dropSession();
    notify({ topic: "lost", text: message, problem: true });
  });
  client.on("restart", ({ cause }) => {
    dropSession();
    if (cause === "stop") renewPreview();
  });
}
