// What the fields of a form share.

import { el } from "./elements.js";

let hints = 0;

/**
 * @param {string} name
 * @param {string} type
 * @param {HTMLElement[]} controls
 */
export function field(name, type, ...controls) {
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

/**
 * @typedef {object} TextOptions
 * @property {string} label
 * @property {string} value
 * @property {(text: string) => string | null} check What is wrong with the text, or null.
 * @property {(text: string) => void} commit
 */

/**
 * A text box whose text counts only once it is good. Until then `hint` says what is wanted.
 * @param {TextOptions} textOptions
 */
export function checkedText({ label, value, check, commit }) {
  const hint = el("p", { className: "field-hint", id: `hint-${++hints}`, role: "alert" });
  const input = el("input", {
    type: "text",
    value,
    ariaLabel: label,
    spellcheck: false,
    autocomplete: "off",
  });
  input.setAttribute("aria-describedby", hint.id);
  let lastGood = value;

  /** @param {string | null} problem */
  function flag(problem) {
    input.ariaInvalid = String(problem !== null);
    hint.textContent = problem === null ? "" : `${problem} Still using ${lastGood}.`;
  }

  /**
   * Shows a value that was set by another control.
   * @param {string} text
   */
  function show(text) {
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
