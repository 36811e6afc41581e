// What the fields of the inputs form share.

import type { Entry } from "../../protocol";
import { randomId } from "../../random-id";
import { el } from "../dom";
import type { Choice } from "../state/forms";
import type { Program } from "../state/program";
import { amended, choicesOf } from "../state/settings";

export interface Slot {
  get(): Choice | null;
  set(choice: Choice): void;
}

export function slotOf(program: Program, entry: Entry, position: number): Slot {
  return {
    get: () => choicesOf(entry, program.settings.peek())[position],
    set(choice) {
      const forms = amended(program.settings.peek(), entry, ({ fields }) => ({
        fields: fields.map((field, at) => (at === position ? { ...field, choice } : field)),
      }));
      program.changeSettings({ forms });
    },
  };
}

export function field(name: string, type: string, ...controls: HTMLElement[]): HTMLElement {
  return el(
    "div",
    { className: "field" },
    el(
      "div",
      { className: "field-name" },
      el("code", { title: name }, name),
      el("code", { className: "type", title: type }, type),
    ),
    ...controls,
  );
}

interface TextOptions {
  label: string;
  value: string;
  /** What is wrong with the text, or null. */
  check(text: string): string | null;
  commit(text: string): void;
}

/** A text box whose text counts only once it is good. Until then `hint` says what is wanted. */
export function checkedText({ label, value, check, commit }: TextOptions) {
  const hint = el("p", { className: "field-hint", id: `hint-${randomId()}`, role: "alert" });
  const input = el("input", {
    type: "text",
    value,
    ariaLabel: label,
    spellcheck: false,
    autocomplete: "off",
  });
  input.setAttribute("aria-describedby", hint.id);
  let lastGood = value;

  function flag(problem: string | null): void {
    input.ariaInvalid = String(problem !== null);
    hint.textContent = problem === null ? "" : `${problem} Still using ${lastGood}.`;
  }

  /** Shows a value that was set by another control. */
  function show(text: string): void {
    input.value = lastGood = text;
    flag(null);
  }

  input.oninput = () => {
    const text = input.value.trim();
    const problem = check(text);
    flag(problem);
    if (problem !== null) return;
    lastGood = text;
    commit(text);
  };
  return { input, hint, show };
}

/** Reads `4×3`, `4x3`, `4, 3` or `4 3`. */
export function parseSizes(text: string): number[] | null {
  const parts = text.split(/\s*[x×,]\s*|\s+/);
  return parts.every((part) => /^\d{1,9}$/.test(part)) ? parts.map(Number) : null;
}
