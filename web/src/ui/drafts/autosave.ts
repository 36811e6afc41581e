// Keeps the program on the page as a draft, from its first edit on.

import { effect, signal } from "@preact/signals-core";
import type { Shared } from "../../link";
import { download } from "../dom";
import { dismiss, notify } from "../notices";
import { snapshot, source } from "../state/program";
import {
  type Draft,
  listDrafts,
  readDraft,
  readTab,
  removeDraft,
  unstored,
  writeDraft,
  writeTab,
} from "./store";

const SAVE_PAUSE_MS = 400;

/** The draft that the page writes to. */
export const draftId = signal<string | undefined>(undefined);

let enabled = false;
/** False for an example or a link that has not been edited: it needs no draft. */
let isUsersOwn = false;
/** The draft as this tab last read or wrote it. */
let lastSeen: Shared | null = null;

function idToWrite(program: Shared): string {
  const id = draftId.peek();
  if (id !== undefined && readDraft(id)?.program.source === lastSeen?.source) return id;
  // There is none yet, or another tab has changed it: both texts are kept.
  const twin = listDrafts().find((draft) => draft.program.source === program.source);
  return twin?.id ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
}

export function saveNow(): void {
  if (!enabled) return;
  const program = snapshot();
  if (
    isUsersOwn &&
    program.source.trim() !== "" &&
    JSON.stringify(program) !== JSON.stringify(lastSeen)
  ) {
    const id = idToWrite(program);
    writeDraft({ id, updated: Date.now(), program });
    draftId.value = id;
    lastSeen = program;
  }
  writeTab(draftId.peek(), program);
}

/** Saves the program that is leaving the page, and ties the next one to `draft`, if it has one. */
export function switchDraft(draft?: Pick<Draft, "id" | "program">): void {
  saveNow();
  draftId.value = draft?.id;
  lastSeen = draft?.program ?? null;
  isUsersOwn = draft !== undefined;
}

export function markAsUsersOwn(): void {
  isUsersOwn = true;
}

export function deleteDraft(id: string): void {
  if (id === draftId.peek()) switchDraft();
  removeDraft(id);
}

/** What this tab had before a reload, else the newest draft. */
export function lastProgram(): { id?: string; program: Shared } | undefined {
  return readTab() ?? listDrafts()[0];
}

function warnOfUnstored(): void {
  notify({
    topic: "storage",
    problem: true,
    text: "This browser's storage is full or blocked, so drafts last only until you close the page.",
    action: { label: "Download this text", run: () => download("draft.mlir", source.peek()) },
  });
}

export function setUpAutosave(): void {
  enabled = true;
  effect(() => {
    snapshot();
    const timer = setTimeout(saveNow, SAVE_PAUSE_MS);
    return () => clearTimeout(timer);
  });

  let warned = false;
  unstored.subscribe(({ length }) => {
    if (length === 0) dismiss("storage");
    else if (!warned) warnOfUnstored();
    warned = length > 0;
  });

  document.addEventListener("visibilitychange", saveNow);
  addEventListener("beforeunload", (event) => {
    saveNow();
    if (unstored.peek().length > 0) event.preventDefault();
  });
}
