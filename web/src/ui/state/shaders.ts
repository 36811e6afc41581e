// The shaders on show: the plain ones of each compile, or those that these inputs get on this device.

import { batch, computed, effect, signal } from "@preact/signals-core";
import { Stopped } from "../../client";
import type { AsRun, Listing } from "../../protocol";
import { storedTunings, whenTuningsMayChange } from "../../tunings";
import type { Backend } from "./backend";
import { diagnosticOf } from "./compiler";
import type { Compilation, Program } from "./program";
import type { Runner } from "./runner";
import type { Session } from "./session";

/** A keystroke's compile waits while the worker specialises, so that waits for a pause in typing. */
const PAUSE_MS = 500;
const NO_LISTING: Listing = { text: "", origins: [] };

interface Answer extends AsRun {
  of: Compilation;
  key: string;
  hasStages: boolean;
}

/**
 * How far As run is from the text and inputs as they stand. It is `unavailable` where no shader
 * could run, `refused` while the source has errors, and `waiting` during a run or Play.
 */
type Standing = "fresh" | "working" | "waiting" | "refused" | "unavailable";

export class Shaders {
  /** The reader's own choice, like the device that it depends on, so it is in no link or draft. */
  readonly isAsRun = signal(false);
  /** Whether a pane that shows them has any room. A presentation shows one pane at a time. */
  readonly isOnShow = signal(false);
  /** The newest for this program, however old. */
  readonly answer = signal<Answer | null>(null);

  /** Why no shader could run, if none could. */
  readonly obstacle = computed(() => {
    const { gpu, wantsCpu, startFailure } = this.backend;
    const { accepted, entry } = this.program;
    if (startFailure.value) return "The compiler did not start.";
    if (gpu.value?.available === false) return "There is no WebGPU here, so no shader runs.";
    if (wantsCpu.value) return "No shader runs on the CPU. Choose the GPU in the status bar.";
    if (!accepted.value || entry.value) return "";
    return accepted.value.result.entries.length > 0
      ? "Choose the function to call, under Inputs."
      : "There is no function to call, so no shader runs.";
  });

  readonly standing = computed((): Standing => {
    if (this.obstacle.value) return "unavailable";
    if (this.program.latest.value?.result.ok === false) return "refused";
    if (this.answer.value?.key === this.#key.value) return "fresh";
    return this.runner.activity.value ? "waiting" : "working";
  });

  /** The view on show, with the compile that it came from. */
  readonly #shown = computed(() => {
    const accepted = this.program.accepted.value;
    if (!this.isAsRun.value) return accepted && { of: accepted, wgsl: accepted.result.wgsl };
    return this.obstacle.value ? null : this.answer.value;
  });
  readonly text = computed(() => this.#shown.value?.wgsl.text ?? "");
  readonly origins = computed(() => {
    const shown = this.#shown.value;
    return shown?.of.source === this.program.source.value ? shown.wgsl : NO_LISTING;
  });
  /** Whether `text` is that of the program as it stands. */
  readonly isCurrent = computed(() =>
    this.isAsRun.value ? this.standing.value === "fresh" : this.program.current.value?.ok === true,
  );

  readonly #tuningChanges = signal(0);
  /** Changes with whatever the shaders may depend on. */
  readonly #key = computed(() => {
    const gpu = this.backend.gpu.value;
    return JSON.stringify([
      this.program.source.value,
      this.runner.inputsKey.value,
      gpu?.available && [gpu.name, this.#tunings.value[gpu.name]],
    ]);
  });
  readonly #tunings = computed(() => {
    void this.#tuningChanges.value;
    return storedTunings();
  });
  readonly #wantsStages = computed(() => this.program.view.value.pass !== undefined);
  readonly #isAsking = signal(false);

  constructor(
    private readonly program: Program,
    private readonly backend: Backend,
    private readonly session: Session,
    private readonly runner: Runner,
  ) {}

  /** From now on As run follows the text and the inputs, while it is on show and nothing runs. */
  start(): void {
    const { generation, current } = this.program;
    whenTuningsMayChange(() => this.#tuningChanges.value++);
    generation.subscribe(() => {
      this.answer.value = null;
    });

    const isFollowing = computed(() => this.isAsRun.value && this.isOnShow.value);
    const isDue = computed(() => {
      const lacksStages = this.#wantsStages.value && !this.answer.value?.hasStages;
      const standing = this.standing.value;
      const isWanted = standing === "working" || (standing === "fresh" && lacksStages);
      const isFree = !this.#isAsking.value && !this.runner.activity.value;
      return isWanted && isFree && current.value?.ok && this.backend.gpu.value !== null;
    });
    // Choosing the view is answered at once. After that, each change starts the pause again.
    let keyWhenShown: string | null = null;
    effect(() => {
      keyWhenShown = isFollowing.value ? (keyWhenShown ?? this.#key.value) : null;
      if (!isFollowing.value || !isDue.value) return;
      const timer = setTimeout(() => this.#ask(), this.#key.value === keyWhenShown ? 0 : PAUSE_MS);
      return () => clearTimeout(timer);
    });
  }

  async #ask(): Promise<void> {
    const { accepted, entry, settings, generation } = this.program;
    const [of, ofProgram] = [accepted.peek()!, generation.peek()];
    const asked = { of, key: this.#key.peek(), hasStages: this.#wantsStages.peek() };
    const [setup, blobs] = this.session.requestFor(of.source, entry.peek(), settings.peek());
    this.#isAsking.value = true;
    const found = await this.backend.client
      .asRun({ ...setup, stages: asked.hasStages }, blobs)
      .catch((error) => (error instanceof Stopped ? null : failure(error)));
    batch(() => {
      if (found && ofProgram === generation.peek()) this.answer.value = { ...found, ...asked };
      this.#isAsking.value = false;
    });
  }
}

function failure(error: unknown): AsRun {
  const diagnostics = [diagnosticOf(error)];
  return { ok: false, diagnostics, adapter: null, wgsl: NO_LISTING, stages: [] };
}
