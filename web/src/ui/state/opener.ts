// How a program gets into a workspace: from a link, a draft, an example, a file or the keyboard.

import { signal } from "@preact/signals-core";
import type { Edit } from "../../editor/source-editor";
import type { Autosave } from "../drafts/autosave";
import type { Draft, Opening } from "../drafts/drafts";
import type { Uploads } from "../drafts/uploads";
import { readText } from "../file-text";
import { titleOf } from "../format";
import { uploadsIn } from "./forms";
import type { Program } from "./program";

/** The editor has one kind of line end, and the compiler's lines have to be its lines. */
const withPlainLineEnds = (text: string) => text.replace(/\r\n?/g, "\n");

export class Opener {
  /** The text that was last put into the editor from outside it. */
  readonly opened = signal({ source: "" });
  /** The last program with any text to have left the workspace, draft or not. */
  #left: Opening | undefined;

  constructor(
    private readonly program: Program,
    private readonly autosave: Autosave,
    private readonly uploads: Uploads,
  ) {}

  show(next: Opening, text = next.program.source): void {
    this.#replace(next, withPlainLineEnds(text));
    this.opened.value = { source: this.program.source.peek() };
  }

  /** Like `show`, but as the user's own doing. */
  open(next: Opening, text?: string): void {
    this.show(next, text);
    this.program.countChange();
  }

  openText(text: string): void {
    this.open(this.#fresh(text));
  }

  async openFile(file: File): Promise<void> {
    const text = await readText(file);
    const known = this.#recognise(text) ?? this.#lastVersion(file.name, text);
    this.open({ ...(known ?? this.#fresh(text)), file: file.name }, text);
    this.autosave.markAsUsersOwn();
  }

  edit(text: string, kind: Edit): void {
    if (kind === "changed") this.program.source.value = text;
    else this.#replace(this.#recognise(text) ?? this.#fresh(text), text);
    this.autosave.markAsUsersOwn();
    this.program.countChange();
  }

  #replace(next: Opening, text: string): void {
    const leaving = this.autosave.switchTo(next);
    if (leaving.program.source.trim() !== "") this.#left = leaving;
    this.uploads.release(uploadsIn(next.inputs?.forms));
    this.program.replace({ ...next, program: { ...next.program, source: text } });
  }

  #fresh(text: string): Opening {
    return { program: { source: text, view: { pass: this.program.view.peek().pass } } };
  }

  /** The program that had this text before, so that its inputs and options come back with it. */
  #recognise(text: string): Opening | undefined {
    const [wanted, left] = [withPlainLineEnds(text).trim(), this.#left];
    if (wanted === "") return undefined;
    const isIt = (known?: Opening) => known?.program.source.trim() === wanted;
    // Of drafts with one text, the one that this tab has just had.
    const hasLeft = ({ id }: Draft) => Number(id === left?.id);
    const shown = this.autosave.savedProgram();
    const drafts = this.autosave.list().sort((a, b) => hasLeft(b) - hasLeft(a));
    return [shown, left?.id === undefined ? left : undefined, ...drafts].find(isIt);
  }

  /** A file that has changed since it was last opened becomes a new draft, with the same inputs. */
  #lastVersion(file: string, text: string): Opening | undefined {
    const found = this.autosave
      .list()
      .find((draft) => draft.file === file && titleOf(draft.program.source) === titleOf(text));
    return found && { ...found, id: undefined };
  }
}
