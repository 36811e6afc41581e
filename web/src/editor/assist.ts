// What the source editor learns from the compiler: completions, types, definitions and origins.

import {
  autocompletion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import type { EditorState, Extension, Text } from "@codemirror/state";
import {
  activateHover,
  closeHoverTooltips,
  hoverTooltip,
  keymap,
  type Tooltip,
} from "@codemirror/view";
import type { Reference } from "../protocol";
import { goToDefinition } from "./definitions";
import { offsetOf, spanAt } from "./positions";

export interface Knowledge {
  operations(): Promise<string[]>;
  references(source: string): Promise<Reference[]>;
  pythonLines(source: string): Promise<Record<number, string>>;
}

const VALUE = /%[\w$.-]+(?:#\d+)?/g;
const WORD = /\S+/g;
const SYMBOL = /@[\w$.]+/g;
const SYMBOL_DEFINITION =
  /(?<=\b(?:func|module|global)\s+(?:"?(?:private|public|nested|constant)"?\s+)*)@([\w$.]+)|(?<=sym_name"?\s*=\s*)"([\w$.]+)"/g;
/** An op's name starts a line or follows its results. */
const BEFORE_OPERATION = /^\s*(?:%[^=(]*=\s*)?"?$/;

function completeName(context: CompletionContext): CompletionResult | null {
  const typed = context.matchBefore(/[%@][\w$.]*/);
  if (!typed) return null;
  const mentions = context.state.doc
    .toString()
    .matchAll(typed.text.startsWith("%") ? VALUE : SYMBOL);
  const names = new Set(
    [...mentions].filter(({ index }) => index !== typed.from).map(([name]) => name),
  );
  return {
    from: typed.from,
    options: [...names].map((label) => ({ label })),
    validFor: /^[%@][\w$.]*$/,
  };
}

async function completeOperation(
  context: CompletionContext,
  knowledge: Knowledge,
): Promise<CompletionResult | null> {
  const typed = context.matchBefore(/[\w.]*/);
  if (!typed || (typed.text === "" && !context.explicit)) return null;
  const before = context.state.sliceDoc(context.state.doc.lineAt(typed.from).from, typed.from);
  if (!BEFORE_OPERATION.test(before)) return null;
  const names = await knowledge.operations();
  return { from: typed.from, options: names.map((label) => ({ label })), validFor: /^[\w.]*$/ };
}

function findSymbol(doc: Text, name: string): number | null {
  const definitions = [...doc.toString().matchAll(SYMBOL_DEFINITION)];
  return definitions.find(([, custom, generic]) => `@${custom ?? generic}` === name)?.index ?? null;
}

const tip = (className: string, textContent: string): HTMLElement =>
  Object.assign(document.createElement("div"), { className, role: "tooltip", textContent });

export function assist(knowledge: Knowledge): Extension {
  async function referenceAt(doc: Text, offset: number): Promise<Reference | undefined> {
    const line = doc.lineAt(offset).number;
    return (await knowledge.references(doc.toString())).find((reference) => {
      if (reference.line !== line) return false;
      const from = offsetOf(doc, line, reference.column);
      return from <= offset && offset <= from + reference.length;
    });
  }

  async function findDefinition({ doc }: EditorState, offset: number): Promise<number | null> {
    const symbol = spanAt(doc, offset, SYMBOL);
    if (symbol) return findSymbol(doc, symbol.text);
    const definition = (await referenceAt(doc, offset))?.definition;
    return definition ? offsetOf(doc, definition.line, definition.column) : null;
  }

  const typeTooltip = hoverTooltip(
    async ({ state: { doc } }, offset): Promise<Tooltip | null> => {
      const value = spanAt(doc, offset, VALUE);
      const reference = value && (await referenceAt(doc, offset));
      if (!value || !reference) return null;
      const dom = tip("cm-value-type", `${value.text} : ${reference.type}`);
      return { pos: value.from, end: value.to, above: true, create: () => ({ dom }) };
    },
    { hideOnChange: true },
  );

  const pythonTooltip = hoverTooltip(
    async ({ state: { doc } }, offset): Promise<Tooltip | null> => {
      const word = spanAt(doc, offset, WORD);
      const place =
        word && (await knowledge.pythonLines(doc.toString()))[doc.lineAt(offset).number];
      if (!word || !place) return null;
      const dom = tip("cm-python-line", `From ${place}`);
      return { pos: word.from, end: word.to, above: true, create: () => ({ dom }) };
    },
    { hideOnChange: true },
  );

  return [
    autocompletion({
      icons: false,
      // Enter makes a new line, unless an arrow key has picked a completion.
      selectOnOpen: false,
      override: [completeName, (context) => completeOperation(context, knowledge)],
    }),
    goToDefinition(findDefinition),
    typeTooltip,
    pythonTooltip,
    keymap.of([
      {
        key: "Shift-F12",
        run(view) {
          activateHover(view, view.state.selection.main.head, 1, {
            until: ({ selection }) => selection !== undefined,
          });
          return true;
        },
      },
      {
        key: "Escape",
        run(view) {
          view.dispatch({ effects: closeHoverTooltips });
          return false;
        },
      },
    ]),
  ];
}
