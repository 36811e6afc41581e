// The arrays that the worker holds for the program, and the preview of them before any run.

import { computed, effect, signal } from "@preact/signals-core";
import { Stopped } from "../../client";
import type { ArrayInfo, Diagnostic, Entry, Opened, Outcome } from "../../protocol";
import { product } from "../format";
import { diagnosticOf } from "./compiler";
import { isUpload } from "./forms";
import { accepted, current, entry, settings, source } from "./program";
import { arraysKey, choicesOf, type Settings, setupOf } from "./settings";
import { client, gpu, wantsCpu } from "./worker";

export interface Session {
  source: string;
  arraysKey: string;
  arrays: ArrayInfo[];
  /** Calls of the entry since the arrays were made. */
  calls: number;
  /** After a failed call the arrays can be looked at, but take no more calls. */
  failed?: boolean;
  /** Set if they are what a check ended with, on that device. Those too are only to be looked at. */
  checkedOn?: "gpu" | "cpu";
  /** The arrays that were painted, or that a call may have computed from those. */
  painted: string[];
}

/** A preview is made after every edit, so it has to be cheap. */
const MOST_PREVIEW_ELEMENTS = 1 << 23;

export const session = signal<Session | null>(null);
/** Goes up whenever the arrays' values have changed, except by a frame of play. */
export const revision = signal(0);
/** Why the inputs could not be made. */
export const inputProblems = signal<Diagnostic[]>([]);

/** Arrays belong to a device, so the choice of that is part of their key. */
export const keyOfArrays = (chosen: Entry | null, using: Settings): string =>
  `${wantsCpu.value} ${arraysKey(chosen, using)}`;
export const wantedArraysKey = computed(() => keyOfArrays(entry.value, settings.value));

export const requestFor = (text: string, chosen: Entry | null, using: Settings) =>
  setupOf(text, chosen, using, wantsCpu.peek() ? "cpu" : "gpu");

export const isOutOfDate = computed(
  () => session.value !== null && session.value.source !== source.value,
);

/** How many requests to make the arrays are under way. */
export const opening = signal(0);

let newestOpen = 0;

export function dropSession(): void {
  newestOpen++;
  session.value = null;
  inputProblems.value = [];
}

export async function openSession(
  text: string,
  chosen: Entry | null,
  using: Settings,
): Promise<Opened> {
  const [turn, key] = [++newestOpen, keyOfArrays(chosen, using)];
  opening.value = opening.peek() + 1;
  const opened = await client
    .open(...requestFor(text, chosen, using))
    .finally(() => opening.value--);
  if (turn !== newestOpen) return opened;
  const { ok, arrays, diagnostics } = opened;
  inputProblems.value = diagnostics.filter(({ severity }) => severity === "error");
  session.value = ok ? { source: text, arraysKey: key, arrays, calls: 0, painted: [] } : null;
  revision.value++;
  return opened;
}

export function showChecked(text: string, key: string, { arrays, onCpu }: Outcome): void {
  if (arrays.length === 0) return;
  const checkedOn = onCpu ? "cpu" : "gpu";
  session.value = { source: text, arraysKey: key, arrays, calls: 1, checkedOn, painted: [] };
}

export const hasArrays = (chosen: Entry | null): boolean =>
  chosen?.parameters.some(({ kind }) => kind === "array") ?? false;

export const isTooLargeToPreview = computed(() => {
  const choices = choicesOf(entry.value, settings.value);
  const sizes = entry.value?.parameters.map((parameter, position) => {
    const choice = choices[position];
    if (parameter.kind === "scalar") return 0;
    if (isUpload(choice)) return choice.size / 4;
    return product((choice && "shape" in choice && choice.shape) || parameter.defaultShape);
  });
  return (sizes ?? []).reduce((total, size) => total + size, 0) > MOST_PREVIEW_ELEMENTS;
});

/** A worker that a preview crashed reports its GPU again, which must not start the same preview. */
const isGpuKnown = computed(() => gpu.value !== null);
const renewals = signal(0);

export function renewPreview(): void {
  renewals.value = renewals.peek() + 1;
}

/** Shows the entry's arrays as they start, whenever `idle`. That runs nothing of the program. */
export function previewInputs(idle: () => boolean): void {
  effect(() => {
    void renewals.value;
    if (!idle() || !isGpuKnown.value || !current.value?.ok) return;
    const [text, chosen, using] = [accepted.value!.source, entry.value, settings.value];
    const open = session.peek();
    // A result is worth more than a preview, so an edit that keeps the signature keeps the result.
    if (open?.arraysKey === wantedArraysKey.value && (open.source === text || open.calls > 0))
      return;
    if (!hasArrays(chosen) || isTooLargeToPreview.value) return dropSession();
    openSession(text, chosen, using).catch((error) => {
      if (error instanceof Stopped) return;
      dropSession();
      inputProblems.value = [diagnosticOf(error)];
    });
  });
}
