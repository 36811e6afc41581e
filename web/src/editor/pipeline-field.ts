// One line that names passes, as `xdsl-opt -p` takes them. It completes and explains each.

import {
  acceptCompletion,
  autocompletion,
  type CompletionContext,
  type CompletionResult,
  closeBrackets,
  closeBracketsKeymap,
  completionStatus,
  startCompletion,
} from "@codemirror/autocomplete";
import { history, historyKeymap, standardKeymap } from "@codemirror/commands";
import { setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  keymap,
  placeholder,
  showTooltip,
  type Tooltip,
} from "@codemirror/view";
import { el } from "../../../py/kernelpad/display/elements.js";
import type { Diagnostic, PassInfo } from "../protocol";
import { stepAt, stepsOf } from "./pipeline-text";

interface Options {
  parent: HTMLElement;
  name?: string;
  passes(): Promise<PassInfo[]>;
  onEdit(text: string): void;
}

const SECTIONS = {
  plugin: { name: "Your Python", rank: 0 },
  loops: { name: "Loop transformations", rank: 1 },
  xdsl: { name: "xDSL", rank: 2 },
  kernelpad: { name: "Kernelpad's lowering", rank: 3 },
};

function complete(context: CompletionContext, passes: PassInfo[]): CompletionResult | null {
  const { from, text } = context.matchBefore(/[\w-]*/)!;
  const before = context.state.sliceDoc(0, from);
  const validFor = /^[\w-]*$/;
  if (!/\{[^}]*$/.test(before)) {
    if (!(/,\s*$/.test(before) || (before.trim() === "" && (text || context.explicit))))
      return null;
    const options = passes.map(({ name, summary, group }) => ({
      label: name,
      detail: summary,
      section: SECTIONS[group],
    }));
    return { from, options, validFor };
  }
  const pass = passes.find(({ name }) => name === stepsOf(before).at(-1)?.name);
  if (!pass || !/[{ ]$/.test(before)) return null;
  const options = pass.options.map(({ name, type, summary }) => ({
    label: name,
    apply: `${name}=`,
    detail: summary || type,
  }));
  return { from, options, validFor };
}

function sentence({ name, summary, options }: PassInfo): HTMLElement {
  return el(
    "div",
    { className: "pass-sentence", role: "tooltip" },
    el("p", {}, el("code", {}, name), ` ${summary}`),
    ...options.map((option) =>
      el(
        "p",
        { className: "aside" },
        el("code", {}, `${option.name}=`),
        ` ${option.summary || option.type}`,
      ),
    ),
  );
}

const setSentence = StateEffect.define<Tooltip | null>();
const shownSentence = StateField.define<Tooltip | null>({
  create: () => null,
  update: (shown, { effects, docChanged }) => {
    const effect = effects.find((each) => each.is(setSentence));
    return effect ? effect.value : docChanged ? null : shown;
  },
  provide: (field) => showTooltip.from(field),
});

const nameMark = Decoration.mark({ class: "tok-operation" });
const commaMark = Decoration.mark({ class: "tok-punctuation may-break" });
const colours = EditorView.decorations.compute(["doc"], ({ doc }) =>
  Decoration.set(
    stepsOf(`${doc}`).flatMap(({ name, from, to }) => [
      nameMark.range(from, from + name.length),
      ...(doc.sliceString(to, to + 1) === "," ? [commaMark.range(to, to + 1)] : []),
    ]),
  ),
);

export class PipelineField {
  readonly view: EditorView;
  private readonly extensions: Extension;

  constructor(private readonly options: Options) {
    const { parent, name = "Pipeline", onEdit } = options;
    const offerAllIfEmpty = (_: Event, view: EditorView) =>
      void (view.state.doc.length === 0 && startCompletion(view));
    this.extensions = [
      EditorView.contentAttributes.of({ "aria-label": name, tabindex: "0" }),
      EditorView.lineWrapping,
      EditorView.clipboardInputFilter.of((text) => text.trim().replace(/\s*\n\s*/g, " ")),
      history(),
      closeBrackets(),
      autocompletion({
        icons: false,
        tooltipClass: () => "pass-choices",
        override: [async (context) => complete(context, await this.#passes())],
      }),
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        { key: "Enter", run: () => true, shift: () => true },
        { key: "Escape", run: () => this.#show(null) },
        ...closeBracketsKeymap,
        ...historyKeymap,
        ...standardKeymap,
      ]),
      colours,
      shownSentence,
      placeholder("Passes to run first, such as tile{sizes=16,16},cse"),
      EditorView.domEventHandlers({ click: offerAllIfEmpty }),
      EditorView.updateListener.of(
        ({ docChanged, selectionSet, focusChanged, state, startState }) => {
          if (docChanged) onEdit(state.doc.toString());
          const isCompletingAsBefore = completionStatus(state) === completionStatus(startState);
          if (docChanged || selectionSet || focusChanged || !isCompletingAsBefore)
            void this.#explain();
        },
      ),
    ];
    this.view = new EditorView({ parent, extensions: this.extensions });
  }

  load(text: string): void {
    this.view.setState(EditorState.create({ doc: text, extensions: this.extensions }));
  }

  mark(problem?: Diagnostic | null): void {
    const { state } = this.view;
    const column = problem?.pipelineColumn;
    const step = column ? stepAt(`${state.doc}`, column - 1) : undefined;
    const { from, to } = step ?? { from: 0, to: state.doc.length };
    const marks =
      problem && column !== undefined
        ? [{ from, to, message: problem.message, severity: "error" as const }]
        : [];
    this.view.dispatch(setDiagnostics(state, marks));
  }

  /** Help is optional: where the compiler fails, the list of problems says so. */
  #passes(): Promise<PassInfo[]> {
    return this.options.passes().catch(() => []);
  }

  /** Says what the pass at the cursor does. */
  async #explain(): Promise<void> {
    const isWanted = this.view.hasFocus && this.view.state.doc.length > 0;
    const passes = await (isWanted ? this.#passes() : []);
    const { state, hasFocus } = this.view;
    const step = stepAt(`${state.doc}`, state.selection.main.head);
    const pass = passes.find(({ name }) => name === step?.name);
    const isShown = step && pass && hasFocus && completionStatus(state) !== "active";
    this.#show(isShown ? { pos: step.from, create: () => ({ dom: sentence(pass) }) } : null);
  }

  #show(tooltip: Tooltip | null): false {
    this.view.dispatch({ effects: setSentence.of(tooltip) });
    return false;
  }
}
