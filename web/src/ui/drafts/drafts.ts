// The stored drafts, and what this tab shows. The format is in docs/playground.md.

import { signal } from "@preact/signals-core";
import { Store, type Stored } from "../../store";
import type { Forms } from "../state/forms";
import type { Work } from "../state/program";

export interface Kept extends Work {
  /** The name of the file that it was opened from. */
  file?: string;
}

export interface Draft extends Kept {
  id: string;
  /** Milliseconds since 1970. */
  updated: number;
}

/** A program, and the draft that it is, if any. */
export type Opening = Kept & { id?: string };

const drafts = new Store("kernelpad.draft.");
const ofTab = new Store("kernelpad.", "sessionStorage");
const TAB = "tab";

const areForms = (stored?: Forms) =>
  Array.isArray(stored?.homes) &&
  Array.isArray(stored.forms) &&
  stored.forms.every((form) => [form?.fields, form?.spare].every(Array.isArray));

function checked(stored: Stored): (Opening & { updated: number }) | null {
  if (stored.is !== "sound") return null;
  const { id, updated, program, inputs, file } = stored.fields as Partial<Draft>;
  if (typeof program?.source !== "string") return null;
  const kept = { program, inputs: areForms(inputs) ? inputs : undefined, file };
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
  }

  /** Whether any draft may hold `text`: one that is damaged, foreign or out of reach too. */
  mayHold(text: string): boolean {
    const texts = drafts.ids()?.map((id) => drafts.readText(id)) ?? [undefined];
    texts.push(ofTab.readText(TAB), JSON.stringify(this.unstored.peek()));
    return texts.some((each) => each === undefined || each?.includes(text));
  }

  /** What this tab showed before a reload. */
  readTab(): Opening | null {
    return checked(ofTab.read(TAB));
  }

  writeTab(id: string | undefined, kept: Kept): void {
    // An older text must not come back in place of this one.
    if (ofTab.write(TAB, { id, ...kept })) ofTab.write(TAB, null);
  }
}
