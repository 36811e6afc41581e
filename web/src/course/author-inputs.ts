// The form's rows for the solution's arguments.

import { effect, type ReadonlySignal } from "@preact/signals-core";
import { byId } from "../page";
import type { ArrayParameter, Parameter, Preset } from "../protocol";
import { el } from "../ui/dom";
import type { Exercise } from "./exercise-link";
import type { Wish } from "./protocol";
import { compiled } from "./state";

type ScalarParameter = NonNullable<ArrayParameter["number"]>;

interface Row {
  controls: HTMLElement[];
  read(): Wish;
}

const PRESETS = { noise: "Random", zeros: "Zeros", ramp: "A ramp", blob: "A blob" };

/** By position. They outlast the rows, which come and go as the solution is edited. */
let wishes: (Wish | null)[] = [];
let rows: Row[] = [];
let lastShown = "";

const labelled = (label: string, input: HTMLElement) =>
  el("label", { className: "inline" }, label, input);

function numberRow(name: string, number: ScalarParameter, wish: Wish, isRandom: boolean): Row {
  const isWhole = number.domain === "integer" || number.domain === "boolean";
  const value = el("input", {
    type: "text",
    ariaLabel: `${name} value`,
    value: wish.value ?? "",
    placeholder: isWhole && !isRandom ? String(number.default) : "any",
  });
  const [low, high] = ["from", "to"].map((end, at) =>
    el("input", {
      type: "number",
      step: isWhole ? "1" : "any",
      ariaLabel: `${name} ${end}`,
      value: String(wish.range?.[at] ?? ""),
      placeholder: isWhole ? "same" : "any",
    }),
  );
  return {
    controls: [labelled("value", value), labelled("from", low), labelled("to", high)],
    read() {
      low.required = high.required = low.value !== "" || high.value !== "";
      const range: [number, number] = [low.valueAsNumber, high.valueAsNumber];
      const hasRange = range.every(isWhole ? Number.isSafeInteger : Number.isFinite);
      return { ...(value.value.trim() && { value: value.value }), ...(hasRange && { range }) };
    },
  };
}

function sizesOf(text: string): (number | string)[] {
  const words = text.replace(/(?<=\d)x(?=\d)/g, " ").match(/[^\s,×()[\]%]+/g) ?? [];
  return words.map((word) => (/^\d{1,15}$/.test(word) ? Number(word) : word));
}

function arrayRow(name: string, array: ArrayParameter, wish: Wish): Row {
  const isOutput = array.name === "out" && array.default === "noise";
  const usual: Preset = isOutput || array.default === "zeros" ? "zeros" : "noise";
  const all = {
    ...PRESETS,
    ...((wish.preset as string) === "picture" && { picture: "A picture" }),
  };
  const offered = Object.entries(all).filter(([value]) => !isOutput || value !== "noise");
  const options = offered.map(([value, label]) => el("option", { value }, label));
  const preset = el("select", { ariaLabel: `${name} starts as` }, ...options);
  preset.value = offered.some(([value]) => value === wish.preset) ? wish.preset! : usual;
  const isOpen = array.shape.includes(null);
  const shape = el("input", {
    type: "text",
    className: "shape",
    ariaLabel: `${name} shape`,
    value: wish.shape?.join(", ") ?? "",
    placeholder: array.defaultShape.join(", "),
  });
  return {
    controls: isOpen ? [labelled("shape", shape), preset] : [preset],
    read: () => ({
      ...(preset.value !== usual && { preset: preset.value as Preset }),
      ...(isOpen && shape.value.trim() && { shape: sizesOf(shape.value) }),
    }),
  };
}

function rowOf(parameter: Parameter, position: number): Row {
  const [name, wish] = [`%${parameter.name}`, wishes[position] ?? {}];
  if (parameter.kind === "scalar") return numberRow(name, parameter, wish, false);
  return parameter.number && !wish.preset
    ? numberRow(name, parameter.number, wish, !parameter.startsAsNumber)
    : arrayRow(name, parameter, wish);
}

function showRows(parameters: Parameter[]): void {
  if (lastShown === JSON.stringify(parameters)) return;
  lastShown = JSON.stringify(parameters);
  rows = parameters.map(rowOf);
  const lines = parameters.map(({ name, type }, at) => {
    const heading = el(
      "span",
      { className: "field-name" },
      el("span", {}, `%${name}`),
      el("span", { className: "type" }, type),
    );
    const controls = el("span", { className: "controls" }, ...rows[at].controls);
    return el("div", { className: "wish" }, heading, controls);
  });
  byId("wish-list").replaceChildren(...lines);
  byId("wishes").hidden = rows.length === 0;
}

/** The rows follow once the solution has compiled. */
export function showWishes(given: Exercise["inputs"]): void {
  wishes = [...(given ?? [])];
  showRows([]);
}

export function readWishes(): Exercise["inputs"] {
  rows.forEach((row, position) => {
    const wish = row.read();
    wishes[position] = Object.keys(wish).length > 0 ? wish : null;
  });
  return wishes.some(Boolean) ? Array.from(wishes, (wish) => wish ?? null) : undefined;
}

export function setUpWishes(draft: ReadonlySignal<Exercise | null>): void {
  effect(() => {
    const [exercise, last] = [draft.value, compiled.value];
    if (!exercise || !last?.result.ok) return;
    // The starter has the same arguments, and stands in until the solution has been on show.
    if (last.source !== exercise.solution && (rows.length > 0 || last.source !== exercise.starter))
      return;
    const name = exercise.entry?.replace(/^@/, "") ?? last.result.defaultEntry;
    showRows(last.result.entries.find((entry) => entry.name === name)?.parameters ?? []);
  });
}
