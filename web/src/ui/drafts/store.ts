// Drafts in `localStorage`, a key each so that tabs never write over each other's. The format is in
// docs/playground.md.

import { signal } from "@preact/signals-core";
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

const VERSION = 1;
const PREFIX = "kernelpad.draft.";
const TAB_KEY = "kernelpad.tab";

/** Drafts that the browser would not store. They last as long as the page. */
export const unstored = signal<Draft[]>([]);

const areForms = (stored?: Forms) =>
  Array.isArray(stored?.homes) &&
  Array.isArray(stored.forms) &&
  stored.forms.every((form) => [form?.fields, form?.spare].every(Array.isArray));

/** Null for what is missing, damaged or of another version. Those keys are left as they are. */
function load(
  storage: () => Storage,
  key: string,
): (Kept & { id?: string; updated: number }) | null {
  try {
    const { version, id, updated, program, inputs, file } = JSON.parse(storage().getItem(key)!);
    if (version !== VERSION || typeof program.source !== "string") return null;
    const kept = { program, inputs: areForms(inputs) ? inputs : undefined, file };
    return { id, updated: Number(updated) || 0, ...kept };
  } catch {
    return null;
  }
}

/** Storage can be full, and merely naming it throws where it is blocked. */
function succeeds(change: () => void): boolean {
  try {
    change();
    return true;
  } catch {
    return false;
  }
}

export function readDraft(id: string): Draft | null {
  const stored = load(() => localStorage, PREFIX + id);
  const draft = stored && { ...stored, id };
  return unstored.peek().find((held) => held.id === id) ?? draft;
}

/** Newest first. */
export function listDrafts(): Draft[] {
  const ids = new Set(unstored.peek().map(({ id }) => id));
  succeeds(() => {
    for (const key of Object.keys(localStorage))
      if (key.startsWith(PREFIX)) ids.add(key.slice(PREFIX.length));
  });
  return [...ids].flatMap((id) => readDraft(id) ?? []).sort((a, b) => b.updated - a.updated);
}

export function writeDraft(draft: Draft): void {
  const { id, ...rest } = draft;
  const stored = succeeds(() =>
    localStorage.setItem(PREFIX + id, JSON.stringify({ version: VERSION, ...rest })),
  );
  const others = unstored.peek().filter((held) => held.id !== id);
  unstored.value = stored ? others : [...others, draft];
}

export function removeDraft(id: string): void {
  succeeds(() => localStorage.removeItem(PREFIX + id));
  unstored.value = unstored.peek().filter((held) => held.id !== id);
}

/** Whether any draft holds `text`, one that is damaged or of another version too. */
export function isMentioned(text: string): boolean {
  const drafts = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
  const own = [sessionStorage.getItem(TAB_KEY), JSON.stringify(unstored.peek())];
  return [...drafts.map(([, value]) => value), ...own].some((value) => value?.includes(text));
}

/** What this tab showed before a reload; `id` is set if that was a draft. */
export const readTab = () => load(() => sessionStorage, TAB_KEY);

export function writeTab(id: string | undefined, kept: Kept): void {
  const stored = succeeds(() =>
    sessionStorage.setItem(TAB_KEY, JSON.stringify({ version: VERSION, id, ...kept })),
  );
  // An older text must not come back in place of this one.
  if (!stored) succeeds(() => sessionStorage.removeItem(TAB_KEY));
}
