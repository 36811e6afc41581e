// One half of Compare: where its program comes from, its pipeline and its text.

import { signal } from "@preact/signals-core";
import { PipelineField } from "../editor/pipeline-field";
import { SourceEditor } from "../editor/source-editor";
import { isWritten, optionsOf, type Shared } from "../link";
import type { Diagnostic } from "../protocol";
import { Store } from "../store";
import { exampleText } from "../ui/chrome/files";
import { el, pickFile } from "../ui/dom";
import { nameOfDraft } from "../ui/drafts/names";
import { readText } from "../ui/file-text";
import { messageOf, withPlainLineEnds } from "../ui/format";
import { diagnosticItem } from "../ui/results/diagnostics";
import { compilerKnowledge } from "../ui/state/knowledge";
import type { Workspace } from "../ui/workspace";

interface Held {
  program: Shared;
  /** Whether it began as the playground's program, whose entry and inputs then apply. */
  isOwn: boolean;
}

/** The values of the menu that are no draft or example. */
export const [OWN, PLAIN] = ["own", "plain"];
const [EDITED, FILE] = ["edited", "file"];

const edits = new Store("kernelpad.compare.", "sessionStorage");

export class Side {
  readonly element: HTMLElement;
  readonly held = signal<Held>({ program: { source: "" }, isOwn: false });
  readonly #menu: HTMLSelectElement;
  readonly #editor: SourceEditor;
  readonly #pipeline: PipelineField;
  readonly #badges = el("span", { className: "controls" });
  readonly #problems: HTMLElement;
  #loaders = new Map<string, () => Held | Promise<Held>>();
  #edited: Held | null;
  #chosen: string;

  constructor(
    readonly name: string,
    first: string,
    private readonly workspace: Workspace,
    onOpen: (program: Shared) => void,
  ) {
    const { client } = workspace.backend;
    const stored = edits.read(name);
    const kept = stored.is === "sound" ? (stored.fields as Partial<Held>) : {};
    this.#edited = typeof kept.program?.source === "string" ? (kept as Held) : null;
    this.#chosen = this.#edited ? EDITED : first;

    this.#menu = el("select", { ariaLabel: `Program ${name}` });
    this.#menu.onchange = () => this.#choose(this.#menu.value);
    this.#problems = el("ul", { className: "diagnostics", ariaLive: "polite" });
    this.#problems.ariaLabel = `Problems of ${name}`;
    const [field, text] = [el("div", { className: "editor" }), el("div", { className: "editor" })];
    const open = el("button", { className: "button quiet end" }, "Open");
    open.title = open.ariaLabel = `Open ${name} in the playground`;
    open.onclick = () => onOpen(this.held.value.program);
    this.element = el(
      "section",
      { className: "pane side", ariaLabel: name },
      el("div", { className: "pane-head" }, el("h3", {}, name), this.#menu, this.#badges, open),
      el("div", { className: "pipeline-bar" }, el("span", {}, "Pipeline"), field),
      text,
      this.#problems,
    );
    field.classList.add("pipeline");
    this.#pipeline = new PipelineField({
      parent: field,
      name: `Pipeline of ${name}`,
      passes: client.passes,
      onEdit: (passes) => this.#edit({ passes }),
    });
    this.#editor = new SourceEditor({
      parent: text,
      knowledge: compilerKnowledge(client),
      onEdit: (source) => this.#edit({ source }),
      onPoint() {},
    });
  }

  get needsPython(): boolean {
    const { python, passes } = this.held.value.program;
    return isWritten(python) && isWritten(passes);
  }

  /** The playground's program and the drafts may have changed since it was last shown. */
  refresh(): void {
    const { autosave, dom, program } = this.workspace;
    const other = (shared: Shared) => ({ program: shared, isOwn: false });
    this.#loaders = new Map();
    const item = (value: string, label: string, load: () => Held | Promise<Held>) => {
      this.#loaders.set(value, load);
      return el("option", { value, hidden: value === EDITED && !this.#edited }, label);
    };
    const own = (changes: Partial<Shared>) => ({
      program: { ...program.snapshot(), ...changes },
      isOwn: true,
    });
    const drafts = autosave
      .list()
      .map((draft) => item(`draft ${draft.id}`, nameOfDraft(draft), () => other(draft.program)));
    const examples = [...dom.frame.querySelectorAll<HTMLElement>("[data-example]")].map((each) =>
      item(`example ${each.dataset.example}`, each.querySelector("strong")!.textContent, async () =>
        other({ source: await exampleText(each), passes: each.dataset.passes }),
      ),
    );
    this.#menu.replaceChildren(
      item(OWN, "This program", () => own({})),
      item(PLAIN, "This program, without its pipeline", () => own({ passes: undefined })),
      item(EDITED, "Edited here", () => this.#edited!),
      item(FILE, "A file…", async () => {
        const source = await readText(await pickFile(".mlir,.txt,.md"));
        return this.#keep(other({ source: withPlainLineEnds(source) }));
      }),
      el("optgroup", { label: "Drafts", hidden: drafts.length === 0 }, ...drafts),
      el("optgroup", { label: "Examples" }, ...examples),
    );
    void this.#choose(this.#loaders.has(this.#chosen) ? this.#chosen : OWN);
  }

  showProblem(problem: Diagnostic | null): void {
    const { notices } = this.workspace;
    const shared = () => this.held.value.program;
    const place = problem?.pythonLine ? `On line ${problem.pythonLine} of its Python: ` : "";
    const shown = problem ? [{ ...problem, message: place + problem.message }] : [];
    this.#problems.replaceChildren(
      ...shown.map((each) => diagnosticItem(each, this.#editor, notices, shared)),
    );
    queueMicrotask(() => {
      this.#editor.mark(shown);
      this.#pipeline.mark(problem);
    });
  }

  async #choose(value: string): Promise<void> {
    // A file may never be chosen, so the menu stays until there is something to show.
    this.#menu.value = this.#chosen;
    try {
      const loading = this.#loaders.get(value)!();
      const held = loading instanceof Promise ? await loading : loading;
      this.#editor.load(held.program.source);
      this.#pipeline.load(held.program.passes ?? "");
      this.#show(value === FILE ? EDITED : value, held);
    } catch (error) {
      const message = `It could not be opened. ${messageOf(error)}`;
      this.showProblem({ severity: "error", line: null, column: null, message });
    }
  }

  #edit(changes: Partial<Shared>): void {
    const { program, isOwn } = this.held.value;
    this.#show(EDITED, this.#keep({ program: { ...program, ...changes }, isOwn }));
  }

  #keep(held: Held): Held {
    this.#edited = held;
    // An older text must not come back in place of this one.
    if (edits.write(this.name, held)) edits.write(this.name, null);
    this.#menu.querySelector<HTMLElement>(`[value=${EDITED}]`)!.hidden = false;
    return held;
  }

  #show(value: string, held: Held): void {
    this.#menu.value = this.#chosen = value;
    this.held.value = held;
    const { float, f64, part } = optionsOf(held.program);
    const badges = [
      float === "strict" && "strict floats",
      f64 === "f32" && "f64 as f32",
      part && `part ${part}`,
      this.needsPython && "with Python",
    ];
    this.#badges.replaceChildren(
      ...badges.flatMap((text) => (text ? el("span", { className: "badge plain" }, text) : [])),
    );
    if (this.#problems.hasChildNodes()) this.showProblem(null);
  }
}
