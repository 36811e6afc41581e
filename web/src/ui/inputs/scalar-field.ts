import { tickStep } from "d3-array";
import type { ScalarParameter } from "../../protocol";
import { el } from "../dom";
import { checkedText, field, type Slot } from "./field";

const SLIDER_STEPS = 200;
const INTEGER = /^(?:[-+]?\d+|0x[\da-f]+)$/i;
const SIZE = String.raw`(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)`;
const FLOAT = new RegExp(`^[-+]?${SIZE}$`, "i");
const COMPLEX = new RegExp(`^[-+]?${SIZE}(?:j| *[-+] *${SIZE}j)?$`, "i");

function checkbox({ name }: ScalarParameter, value: string, slot: Slot): HTMLElement[] {
  const box = el("input", {
    type: "checkbox",
    ariaLabel: name,
    checked: value === "1" || value === "true",
  });
  box.onchange = () => slot.set({ value: box.checked ? "1" : "0" });
  return [box];
}

function sliderAndBox(
  { name, domain, range: [low, high] }: ScalarParameter,
  value: string,
  slot: Slot,
): HTMLElement[] {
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
      slot.set({ value: text });
    },
  });
  slider.oninput = () => {
    show(slider.value);
    slot.set({ value: slider.value });
  };
  if (domain === "complex") return [el("div", { className: "controls" }, input), hint];
  input.className = "number";
  return [el("div", { className: "controls" }, slider, input), hint];
}

export function scalarControls(parameter: ScalarParameter, slot: Slot): HTMLElement[] {
  const choice = slot.get();
  const value = choice && "value" in choice ? choice.value : String(parameter.default);
  return (parameter.domain === "boolean" ? checkbox : sliderAndBox)(parameter, value, slot);
}

export const scalarField = (parameter: ScalarParameter, slot: Slot): HTMLElement =>
  field(parameter.name, parameter.type, ...scalarControls(parameter, slot));
