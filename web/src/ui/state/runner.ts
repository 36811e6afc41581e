// Run, Check, Tune, Step, Play and Stop.

import { batch, computed, effect, signal, untracked } from "@preact/signals-core";
import type { Events, Scalars } from "../../client";
import type { Diagnostic, Entry, Outcome } from "../../protocol";
import type { Notices } from "../notices";
import type { Backend } from "./backend";
import { type Compiler, diagnosticOf } from "./compiler";
import type { Program } from "./program";
import type { Session } from "./session";
import { bind, entryOf, type Settings, scalarsOf } from "./settings";

/** How the last run ended. `outcome` is null if it never reached the entry. */
export interface Report {
  source: string;
  /** The inputs, options and device that it ran with, as `inputsKey` gives them. */
  inputs: string;
  ending: "done" | "error" | "stopped";
  diagnostics: Diagnostic[];
  outcome: Outcome | null;
  /** Set if it ended because the inputs were refused. */
  isOfInputs?: boolean;
}

type Activity = "calling" | "playing";
type Job = "run" | "step" | "check" | "tune" | "play" | "replay";
type Ending = Omit<Report, "source" | "inputs">;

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
    isOfInputs: outcome.refusedInputs,
  };
}

const activityOf = (job: Job): Activity =>
  job === "play" || job === "replay" ? "playing" : "calling";

export class Runner {
  readonly activity = signal<Activity | null>(null);
  readonly report = signal<Report | null>(null);
  readonly progress = signal<Events["progress"] | null>(null);
  /** What the newest call has printed so far. It stays if the call never ends. */
  readonly printed = signal("");
  /** Play goes on until the call under way returns, which may be never. */
  readonly pauseWanted = signal(false);
  readonly isChecking = signal(false);

  /** Changes with the inputs, the options and the choice of device. */
  readonly inputsKey = computed(() =>
    this.#keyOfInputs(this.program.entry.value, this.program.settings.value),
  );

  /** Why the report no longer describes what is on show, if it does not. */
  readonly staleness = computed(() => {
    const report = this.report.value;
    if (!report) return "";
    if (report.source !== this.program.source.value) return "From before your edit";
    const isStale =
      !this.activity.value && report.outcome && report.inputs !== this.inputsKey.value;
    return isStale ? "From other inputs" : "";
  });

  readonly state = computed(() => {
    const report = this.report.value;
    if (this.activity.value) return "running";
    if (this.backend.startFailure.value) return "error";
    if (report && report.ending !== "stopped") return report.ending;
    return this.compiler.started.value ? "ready" : "loading";
  });

  /** An attempt that is no longer the newest has been stopped or replaced, and changes nothing more. */
  #newestAttempt = 0;
  #inputsAtStart = "";
  #isBetweenCalls = true;

  constructor(
    private readonly program: Program,
    private readonly backend: Backend,
    private readonly compiler: Compiler,
    private readonly session: Session,
    private readonly notices: Notices,
  ) {}

  readonly run = () => this.#attempt("run");
  readonly check = () => this.#attempt("check");
  readonly tune = () => this.#attempt("tune");
  readonly step = () => this.#attempt("step");
  readonly play = () => this.#attempt("play");

  readonly pause = (): void => {
    this.pauseWanted.value = true;
    // If the worker is gone, the request to play reports it.
    this.backend.client.pause().catch(() => {});
  };

  readonly stop = (): void => {
    if (!this.activity.peek()) return;
    this.#newestAttempt++;
    void this.backend.client.stop();
    batch(() => {
      this.session.drop();
      this.report.value = {
        source: this.program.source.peek(),
        inputs: this.inputsKey.peek(),
        ending: "stopped",
        diagnostics: [],
        outcome: null,
      };
      this.activity.value = null;
    });
  };

  /** Back to the inputs. A simulation that is playing starts over. */
  readonly reset = (): void => {
    if (this.activity.peek() === "playing") void this.#attempt("replay");
    else this.#forgetResults();
  };

