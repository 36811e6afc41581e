// A workspace's program: its text, its settings, and what the compiler last said of it.

import { batch, computed, signal } from "@preact/signals-core";
import type { ViewSettings } from "../../../../py/kernelpad/display/types";
import { optionsOf, type Shared } from "../../link";
import type { Compiled, Options } from "../../protocol";
import type { Applied } from "../../sandbox/applied";
import { byValue } from "./by-value";
import { type Forms, isFilledIn } from "./forms";
import { bindsOf, choicesOf, entryOf, type Settings, settingsOf, storable } from "./settings";
import { followedShapes } from "./shapes";
import { checkedView } from "./view";

/** All that a draft keeps: what a link would, and the forms once any is filled in. */
export interface Work {
  program: Shared;
  inputs?: Forms;
}

/** All but the text that a compile depends on. */
export interface Recipe {
  options: Options;
  /** Left out while it can have no effect. */
  python?: string;
  /** The press of Run Python that has allowed it, or 0. */
  press: number;
}

export interface Compilation {
  source: string;
  recipe: Recipe;
  /** As the compiler had them: with what the pipeline made. */
  options: Options;
  /** What the pipeline or the Python came to, if there is one. */
  applied?: Applied;
  result: Compiled;
}

export class Program {
  readonly source = signal("");
  readonly settings = signal<Settings>({ homes: [], forms: [] });
  /** The same object for as long as they stay the same. */
  readonly options = byValue(() => optionsOf(this.settings.value));
  readonly python = computed(() => this.settings.value.python ?? "");
  /** The Python that the reader has asked to run, and the number of that press. It is never stored. */
  readonly allowed = signal<{ python: string; press: number } | null>(null);
  readonly recipe = byValue((): Recipe => {
    const [options, python, allowed] = [this.options.value, this.python.value, this.allowed.value];
    const press = allowed?.python === python ? allowed.press : 0;
    return { options, python: press || options.passes ? python : undefined, press };
  });
  readonly view = signal<ViewSettings>({});
  /** Counts the programs that have been here. An edit leaves it alone. */
  readonly generation = signal(0);
  /** Counts the times that a file has filled in the inputs. */
  readonly fillings = signal(0);
  /** Counts the user's changes: to the text, the settings and the view. */
  readonly changes = signal(0);

  /** The newest compile, whether it worked or not. */
  readonly latest = signal<Compilation | null>(null);
  /** This program's newest compile that worked. It stays while an edit is half done. */
  readonly accepted = signal<Compilation | null>(null);

  /** The verdict on the text as it stands, once it is in. */
  readonly current = computed(() => {
    const latest = this.latest.value;
    const isCurrent = latest?.source === this.source.value && latest.recipe === this.recipe.value;
    return isCurrent ? latest.result : null;
  });
  readonly entry = computed(() =>
    this.accepted.value ? entryOf(this.accepted.value.result, this.settings.value) : null,
  );
  readonly binds = byValue(() => bindsOf(this.entry.value, this.settings.value));
  /** By position, the shapes that follow other inputs. */
  readonly followed = byValue(() => {
    const entry = this.entry.value;
    return followedShapes(entry?.parameters ?? [], choicesOf(entry, this.settings.value));
  });

  replace({ program, inputs }: Work): void {
    batch(() => {
      this.generation.value++;
      this.source.value = program.source;
      this.settings.value = settingsOf(program, inputs);
      this.view.value = checkedView(program.view);
      this.latest.value = null;
      this.accepted.value = null;
    });
  }

  countChange(): void {
    this.changes.value = this.changes.peek() + 1;
  }

  changeSettings(changes: Partial<Settings>): void {
    this.settings.value = { ...this.settings.peek(), ...changes };
    this.countChange();
  }

  changeView(changes: ViewSettings): void {
    this.setView({ ...this.view.peek(), ...changes });
  }

  setView(view: ViewSettings): void {
    this.view.value = view;
    this.countChange();
  }

  readonly snapshot = (): Shared => {
    const hasView = Object.values(this.view.value).some((field) => field !== undefined);
    return {
      source: this.source.value,
      ...storable(this.entry.value, this.settings.value),
      view: hasView ? checkedView(this.view.value) : undefined,
    };
  };

  work(): Work {
    const { homes, forms } = this.settings.value;
    const inputs = forms.some(isFilledIn) ? { homes, forms } : undefined;
    return { program: this.snapshot(), inputs };
  }
}
