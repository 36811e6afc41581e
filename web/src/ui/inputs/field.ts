// What the fields of the inputs form share.

import { scalarControls } from "../../../../py/kernelpad/display/scalar-field.js";
import type { ScalarParameter } from "../../../../py/kernelpad/display/types";
import type { Entry } from "../../protocol";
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

/** The controls of a number, which is kept in `slot`. */
export function slotControls(parameter: ScalarParameter, slot: Slot): HTMLElement[] {
  const choice = slot.get();
  const value = choice && "value" in choice ? choice.value : String(parameter.default);
  return scalarControls(parameter, value, (value) => slot.set({ value }));
}

/** Reads `4×3`, `4x3`, `4, 3` or `4 3`. */
export function parseSizes(text: string): number[] | null {
  const parts = text.split(/\s*[x×,]\s*|\s+/);
  return parts.every((part) => /^\d{1,9}$/.test(part)) ? parts.map(Number) : null;
}
