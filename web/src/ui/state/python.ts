// Decides where a workspace's pipeline runs, and whether its Python may.

import { computed, type ReadonlySignal, signal } from "@preact/signals-core";
import { type Client, Stopped } from "../../client";
import { stepsOf } from "../../editor/pipeline-text";
import { isWritten } from "../../link";
import type { Compiled, Options } from "../../protocol";
import { type Applied, appliedOf, failure, problemOf } from "../../sandbox/applied";
import type { Sandbox } from "../../sandbox/sandbox";
import { messageOf } from "../format";
import type { Program, Recipe } from "./program";

const NOT_RUN =
  "The pipeline needs the code in the Python tab, which runs only when you press Run Python.";

export const awaitsPress = ({ diagnostics }: Compiled): boolean =>
  diagnostics[0]?.message === NOT_RUN;

/** Told without running it. A pass of the user's wins over a built-in one of its name. */
const mayDefine = (python: string, passes = "") =>
  stepsOf(passes).some(({ name }) => python.includes(`"${name}"`) || python.includes(`'${name}'`));

export class Python {
  readonly #sandbox = signal<Sandbox | null>(null);
  readonly #isArriving = signal(false);
  readonly state = computed(() =>
    this.#isArriving.value ? "loading" : (this.#sandbox.value?.state.value ?? "idle"),
  );
  /** What the pipeline or the Python last came to when that ran. It outlasts edits. */
  readonly last = signal<Applied | null>(null);
  readonly printed = computed(() =>
    this.state.value === "running"
      ? this.#sandbox.value!.printed.value
      : (this.last.value?.printed ?? ""),
  );

  #presses = 0;
  /** The press whose Python had to be ended, and why. It does not start again by itself. */
  #ended: { press: number; applied: Applied } | null = null;
  #pressOfLast = 0;

  constructor(
    private readonly program: Program,
    private readonly client: Client,
  ) {}

  /** From now on a change to the Python, or opening a program, takes back what a press allowed. */
  start(opened: ReadonlySignal<unknown>): void {
    const { python, allowed } = this.program;
    python.subscribe((text) => {
      if (allowed.peek()?.python === text) return;
      allowed.value = null;
      if (this.state.peek() !== "idle") this.#sandbox.peek()?.stop();
    });
    opened.subscribe(() => {
      this.#sandbox.peek()?.stop();
      this.last.value = null;
    });
  }

  /** The Run Python button, and the only way to let Python run: this very text, until it changes. */
  readonly press = (): void => {
    if (this.state.peek() === "running") this.#sandbox.peek()?.stop();
    this.program.allowed.value = { python: this.program.python.peek(), press: ++this.#presses };
  };

  stop(): void {
    if (this.state.peek() === "idle") return;
    this.#sandbox.peek()?.stop();
    if (this.#isArriving.peek()) this.program.allowed.value = null;
  }

  /** Another text or pipeline, through the Python that the reader has allowed. Null if none is. */
  apply(request: { source: string } & Options): Promise<Applied | null> {
    const { source, staged: _, ...options } = request;
    return this.#run(source, { ...this.program.recipe.peek(), options });
  }

  /** The program's own pipeline. Never rejects. */
  async follow(source: string, recipe: Recipe): Promise<Applied> {
    const { options, python, press } = recipe;
    const last = this.last.peek();
    // With no pipeline, an edit of the source gives the Python nothing new to do.
    if (last && !options.passes && press === this.#pressOfLast)
      return { ...last, problem: last.problem?.pythonLine ? last.problem : null };
    const generation = this.program.generation.peek();
    const ran = await this.#run(source, recipe);
    if (ran && generation === this.program.generation.peek())
      [this.last.value, this.#pressOfLast] = [ran, press];
    if (ran) return ran;
    const waiting = failure(problemOf(NOT_RUN, { severity: "note" }));
    if (isWritten(python) && mayDefine(python, options.passes)) return waiting;
    return this.#runBuiltIn(source, options);
  }

  async #runBuiltIn(source: string, options: Options): Promise<Applied> {
    try {
      return appliedOf(await this.client.applyPipeline({ source, ...options }));
    } catch (error) {
      if (error instanceof Stopped) return this.#runBuiltIn(source, options);
      return failure(problemOf(messageOf(error)));
    }
  }

  async #run(source: string, { options, python, press }: Recipe): Promise<Applied | null> {
    const isAllowed = () => this.program.allowed.peek()?.press === press;
    if (python === undefined || !isAllowed()) return null;
    if (this.#ended?.press === press) return this.#ended.applied;
    let applied: Applied;
    try {
      const sandbox = await this.#load();
      if (!isAllowed()) return null;
      applied = await sandbox.run({ source, passes: "", ...options, python });
      if (sandbox.isAlive) return applied;
    } catch (error) {
      if (!isAllowed()) return null;
      const why = error instanceof Stopped ? "was stopped" : `did not load (${messageOf(error)})`;
      const problem = problemOf(`Python ${why}. Press Run Python to run it again.`);
      applied = failure(problem, this.#sandbox.peek()?.printed.peek());
    }
    this.#ended = { press, applied };
    return applied;
  }

  async #load(): Promise<Sandbox> {
    if (!this.#sandbox.peek()) {
      this.#isArriving.value = true;
      const { Sandbox } = await import("../../sandbox/sandbox").finally(() => {
        this.#isArriving.value = false;
      });
      this.#sandbox.value ??= new Sandbox();
    }
    return this.#sandbox.peek()!;
  }
}
