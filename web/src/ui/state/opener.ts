// How a program gets into a workspace: from a link, a draft, an example, a file or the keyboard.

import { batch, signal } from "@preact/signals-core";
import type { Edit } from "../../editor/source-editor";
import { isWritten, type Shared } from "../../link";
import type { Autosave } from "../drafts/autosave";
import type { Draft, Opening } from "../drafts/drafts";
import type { Uploads } from "../drafts/uploads";
import { readText } from "../file-text";
import { titleOf, withPlainLineEnds } from "../format";
import { uploadsIn } from "./forms";
import type { Program } from "./program";

type Pipeline = Pick<Shared, "passes" | "python">;

export class Opener {
  /** The text that was last put into the editor from outside it. */
  readonly opened = signal({ source: "", takesFocus: false });
  /** Whether the Python is on show, in place of the MLIR. */
  readonly showsPython = signal(false);
  /** The last program with any text to have left the workspace, draft or not. */
  #left: Opening | undefined;
  /** The user's own pipeline and Python stay when another text is pasted, to be tried on that. */
  #hasOwnPipeline = false;

  constructor(
    private readonly program: Program,
    private readonly autosave: Autosave,
    private readonly uploads: Uploads,
  ) {}

  show(next: Opening, text = next.program.source, takesFocus = false): void {
    batch(() => {
      this.program.allowed.value = null;
      this.showsPython.value = false;
      this.#hasOwnPipeline = isWritten(next.program.python);
      this.#replace(next, withPlainLineEnds(text));
      this.opened.value = { source: this.program.source.peek(), takesFocus };
    });
  }

  /** Like `show`, but as the user's own doing. */
  open(next: Opening, text?: string): void {
    this.show(next, text, true);
    this.program.countChange();
  }

  openText(text: string, passes?: string): void {
    this.open(this.#fresh(text, { passes }));
  }

  async openFile(file: File): Promise<void> {
    const text = await readText(file);
    if (file.name.endsWith(".py")) return this.#openPython(withPlainLineEnds(text), file.name);
    const known = this.#recognise(text) ?? this.#lastVersion(file.name, text);
    this.open(known ?? this.#fresh(text), text);
    this.autosave.names.value = { ...this.autosave.names.peek(), file: file.name };
    this.autosave.markAsUsersOwn();
  }

  edit(text: string, kind: Edit): void {
    const { passes, python } = this.program.settings.peek();
    const own = this.#hasOwnPipeline ? { passes, python } : {};
    if (kind === "changed") this.program.source.value = text;
    else {
      this.#dropErasedDraft();
      this.#replace(this.#recognise(text, own) ?? this.#fresh(text, own), text);
    }
    this.autosave.markAsUsersOwn();
    this.program.countChange();
  }

  editPipeline(changes: Pipeline): void {
    this.#hasOwnPipeline = true;
    this.autosave.markAsUsersOwn();
    this.program.changeSettings(changes);
  }

  /** A text that is erased key by key would leave its last letter behind as a draft. */
  #dropErasedDraft(): void {
    if (this.program.source.peek().trim().length !== 1) return;
    const { id, program, inputs, name } = this.autosave.savedProgram();
    if (id && !(inputs || name || program.python || program.passes)) this.autosave.delete(id);
  }

  /** Python that it takes the place of stays in its draft. */
  #openPython(python: string, pythonFile: string): void {
    const { id, ...kept } = this.autosave.savedProgram();
    if (kept.program.python) this.open({ ...kept, program: { ...kept.program, python } });
    this.autosave.names.value = { ...this.autosave.names.peek(), pythonFile };
    this.editPipeline({ python });
    this.showsPython.value = true;
  }

  #replace(next: Opening, text: string): void {
    const leaving = this.autosave.switchTo(next);
    if (leaving.program.source.trim() !== "") this.#left = leaving;
    this.uploads.release(uploadsIn(next.inputs?.forms));
    const python = isWritten(next.program.python)
      ? withPlainLineEnds(next.program.python)
      : undefined;
    this.program.replace({ ...next, program: { ...next.program, source: text, python } });
  }

  #fresh(text: string, pipeline: Pipeline = {}): Opening {
    return {
      program: { source: text, ...pipeline, view: { pass: this.program.view.peek().pass } },
    };
  }

  /** The program that had this text before, so that its inputs and options come back with it. */
  #recognise(text: string, pipeline: Pipeline = {}): Opening | undefined {
    const [wanted, left] = [withPlainLineEnds(text).trim(), this.#left];
    if (wanted === "") return undefined;
    const kept = (["passes", "python"] as const).filter((name) => isWritten(pipeline[name]));
    const isIt = (known?: Opening) =>
      known?.program.source.trim() === wanted &&
      kept.every((name) => known.program[name] === pipeline[name]);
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
