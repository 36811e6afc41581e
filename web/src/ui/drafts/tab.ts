// What this tab shows, for a reload, and what it showed at each entry of its history.

import { randomId } from "../../random-id";
import { Store } from "../../store";
import { checked, type Drafts, type Opening } from "./drafts";

const store = new Store("kernelpad.tab", "sessionStorage");
const SHOWN = "";
const keyOf = (visit: string) => `.${visit}`;

/** Names the history's present entry. The name outlasts reloads and changes of its address. */
export function presentVisit(): string {
  if (typeof history.state?.visit !== "string") history.replaceState({ visit: randomId() }, "");
  return history.state.visit;
}

export class Tab {
  /** The entry that the program on show belongs to. */
  visit: string | undefined;
  /** For where storage is blocked. */
  readonly #left = new Map<string, Opening>();

  constructor(private readonly drafts: Drafts) {}

  /** What it showed last, at whichever entry. */
  read(): Opening | null {
    return checked(store.read(SHOWN));
  }

  /** What it showed at that entry. A draft that it left there comes as it now stands. */
  readAt(visit: string): Opening | null {
    const [shown, stored] = [store.read(SHOWN), store.read(keyOf(visit))];
    if (shown.is === "sound" && shown.fields.visit === visit) return checked(shown);
    const held = stored.is === "sound" ? undefined : this.#left.get(visit);
    const id = stored.is === "sound" ? stored.fields.id : held?.id;
    return typeof id === "string" ? this.drafts.read(id) : (checked(stored) ?? held ?? null);
  }

  write(opening: Opening): void {
    const before = store.read(SHOWN);
    if (before.is === "sound" && before.fields.visit !== this.visit) {
      const { visit, id } = before.fields;
      if (typeof visit === "string") store.write(keyOf(visit), id ? { id } : before.fields);
    }
    if (this.visit) this.#left.set(this.visit, opening);
    const isRefused = () => store.write(SHOWN, { ...opening, visit: this.visit }) !== null;
    if (!isRefused()) return;
    for (const key of store.ids() ?? []) store.write(key, null);
    // An older text must not come back in place of this one, so that is gone either way.
    isRefused();
  }

  /** Whether what it shows may hold `text`, even if that is damaged, foreign or out of reach. */
  mayHold(text: string): boolean {
    const shown = store.readText(SHOWN);
    return shown === undefined || Boolean(shown?.includes(text));
  }
}
