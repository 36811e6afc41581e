// Keeps a workspace's program as a draft, from its first edit on.

import { computed, effect, signal } from "@preact/signals-core";
import { isWritten, optionsOf } from "../../link";
import { randomId } from "../../random-id";
import { isFilledIn, uploadsIn } from "../state/forms";
import type { Program } from "../state/program";
import { type Draft, Drafts, type Kept, type Opening } from "./drafts";
import type { Uploads } from "./uploads";

const SAVE_PAUSE_MS = 400;

/** What the user would miss if it were written over. */
function essence({ program, inputs }: Kept): string {
  const filledIn = inputs?.forms
    .filter(isFilledIn)
    .map(({ home, ...form }) => JSON.stringify(form));
  const chosen = filledIn?.sort() ?? [program.inputs, program.grid, program.block];
  return JSON.stringify([program.source, optionsOf(program), program.python, chosen]);
}

export class Autosave {
  readonly drafts = new Drafts();
  /** Of the draft that it writes to. */
  readonly id = signal<string | undefined>(undefined);
  /** What another tab has done to that draft since this one last read or wrote it. */
  readonly meddling = signal<"changed" | "deleted" | null>(null);

  readonly uploadStates = computed(() =>
    uploadsIn(this.program.settings.value.forms).map(({ id }) => this.uploads.states.value[id]),
  );

  readonly state = computed(() => {
    if (this.id.value === undefined) return "";
    if (this.meddling.value === "changed") return "Changed in another tab";
    const isRefused =
      this.drafts.unstored.value.some(({ id }) => id === this.id.value) ||
      this.uploadStates.value.includes("refused");
    if (isRefused || this.meddling.value === "deleted") return "Not saved";
    return this.uploadStates.value.includes("storing") ? "Saving…" : "Draft saved";
  });

  #isStarted = false;
  /** False for an example or a link that has not been edited: it needs no draft. */
  #isUsersOwn = false;
  #file: string | undefined;
  #lastSeen: Kept | null = null;

  constructor(
    private readonly program: Program,
    private readonly uploads: Uploads,
  ) {}

  /** Until then the workspace neither reads nor writes drafts. */
  start(): void {
    this.#isStarted = true;
    effect(() => {
      this.program.work();
      const timer = setTimeout(() => this.saveNow(), SAVE_PAUSE_MS);
      return () => clearTimeout(timer);
    });
    // Where storage is blocked there is nothing to sweep.
    this.uploads.sweep((id) => this.drafts.mayHold(id)).catch(() => {});

    // A page that comes back from the browser's history has missed its `storage` events.
    for (const event of ["storage", "pageshow"])
      addEventListener(event, () => this.#lookForMeddling());
    document.addEventListener("visibilitychange", () => this.saveNow());
    addEventListener("beforeunload", (event) => {
      this.saveNow();
      const isAtRisk = this.uploadStates
        .peek()
        .some((state) => state === "storing" || state === "refused");
      if (isAtRisk || this.drafts.unstored.peek().length > 0) event.preventDefault();
    });
  }

  /** Newest first. */
  list(): Draft[] {
    return this.#isStarted ? this.drafts.list() : [];
  }

  saveNow(): void {
    if (!this.#isStarted) return;
    const kept = this.#kept();
    const isChanged = JSON.stringify(kept) !== JSON.stringify(this.#lastSeen);
    const hasText = [kept.program.source, kept.program.python].some(isWritten);
    if (this.#isUsersOwn && hasText && isChanged) this.write(kept);
    this.drafts.writeTab(this.id.peek(), kept);
  }

  write(kept = this.#kept()): void {
    this.#lookForMeddling();
    let id = this.id.peek();
    // What another tab has made of the draft is kept, beside a new one.
    const isNew = id === undefined || this.meddling.peek() !== null;
    if (id === undefined || isNew) {
      const wanted = essence(kept);
      id = this.list().find((draft) => essence(draft) === wanted)?.id ?? randomId();
    }
    this.drafts.write({ id, updated: Date.now(), ...kept });
    this.uploads.store(uploadsIn(kept.inputs?.forms), isNew);
    this.id.value = id;
    this.#lastSeen = kept;
    this.#lookForMeddling();
  }

  savedProgram(): Opening {
    this.saveNow();
    return { id: this.id.peek(), ...this.#kept() };
  }

  /** Saves the program that is leaving and gives it back, and ties the next to its draft. */
  switchTo(next?: Opening): Opening {
    const leaving = this.savedProgram();
    this.id.value = next?.id;
    this.#file = next?.file;
    this.#lastSeen =
      next?.id === undefined
        ? null
        : { program: next.program, inputs: next.inputs, file: next.file };
    this.#isUsersOwn = this.#lastSeen !== null;
    this.#lookForMeddling();
    return leaving;
  }

  markAsUsersOwn(): void {
    this.#isUsersOwn = true;
  }

  delete(id: string): void {
    if (id === this.id.peek()) this.switchTo();
    this.drafts.remove(id);
  }

  #kept(): Kept {
    return { ...this.program.work(), file: this.#file };
  }

  #lookForMeddling(): void {
    const [id, seen] = [this.id.peek(), this.#lastSeen];
    const stored = id === undefined ? seen : this.drafts.read(id);
    if (!seen || (stored && essence(stored) === essence(seen))) this.meddling.value = null;
    else this.meddling.value = stored ? "changed" : "deleted";
  }
}
