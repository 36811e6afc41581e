// The arrays that the worker holds for the program, and the preview of them before any run.

import { computed, effect, signal } from "@preact/signals-core";
import { Stopped } from "../../client";
import type { ArrayInfo, Diagnostic, Entry, Opened, Outcome } from "../../protocol";
import type { Uploads } from "../drafts/uploads";
import { product } from "../format";
import type { Backend } from "./backend";
import { diagnosticOf } from "./compiler";
import { isUpload } from "./forms";
import type { Program } from "./program";
import { arraysKey, choicesOf, inputsOf, type Settings, scalarsOf, setupOf } from "./settings";
import { shapeOf } from "./shapes";

interface Held {
  source: string;
  arraysKey: string;
  arrays: ArrayInfo[];
  /** Calls of the entry since the arrays were made. */
  calls: number;
  /** Those that the last call returned. */
  numbers?: Outcome["numbers"];
  /** What the tensors of no axes were made from. */
  loneNumbers?: string;
  /** After a failed call the arrays can be looked at, but take no more calls. */
  failed?: boolean;
  /** Set if they are what a check ended with, on that device. Those too are only to be looked at. */
  checkedOn?: "gpu" | "cpu";
  /** The arrays that were painted, or that a call may have computed from those. */
  painted: string[];
}

/** A preview is made after every edit, so it has to be cheap. */
const MOST_PREVIEW_ELEMENTS = 1 << 23;

export const hasArrays = (entry: Entry | null): boolean =>
  entry?.parameters.some(({ kind }) => kind === "array") ?? false;

function elementsOf(entry: Entry | null, settings: Settings): number {
  const choices = inputsOf(entry, choicesOf(entry, settings));
  const sizes = entry?.parameters.map((parameter, position) => {
    const choice = choices[position];
    if (parameter.kind === "scalar") return 0;
    if (isUpload(choice) && !choice.picture) return choice.size / 4;
    return product(shapeOf(parameter, choice) ?? parameter.defaultShape);
  });
  return (sizes ?? []).reduce((total, size) => total + size, 0);
}

function loneNumbersOf(entry: Entry | null, settings: Settings): string {
  const numbers = scalarsOf(entry, settings);
  return String(entry?.parameters.map(({ kind }, at) => kind === "array" && numbers[at]));
}

export class Session {
  readonly held = signal<Held | null>(null);
  /** Goes up whenever the arrays' values have changed, except by a frame of play. */
  readonly revision = signal(0);
  /** Why the inputs could not be made. */
  readonly inputProblems = signal<Diagnostic[]>([]);
  /** How many requests to make the arrays are under way. */
  readonly opening = signal(0);

  readonly wantedArraysKey = computed(() =>
    this.keyOfArrays(this.program.entry.value, this.program.settings.value),
  );
  readonly isOutOfDate = computed(
    () => this.held.value !== null && this.held.value.source !== this.program.source.value,
  );
  readonly isTooLargeToPreview = computed(
    () => elementsOf(this.program.entry.value, this.program.settings.value) > MOST_PREVIEW_ELEMENTS,
  );

  readonly #renewals = signal(0);
  #newestOpen = 0;

  constructor(
    private readonly program: Program,
    private readonly backend: Backend,
    private readonly uploads: Uploads,
  ) {}

  /** Arrays belong to a device, so the choice of that is part of their key. */
  keyOfArrays(chosen: Entry | null, using: Settings): string {
    return `${this.backend.wantsCpu.value} ${arraysKey(chosen, using)}`;
  }

  requestFor(text: string, chosen: Entry | null, using: Settings) {
    const device = this.backend.wantsCpu.peek() ? "cpu" : "gpu";
    return setupOf(text, chosen, using, device, this.uploads.bytesOf);
  }

  drop(): void {
    this.#newestOpen++;
    this.held.value = null;
    this.inputProblems.value = [];
  }

  async open(text: string, chosen: Entry | null, using: Settings): Promise<Opened> {
    const [turn, key] = [++this.#newestOpen, this.keyOfArrays(chosen, using)];
    this.opening.value = this.opening.peek() + 1;
    const opened = await this.backend.client
      .open(...this.requestFor(text, chosen, using))
      .finally(() => this.opening.value--);
    if (turn !== this.#newestOpen) return opened;
    const { ok, arrays, diagnostics } = opened;
    this.inputProblems.value = diagnostics.filter(({ severity }) => severity === "error");
    const made = { source: text, arraysKey: key, loneNumbers: loneNumbersOf(chosen, using) };
    this.held.value = ok ? { ...made, arrays, calls: 0, painted: [] } : null;
    this.revision.value++;
    return opened;
  }

  countCall({ ok, arrays, numbers, refusedInputs }: Outcome): void {
    const held = this.held.peek();
    if (!held || refusedInputs) return;
    const painted = held.painted.length > 0 ? arrays.map(({ id }) => id) : [];
    this.held.value = { ...held, arrays, numbers, calls: held.calls + 1, failed: !ok, painted };
  }

  showChecked(text: string, key: string, { arrays, onCpu }: Outcome): void {
    if (arrays.length === 0) return;
    const checkedOn = onCpu ? "cpu" : "gpu";
    this.held.value = { source: text, arraysKey: key, arrays, calls: 1, checkedOn, painted: [] };
  }

  renewPreview(): void {
    this.#renewals.value = this.#renewals.peek() + 1;
  }

  /** Shows the entry's arrays as they start, whenever `idle`. That runs nothing of the program. */
  previewInputs(idle: () => boolean): void {
    const { current, accepted, entry, settings } = this.program;
    // A worker that a preview crashed reports its GPU again, which must not start the same preview.
    const isGpuKnown = computed(() => this.backend.gpu.value !== null);
    effect(() => {
      void this.#renewals.value;
      if (!idle() || !isGpuKnown.value || !current.value?.ok) return;
      const [text, chosen, using] = [accepted.value!.source, entry.value, settings.value];
      const held = this.held.peek();
      const fits = held?.arraysKey === this.wantedArraysKey.value;
      // A result is worth more than a preview, so an edit that keeps the signature keeps the result.
      if (fits && held.calls > 0) return;
      const isExact = held?.painted.length || held?.loneNumbers === loneNumbersOf(chosen, using);
      if (fits && held.source === text && isExact) return;
      if (!hasArrays(chosen) || this.isTooLargeToPreview.value) return this.drop();
      this.open(text, chosen, using).catch((error) => {
        if (error instanceof Stopped) return;
        this.drop();
        this.inputProblems.value = [diagnosticOf(error)];
      });
    });
  }
}
