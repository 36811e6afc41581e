// Where the answer is a pass: the Python editor, the sandbox that runs it, and the Rewrite tab.
// Loaded when such a lesson is first opened.

import { language } from "@codemirror/language";
import { effect, signal } from "@preact/signals-core";
import { Stopped } from "../client";
import { DiffView } from "../editor/diff-view";
import { mlir } from "../editor/mlir";
import type { PythonEditor } from "../editor/python-editor";
import { diffRows, rowsOf } from "../editor/stage-diff";
import { keepOffline } from "../offline";
import { bindText, byId } from "../page";
import type { Applied } from "../sandbox/applied";
import type { Sandbox } from "../sandbox/sandbox";
import { markAttempts, tryPass } from "./pass-marking";
import { coloured } from "./prose";
import type { PassTask, Trial } from "./protocol";
import type { Check } from "./state";

export class PassDesk {
  /** A program, and once the pass has been run, what that made of it. */
  readonly #shown = signal<{ trial: Trial; applied?: Applied } | null>(null);
  #stops = 0;

  static async load(onEdit: (text: string) => void): Promise<PassDesk> {
    const [{ PythonEditor }, { Sandbox }] = await Promise.all([
      import("../editor/python-editor"),
      import("../sandbox/sandbox"),
    ]);
    void keepOffline("pass-desk");
    return new PassDesk(new PythonEditor({ parent: byId("python-editor"), onEdit }), new Sandbox());
  }

  private constructor(
    readonly editor: PythonEditor,
    readonly sandbox: Sandbox,
  ) {
    const diff = new DiffView(byId("rewrite-listing"), "The program and its rewrite", () => {});
    effect(() => {
      if (!this.#shown.value) return;
      const { trial, applied } = this.#shown.value;
      const [before, after] = applied?.stages ?? [];
      const source = { text: trial.source, origins: [] };
      diff.show(after ? diffRows(before.listing, after.listing) : rowsOf(source), mlir);
    });
    bindText("rewrite-title", () => {
      const { trial, applied } = this.#shown.value ?? {};
      const after = applied?.stages[1];
      if (!after) return `${trial?.title}, before your pass`;
      return `${trial?.title}, ${after.changed ? "and what your pass changed" : "which your pass left as it was"}`;
    });
    bindText("printed", () => this.#shown.value?.applied?.printed ?? this.sandbox.printed.value);
  }

  /** Runs nothing. */
  open(text: string, { trials }: PassTask): void {
    this.editor.load(text);
    this.sandbox.printed.value = "";
    this.#shown.value = { trial: trials[0] };
    const { parser } = this.editor.view.state.facet(language)!;
    for (const code of byId("task").querySelectorAll("code.language-python"))
      code.replaceChildren(coloured(code.textContent, parser));
  }

  /** Runs the student's Python, so only the button that says so may call it. */
  async check(python: string, task: PassTask): Promise<Check> {
    const [stops, { trials }] = [this.#stops, task];
    this.#shown.value = { trial: trials[0] };
    const made = await tryPass(this.sandbox, python, task);
    if (stops !== this.#stops) throw new Stopped();
    const marks = await markAttempts(python, task, made);
    const [trial, applied] = [trials[marks.shown], made[marks.shown]];
    this.#shown.value = { trial, applied };
    const placed = marks.goals.find(({ met, line }) => !met && line);
    if (python === this.editor.view.state.doc.toString())
      this.editor.mark(placed ? { pythonLine: placed.line, message: placed.advice } : null);
    const standard = { solution: trial.meaning, limits: trial.limits };
    return { source: python, program: applied.staged?.text ?? "", standard, marks };
  }

  stop(): void {
    this.#stops++;
    this.sandbox.stop();
  }
}
