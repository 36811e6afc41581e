// The titles and links of the exercises that this browser has seen.

import { signal } from "@preact/signals-core";
import { isObject } from "../link";
import { Store } from "../store";

export interface Listed {
  title: string;
  /** A fragment. */
  link?: string;
}

/** Storage is small, and work must not lose its room to a link. */
const LONGEST_LINK = 100_000;
const LONGEST_TITLE = 200;
const LINK = /^#(?:exercise|edit)-v\d+\.[\w-]+$/;

export function checkedListed(json: unknown): Listed | null {
  if (!isObject(json) || typeof json.title !== "string") return null;
  const { title, link } = json;
  const isKept = typeof link === "string" && link.length <= LONGEST_LINK && LINK.test(link);
  return { title: title.slice(0, LONGEST_TITLE), ...(isKept && { link }) };
}

class Shelf {
  readonly #store: Store;
  readonly #unstored = new Map<string, Listed>();
  readonly #revision = signal(0);

  constructor(prefix: string) {
    this.#store = new Store(prefix);
    addEventListener("storage", () => this.#revision.value++);
  }

  all(): Map<string, Listed> {
    this.#revision.value;
    const all = new Map<string, Listed>();
    for (const id of this.#store.ids()?.sort() ?? []) {
      const entry = this.#store.read(id);
      const listed = entry.is === "sound" && checkedListed(entry.fields);
      if (listed) all.set(id, listed);
    }
    return new Map([...all, ...this.#unstored]);
  }

  put(id: string, exercise: Listed): void {
    const listed = checkedListed(exercise)!;
    if (this.#store.write(id, listed)) this.#unstored.set(id, listed);
    else this.#unstored.delete(id);
    this.#revision.value = this.#revision.peek() + 1;
  }
}

/** As a student. An imported file adds to these, so the review page never marks against them. */
export const opened = new Shelf("kernelpad.exercise.");
/** As a teacher, in the form. */
export const made = new Shelf("kernelpad.made.");
