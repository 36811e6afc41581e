// What the fields of the inputs form share.

import { scalarControls } from "../../../../py/kernelpad/display/scalar-field.js";
import type { ScalarParameter } from "../../../../py/kernelpad/display/types";
import type { Entry } from "../../protocol";
import type { Choice } from "../state/forms";
import type { Program } from "../state/program";
import { amended, choicesOf } from "../state/settings";

const NPY_HEADER_BYTES = 4096;

/** A field, and what brings it up to date with the settings. */
export interface Row {
  element: HTMLElement;
  refresh(): void;
}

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

/** Reads `4×3`, `4x3`, `4 3`, `(4, 3)`, `[4, 3]`, `(4,)`, `torch.Size([4, 3])` or `4x3xf32`. */
export function parseSizes(text: string): number[] | null {
  const bare = text.replace(/^[\w.]*(?:\(\[(.*)\]\)|\((.*)\)|\[(.*)\]|<(.*)>)$/, "$1$2$3$4").trim();
  const parts = bare.replace(/\s*,$|x[a-z]+\d+$/, "").split(/\s*[x×*,]\s*|\s+/i);
  return parts.every((part) => /^\d{1,9}$/.test(part)) ? parts.map(Number) : null;
}

/** Python says what is wrong with a file that has none. */
export function npyShape(bytes?: Uint8Array): number[] | undefined {
  const header = new TextDecoder("latin1").decode(bytes?.subarray(0, NPY_HEADER_BYTES));
  const sizes = /^.NUMPY.*?['"]shape['"]: *\(([\d, L]*)\)/s.exec(header)?.[1];
  return sizes === undefined ? undefined : (sizes.match(/\d+/g) ?? []).map(Number);
}
