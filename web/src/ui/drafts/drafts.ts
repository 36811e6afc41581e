// The stored drafts. The format is in docs/playground.md.

import { signal } from "@preact/signals-core";
import { Store, type Stored } from "../../store";
import type { Forms } from "../state/forms";
import type { Work } from "../state/program";
import { type Names, namesIn } from "./names";

export interface Kept extends Work, Names {}

export interface Draft extends Kept {
  id: string;
  /** Milliseconds since 1970. */
  updated: number;
}

/** A program, and the draft that it is, if any. */
export type Opening = Kept & { id?: string };

const drafts = new Store("kernelpad.draft.");

const areForms = (stored?: Forms) =>
  Array.isArray(stored?.homes) &&
  Array.isArray(stored.forms) &&
  stored.forms.every((form) => [form?.fields, form?.spare].every(Array.isArray));

export function checked(stored: Stored): (Opening & { updated: number }) | null {
  if (stored.is !== "sound") return null;
  const { id, updated, program, inputs, ...names } = stored.fields as Partial<Draft>;
  if (typeof program?.source !== "string") return null;
  const kept = { program, inputs: areForms(inputs) ? inputs : undefined, ...namesIn(names) };
  return { id, updated: Number(updated) || 0, ...kept };
}

export class Drafts {
  /** Those that the browser would not store. They last as long as the page. */
  readonly unstored = signal<Draft[]>([]);

  read(id: string): Draft | null {
    const stored = checked(drafts.read(id));
    return this.unstored.peek().find((held) => held.id === id) ?? (stored && { ...stored, id });
  }

  /** Newest first. */
  list(): Draft[] {
    const ids = new Set([...this.unstored.peek().map(({ id }) => id), ...(drafts.ids() ?? [])]);
    return [...ids].flatMap((id) => this.read(id) ?? []).sort((a, b) => b.updated - a.updated);
  }

  write(draft: Draft): void {
    const { id, ...fields } = draft;
    const others = this.unstored.peek().filter((held) => held.id !== id);
    this.unstored.value = drafts.write(id, fields) ? [...others, draft] : others;
  }

  remove(id: string): void {
    drafts.write(id, null);
    this.unstored.value = this.unstored.peek().filter((held) => held.id !== id);
    this.storeTheRest();
  }

  /** There may be room for them by now. */
  storeTheRest(): void {
    for (const draft of this.unstored.peek()) this.write(draft);
  }

  /** Whether any draft may hold `text`: one that is damaged, foreign or out of reach too. */
  mayHold(text: string): boolean {
    const texts = drafts.ids()?.map((id) => drafts.readText(id)) ?? [undefined];
    texts.push(JSON.stringify(this.unstored.peek()));
    return texts.some((each) => each === undefined || each?.includes(text));
  }
}
