// Drafts in `localStorage`, a key each so that tabs never write over each other's. The format is in
// docs/playground.md.

import { signal } from "@preact/signals-core";
import type { Shared } from "../../link";

export interface Draft {
  id: string;
  /** Milliseconds since 1970. */
  updated: number;
  program: Shared;
}

const VERSION = 1;
const PREFIX = "kernelpad.draft.";
const TAB_KEY = "kernelpad.tab";

/** Drafts that the browser would not store. They last as long as the page. */
export const unstored = signal<Draft[]>([]);

/** Null for what is missing, damaged or of another version. Those keys are left as they are. */
function load(
  storage: () => Storage,
  key: string,
): { id?: string; updated: number; program: Shared } | null {
  try {
    const stored = JSON.parse(storage().getItem(key) ?? "null");
    return stored?.version === VERSION && typeof stored.program?.source === "string"
      ? stored
      : null;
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
  const draft = stored && { id, updated: Number(stored.updated) || 0, program: stored.program };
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
  const { id, updated, program } = draft;
  const stored = succeeds(() =>
    localStorage.setItem(PREFIX + id, JSON.stringify({ version: VERSION, updated, program })),
  );
  const others = unstored.peek().filter((held) => held.id !== id);
  unstored.value = stored ? others : [...others, draft];
}

export function removeDraft(id: string): void {
  succeeds(() => localStorage.removeItem(PREFIX + id));
  unstored.value = unstored.peek().filter((held) => held.id !== id);
}

/** What this tab showed before a reload; `id` is set if that was a draft. */
export const readTab = () => load(() => sessionStorage, TAB_KEY);

export function writeTab(id: string | undefined, program: Shared): void {
  const stored = succeeds(() =>
    sessionStorage.setItem(TAB_KEY, JSON.stringify({ version: VERSION, id, program })),
  );
  // An older text must not come back in place of this one.
  if (!stored) succeeds(() => sessionStorage.removeItem(TAB_KEY));
}
