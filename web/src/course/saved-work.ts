// Keeps the work on each task. Every change starts from what is stored at that moment, so tabs add
// to each other's work.

import { signal } from "@preact/signals-core";
import { explain, Store } from "../store";
import { checkedWork, merged, UNTOUCHED, type Work } from "./work";

const store = new Store("kernelpad.course.");

/** Work that storage would not take, and what was stored then. It lasts as long as the page. */
const unstored = new Map<string, { work: Work; over: string }>();
/** Goes up at each change, here or in another tab. Reading work subscribes to it. */
const revision = signal(0);

/** Why some work is not stored, or `null` if all of it is. */
export const trouble = signal<string | null>(null);

addEventListener("storage", () => revision.value++);
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());

function stored(id: string): Work {
  const entry = store.read(id);
  if (!("text" in entry)) return UNTOUCHED;
  const work = entry.is === "sound" ? checkedWork(entry.fields) : null;
  // The student may still be able to pick their text out of a damaged entry.
  return work ?? { ...UNTOUCHED, earlier: [{ text: entry.text, at: 0 }] };
}

const current = (id: string): Work => unstored.get(id)?.work ?? stored(id);

export function workOn(id: string): Work {
  revision.value;
  return current(id);
}

export function allWork(): Map<string, Work> {
  const ids = [...(store.ids() ?? []), ...unstored.keys()].sort();
  return new Map(ids.map((id) => [id, current(id)]));
}

export function change(id: string, edit: (work: Work) => Work): void {
  const edited = edit(current(id));
  const [before, held] = [stored(id), unstored.get(id)];
  const over = JSON.stringify(before);
  const hasOtherTabWritten = held && held.over !== over;
  const work = hasOtherTabWritten ? merged(before, edited) : edited;
  const refusal = store.write(id, work);
  if (refusal) unstored.set(id, { work, over });
  else unstored.delete(id);
  if (refusal || unstored.size === 0) trouble.value = refusal && explain(refusal);
  revision.value = revision.peek() + 1;
}

/** Moves work from the IDs that its task once had. Each goes only once its new entry is stored. */
export function adopt(id: string, formerIds: string[]): void {
  for (const former of formerIds) {
    if (!unstored.has(former) && !("text" in store.read(former))) continue;
    change(id, (work) => merged(current(former), work));
    unstored.delete(former);
    if (!unstored.has(id)) store.write(former, null);
    revision.value = revision.peek() + 1;
  }
}

const profile = new Store("kernelpad.");
let unstoredName: string | null = null;

export function studentName(): string {
  revision.value;
  const entry = profile.read("student");
  const name = entry.is === "sound" ? entry.fields.name : "";
  return unstoredName ?? (typeof name === "string" ? name : "");
}

export function setStudentName(name: string): void {
  unstoredName = profile.write("student", { name }) ? name : null;
  revision.value = revision.peek() + 1;
}
