// Keeps a workspace's program as a draft, from its first edit on.

import { computed, effect, signal } from "@preact/signals-core";
import { isWritten, optionsOf } from "../../link";
import { randomId } from "../../random-id";
import { isFilledIn, uploadsIn } from "../state/forms";
import type { Program } from "../state/program";
import { type Draft, Drafts, type Kept, type Opening } from "./drafts";
import { type Names, namesIn, stemOf } from "./names";
import { Tab } from "./tab";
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
  readonly tab = new Tab(this.drafts);
  readonly names = signal<Names>({});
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
    this.uploads.sweep((id) => this.drafts.mayHold(id) || this.tab.mayHold(id)).catch(() => {});

    // A page that comes back from the browser's history has missed its `storage` events.
    for (const event of ["storage", "pageshow"])
      addEventListener(event, () => {
        this.drafts.storeTheRest();
        this.#lookForMeddling();
      });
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
    this.#lookForMeddling();
    const [kept, seen] = [this.#kept(), this.#lastSeen];
    // Merely to look at a draft that another tab has gone on with must not make a second of it.
    const compared = this.meddling.peek() ? essence : JSON.stringify;
    const isChanged = !seen || compared(kept) !== compared(seen);
    const hasText = [kept.program.source, kept.program.python].some(isWritten);
    if (this.#isUsersOwn && hasText && isChanged) this.write();
    this.tab.write({ id: this.id.peek(), ...this.#kept() });
  }

  write(): void {
    this.#lookForMeddling();
    let id = this.id.peek();
    // What another tab has made of the draft is kept, beside a new one.
    const isNew = id === undefined || this.meddling.peek() !== null;
    if (id === undefined || isNew) {
      const [wanted, own] = [essence(this.#kept()), this.names.peek()];
      const same = this.list().find((draft) => essence(draft) === wanted);
      id = same?.id ?? randomId();
      this.names.value = namesIn({
        ...own,
        name: same?.name ?? own.name,
        file: own.file ?? same?.file,
      });
    }
    const kept = this.#kept();
    this.drafts.write({ id, updated: Date.now(), ...kept });
    this.drafts.storeTheRest();
    this.storeUploads(isNew);
    this.id.value = id;
    this.#lastSeen = kept;
    this.#lookForMeddling();
  }

  storeUploads(anew = true): void {
    this.uploads.store(uploadsIn(this.program.settings.peek().forms), anew);
  }

  /** What a download is called, without its ending. */
  stem(): string {
    const entry = this.program.entry.peek()?.name.replace(/[^\w-]/g, "");
    return (stemOf(this.names.peek()) ?? (entry || "program")).slice(0, 100);
  }

  savedProgram(): Opening {
    this.saveNow();
    return { id: this.id.peek(), ...this.#kept() };
  }

  /** Saves the program that is leaving and gives it back, and ties the next to its draft. */
  switchTo(next?: Opening): Opening {
    const leaving = this.savedProgram();
    this.id.value = next?.id;
    this.names.value = namesIn(next ?? {});
    this.#lastSeen =
      next?.id === undefined
        ? null
        : { program: next.program, inputs: next.inputs, ...namesIn(next) };
    this.#isUsersOwn = this.#lastSeen !== null;
    this.#lookForMeddling();
    return leaving;
  }

  markAsUsersOwn(): void {
    this.#isUsersOwn = true;
  }

  /** With no name, it gets its own back. */
  rename(id: string, name?: string): void {
    this.saveNow();
    const draft = this.drafts.read(id);
    if (draft) this.drafts.write({ ...draft, name });
    this.saveNow();
  }

  delete(id: string): void {
    if (id === this.id.peek()) this.switchTo();
    this.drafts.remove(id);
  }

  /** Undoes `delete`. If it is still on show, edits go to it again. */
  restore(draft: Draft): void {
    this.drafts.write(draft);
    if (this.id.peek() === undefined && essence(draft) === essence(this.#kept()))
      this.switchTo(draft);
  }

  #kept(): Kept {
    return { ...this.program.work(), ...this.names.peek() };
  }

  #lookForMeddling(): void {
    const [id, seen] = [this.id.peek(), this.#lastSeen];
    const stored = id === undefined ? seen : this.drafts.read(id);
    if (seen && stored && stored.name !== seen.name) {
      this.names.value = { ...this.names.peek(), name: stored.name };
      this.#lastSeen = { ...seen, name: stored.name };
    }
    if (!seen || (stored && essence(stored) === essence(seen))) this.meddling.value = null;
    else this.meddling.value = stored ? "changed" : "deleted";
  }
}
