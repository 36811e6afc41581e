// Keeps the program on the page as a draft, from its first edit on.

import { computed, effect, signal } from "@preact/signals-core";
import { optionsOf } from "../../link";
import { download } from "../dom";
import { dismiss, notify } from "../notices";
import { isFilledIn, uploadsIn } from "../state/forms";
import { settings, source, work } from "../state/program";
import {
  isMentioned,
  type Kept,
  listDrafts,
  readDraft,
  readTab,
  removeDraft,
  unstored,
  writeDraft,
  writeTab,
} from "./store";
import { newId, storeUploads, sweepUploads, uploadStates } from "./uploads";

/** A program, and the draft that it is, if any. */
export type Opening = Kept & { id?: string };

const SAVE_PAUSE_MS = 400;

/** The draft that the page writes to. */
export const draftId = signal<string | undefined>(undefined);

let enabled = false;
/** False for an example or a link that has not been edited: it needs no draft. */
let isUsersOwn = false;
let file: string | undefined;
/** The draft as this tab last read or wrote it. */
let lastSeen: Kept | null = null;
/** What another tab has done to it since. */
const meddling = signal<"changed" | "deleted" | null>(null);

/** What the user would miss if it were written over. */
function essence({ program, inputs }: Kept): string {
  const filledIn = inputs?.forms
    .filter(isFilledIn)
    .map(({ home, ...form }) => JSON.stringify(form));
  const chosen = filledIn?.sort() ?? [program.inputs, program.grid, program.block];
  return JSON.stringify([program.source, optionsOf(program), chosen]);
}

function lookForMeddling(): void {
  const id = draftId.peek();
  const stored = id === undefined ? lastSeen : readDraft(id);
  if (!lastSeen || (stored && essence(stored) === essence(lastSeen))) meddling.value = null;
  else meddling.value = stored ? "changed" : "deleted";
  if (meddling.peek() !== "deleted") dismiss("deleted");
}

function write(kept: Kept): void {
  lookForMeddling();
  let id = draftId.peek();
  // What another tab has made of the draft is kept, beside a new one.
  const isNew = id === undefined || meddling.peek() !== null;
  if (id === undefined || isNew) {
    const wanted = essence(kept);
    id = listDrafts().find((draft) => essence(draft) === wanted)?.id ?? newId();
  }
  writeDraft({ id, updated: Date.now(), ...kept });
  storeUploads(uploadsIn(kept.inputs?.forms), isNew);
  draftId.value = id;
  lastSeen = kept;
  lookForMeddling();
}

export function saveNow(): void {
  if (!enabled) return;
  const kept = { ...work(), file };
  const isChanged = JSON.stringify(kept) !== JSON.stringify(lastSeen);
  if (isUsersOwn && kept.program.source.trim() !== "" && isChanged) write(kept);
  writeTab(draftId.peek(), kept);
}

export function savedProgram(): Opening {
  saveNow();
  return { id: draftId.peek(), ...work(), file };
}

/** Saves the program that is leaving the page and gives it back, and ties the next to its draft. */
export function switchDraft(next?: Opening): Opening {
  const leaving = savedProgram();
  draftId.value = next?.id;
  file = next?.file;
  lastSeen = next?.id === undefined ? null : { program: next.program, inputs: next.inputs, file };
  isUsersOwn = lastSeen !== null;
  lookForMeddling();
  return leaving;
}

export function markAsUsersOwn(): void {
  isUsersOwn = true;
}

/** An upload makes a draft even of an example. */
export function keepUpload(): void {
  markAsUsersOwn();
  saveNow();
}

const statesOfUploads = computed(() =>
  uploadsIn(settings.value.forms).map(({ id }) => uploadStates.value[id]),
);

export const draftState = computed(() => {
  if (draftId.value === undefined) return "";
  if (meddling.value === "changed") return "Changed in another tab";
  const isRefused =
    unstored.value.some(({ id }) => id === draftId.value) ||
    statesOfUploads.value.includes("refused");
  if (isRefused || meddling.value === "deleted") return "Not saved";
  return statesOfUploads.value.includes("storing") ? "Saving…" : "Draft saved";
});

export function deleteDraft(id: string): void {
  if (id === draftId.peek()) switchDraft();
  removeDraft(id);
}

/** What this tab had before a reload, else the newest draft. */
export function lastProgram(): Opening | undefined {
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

function warnOfRefusedUpload(): void {
  const text =
    "This browser's storage is full or blocked, so an uploaded array lasts only until you close the page.";
  notify({ topic: "upload", problem: true, text });
}

function warnOfDeletion(): void {
  notify({
    topic: "deleted",
    problem: true,
    text: "Another tab has deleted this draft.",
    action: { label: "Save it again", run: () => write({ ...work(), file }) },
  });
}

export function setUpAutosave(): void {
  enabled = true;
  effect(() => {
    work();
    const timer = setTimeout(saveNow, SAVE_PAUSE_MS);
    return () => clearTimeout(timer);
  });

  let warned = false;
  unstored.subscribe(({ length }) => {
    if (length === 0) dismiss("storage");
    else if (!warned) warnOfUnstored();
    warned = length > 0;
  });

  computed(() => statesOfUploads.value.includes("refused")).subscribe((isRefused) =>
    isRefused ? warnOfRefusedUpload() : dismiss("upload"),
  );
  // Where storage is blocked there is nothing to sweep.
  sweepUploads(isMentioned).catch(() => {});

  meddling.subscribe((how) => how === "deleted" && warnOfDeletion());
  // A page that comes back from the browser's history has missed its `storage` events.
  for (const event of ["storage", "pageshow"]) addEventListener(event, lookForMeddling);
  document.addEventListener("visibilitychange", saveNow);
  addEventListener("beforeunload", (event) => {
    saveNow();
    const isAtRisk = statesOfUploads
      .peek()
      .some((state) => state === "storing" || state === "refused");
    if (isAtRisk || unstored.peek().length > 0) event.preventDefault();
  });
}
