// The program on the page: its text, its settings, and what the compiler last said of it.

import { batch, computed, signal } from "@preact/signals-core";
import { optionsOf, type Shared } from "../../link";
import type { Compiled, Options } from "../../protocol";
import { byValue } from "./by-value";
import { type Forms, isFilledIn } from "./forms";
import { entryOf, type Settings, settingsOf, storable } from "./settings";
import { checkedView, type ViewSettings } from "./view";

/** All that a draft keeps: what a link would, and the forms once any is filled in. */
export interface Work {
  program: Shared;
  inputs?: Forms;
}

export interface Compilation {
  source: string;
  options: Options;
  result: Compiled;
}

export const source = signal("");
export const settings = signal<Settings>({ homes: [], forms: [] });
/** The same object for as long as they stay the same. */
export const options = byValue(() => optionsOf(settings.value));
export const view = signal<ViewSettings>({});
/** Counts the programs that have been on the page. An edit leaves it alone. */
export const generation = signal(0);
/** Counts the user's changes to the settings and the view. */
export const adjustments = signal(0);

/** The newest compile, whether it worked or not. */
export const latest = signal<Compilation | null>(null);
/** This program's newest compile that worked. It stays while an edit is half done. */
export const accepted = signal<Compilation | null>(null);

/** The verdict on the text as it stands, once it is in. */
export const current = computed(() =>
  latest.value?.source === source.value && latest.value.options === options.value
    ? latest.value.result
    : null,
);
export const entry = computed(() =>
  accepted.value ? entryOf(accepted.value.result, settings.value) : null,
);

export function replaceProgram({ program, inputs }: Work): void {
  batch(() => {
    generation.value++;
    source.value = program.source;
    settings.value = settingsOf(program, inputs);
    view.value = checkedView(program.view);
    latest.value = null;
    accepted.value = null;
  });
}

export function changeSettings(changes: Partial<Settings>): void {
  settings.value = { ...settings.peek(), ...changes };
  adjustments.value = adjustments.peek() + 1;
}

export function changeView(changes: ViewSettings): void {
  view.value = { ...view.peek(), ...changes };
  adjustments.value = adjustments.peek() + 1;
}

export function snapshot(): Shared {
  const hasView = Object.values(view.value).some((field) => field !== undefined);
  return {
    source: source.value,
    ...storable(entry.value, settings.value),
    view: hasView ? checkedView(view.value) : undefined,
  };
}

export function work(): Work {
  const { homes, forms } = settings.value;
  return { program: snapshot(), inputs: forms.some(isFilledIn) ? { homes, forms } : undefined };
}