  /** From now on it follows the program and the worker. */
  start(): void {
    const { program, session } = this;
    const { client } = this.backend;
    const isPlaying = () => this.activity.peek() === "playing";
    const whilePlaying = (action: () => unknown) => () => isPlaying() && untracked(action);

    program.generation.subscribe(() => this.#forgetResults());
    program.source.subscribe(whilePlaying(this.pause));
    session.wantedArraysKey.subscribe(whilePlaying(() => session.held.peek() && this.reset()));
    session.previewInputs(() => !this.activity.value);

    // A refusal of the inputs has no results that would be worth keeping.
    this.inputsKey.subscribe((inputs) => {
      const report = this.report.peek();
      if (report?.isOfInputs && report.inputs !== inputs) this.report.value = null;
    });
    effect(() => {
      const scalars = scalarsOf(program.entry.value, program.settings.value);
      if (isPlaying()) client.setScalars(scalars).catch(() => {});
    });

    client.on("progress", (now) => {
      this.progress.value = now;
    });
    client.on("printed", (text) => {
      this.printed.value = (this.#isBetweenCalls ? "" : this.printed.peek()) + text;
      this.#isBetweenCalls = false;
    });
    client.on("lost", ({ message }) => {
      session.drop();
      this.notices.notify({ topic: "lost", text: message, problem: true });
    });
    client.on("restart", ({ cause }) => {
      session.drop();
      if (cause === "stop") session.renewPreview();
    });
  }

  #keyOfInputs(chosen: Entry | null, using: Settings): string {
    return JSON.stringify([this.session.keyOfArrays(chosen, using), scalarsOf(chosen, using)]);
  }

  #forgetResults(): void {
    batch(() => {
      this.stop();
      this.session.drop();
      this.report.value = null;
      this.session.renewPreview();
    });
  }

  async #attempt(job: Job): Promise<void> {
    if (this.activity.peek() === "calling") return;
    if (this.activity.peek() === "playing") this.pause();
    const [turn, text] = [++this.#newestAttempt, this.program.source.peek()];
    const isNewest = () => turn === this.#newestAttempt;
    this.notices.dismiss("lost");
    batch(() => {
      this.pauseWanted.value = false;
      this.activity.value = activityOf(job);
      this.isChecking.value = job === "check";
      this.report.value = null;
      this.progress.value = null;
      this.printed.value = "";
    });
    const ending = await this.#perform(job, isNewest).catch((error) => ({
      ...failed([diagnosticOf(error)]),
      isOfInputs: job === "check",
    }));
    if (!isNewest()) return;
    batch(() => {
      // Play has followed the inputs, and its last frame knows which they were.
      const inputs = this.report.peek()?.inputs ?? this.#inputsAtStart;
      this.report.value = ending && { source: text, inputs, ...ending };
      this.activity.value = null;
      this.session.revision.value++;
    });
  }

  async #perform(job: Job, isNewest: () => boolean): Promise<Ending | null> {
    const { session } = this;
    const [text, atClick] = [this.program.source.peek(), this.program.settings.peek()];
    const compiled = await this.compiler.compileNow();
    if (!isNewest()) return null;
    if (!compiled.ok) return failed(compiled.diagnostics);

    const using = bind(atClick, compiled);
    const chosen = entryOf(compiled, using);
    const key = session.keyOfArrays(chosen, using);
    this.#inputsAtStart = this.#keyOfInputs(chosen, using);
    if (job === "check") {
      session.drop();
      const outcome = await this.backend.client.check(...session.requestFor(text, chosen, using));
      if (isNewest()) session.showChecked(text, key, outcome);
      return endingOf(outcome);
    }
    const isSpent = session.held.peek()?.failed || session.held.peek()?.checkedOn;
    const held = ["run", "replay", "tune"].includes(job) || isSpent ? null : session.held.peek();
    const reusable = held?.source === text && held.arraysKey === key;
    const opened = reusable
      ? { ok: true, diagnostics: [] }
      : await session.open(text, chosen, using);
    if (!isNewest()) return null;
    if (!opened.ok) return { ...failed(opened.diagnostics), isOfInputs: true };

    this.printed.value = ""; // The last words of a stopped call may have come meanwhile.
    const outcome = await (activityOf(job) === "playing"
      ? this.#playUntilPaused(text, isNewest)
      : this.#callOnce(scalarsOf(chosen, using), isNewest, job === "tune"));
    return outcome && endingOf(outcome, opened.diagnostics);
  }

  async #callOnce(scalars: Scalars, isNewest: () => boolean, tune: boolean): Promise<Outcome> {
    const outcome = await this.backend.client.call({ scalars, timeline: !tune, tune });
    if (isNewest()) this.session.countCall(outcome);
    return outcome;
  }

  async #playUntilPaused(text: string, isNewest: () => boolean): Promise<Outcome | null> {
    if (this.pauseWanted.peek()) return null;
    const { client } = this.backend;
    const { entry, settings } = this.program;
    let last: Outcome | null = null;
    const unsubscribe = client.on("frame", ({ outcome }) => {
      if (!isNewest()) return;
      last = outcome;
      this.#isBetweenCalls = true;
      batch(() => {
        this.session.countCall(outcome);
        this.report.value = { source: text, inputs: this.inputsKey.peek(), ...endingOf(outcome) };
      });
    });
    await client.play(scalarsOf(entry.peek(), settings.peek())).finally(unsubscribe);
    return last;
  }
}
