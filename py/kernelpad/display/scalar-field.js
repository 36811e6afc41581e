import { el } from "./elements.js";
import { checkedText } from "./field.js";
import { tickStep } from "./numbers.js";

/** @import { ScalarParameter } from "./types" */

/** @typedef {(value: string) => void} Commit Numbers travel as text, which holds any i64. */

const SLIDER_STEPS = 200;
const INTEGER = /^(?:[-+]?\d+|0x[\da-f]+)$/i;
const SIZE = String.raw`(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)`;
const FLOAT = new RegExp(`^[-+]?${SIZE}$`, "i");
const COMPLEX = new RegExp(`^[-+]?${SIZE}(?:j| *[-+] *${SIZE}j)?$`, "i");

/**
 * @param {ScalarParameter} scalarParameter
 * @param {string} value
 * @param {Commit} commit
 */
function checkbox({ name }, value, commit) {
  const box = el("input", {
    type: "checkbox",
    ariaLabel: name,
    checked: value === "1" || value === "true",
  });
  box.onchange = () => commit(box.checked ? "1" : "0");
  return [box];
}

/**
 * @param {ScalarParameter} scalarParameter
 * @param {string} value
 * @param {Commit} commit
 */
function sliderAndBox({ name, domain, range: [low, high] }, value, commit) {
  const isInteger = domain === "integer";
  const step = isInteger ? 1 : tickStep(low, high, SLIDER_STEPS);
  const slider = el("input", {
    type: "range",
    ariaLabel: name,
    min: `${low}`,
    max: `${high}`,
    step: `${step}`,
    value: String(Number(value)),
  });
  const { input, hint, show } = checkedText({
    label: `${name} value`,
    value,
    check(text) {
      if (isInteger) return INTEGER.test(text) ? null : "Type a whole number.";
      if (domain === "complex") return COMPLEX.test(text) ? null : "Type a number such as 1-2j.";
      return FLOAT.test(text) ? null : "Type a number.";
    },
    commit(text) {
      slider.value = String(Number(text));
      commit(text);
    },
  });
  slider.oninput = () => {
    show(slider.value);
    commit(slider.value);
  };
  if (domain === "complex") return [el("div", { className: "controls" }, input), hint];
  input.className = "number";
  return [el("div", { className: "controls" }, slider, input), hint];
}

/**
 * @param {ScalarParameter} parameter
 * @param {string} value
 * @param {Commit} commit
 */
export function scalarControls(parameter, value, commit) {
  return (parameter.domain === "boolean" ? checkbox : sliderAndBox)(parameter, value, commit);
}
