// The form made from the entry's signature.

import { computed, effect } from "@preact/signals-core";
import type { Entry } from "../../protocol";
import { bindShown, bindText, byId, el } from "../dom";
import { dimensions } from "../format";
import { formOf } from "../state/forms";
import { accepted, changeSettings, entry, generation, latest, settings } from "../state/program";
import { inputProblems } from "../state/session";
import { amended } from "../state/settings";
import { arrayField } from "./array-field";
import { checkedText, field, parseSizes, slotOf } from "./field";
import { scalarField } from "./scalar-field";

const LAUNCH_FIELDS = {
  grid: { label: "Grid", meaning: "blocks in x×y×z" },
  block: { label: "Block", meaning: "threads in x×y×z" },
};

function launchField(chosen: Entry, which: "grid" | "block"): HTMLElement {
  const { label, meaning } = LAUNCH_FIELDS[which];
  const { input, hint } = checkedText({
    label,
    value: dimensions(formOf(settings.peek(), chosen)?.[which] ?? chosen.launch![which]),
    check(text) {
      const sizes = parseSizes(text);
      return sizes && sizes.length <= 3 && !sizes.includes(0)
        ? null
        : "Type up to three sizes from 1, such as 8×8×1.";
    },
    commit(text) {
      const [x, y = 1, z = 1] = parseSizes(text)!;
      changeSettings({ forms: amended(settings.peek(), chosen, () => ({ [which]: [x, y, z] })) });
    },
  });
  return field(label, meaning, el("div", { className: "controls" }, input), hint);
}

function fieldsOf(chosen: Entry): HTMLElement[] {
  const { launch, parameters } = chosen;
  return [
    ...(launch ? [launchField(chosen, "grid"), launchField(chosen, "block")] : []),
    ...parameters.map((parameter, position) => {
      const slot = slotOf(chosen, position);
      return parameter.kind === "scalar"
        ? scalarField(parameter, slot)
        : arrayField(parameter, slot, position);
    }),
  ];
}

const entries = computed(() => accepted.value?.result.entries ?? []);

function whyEmpty(): string {
  if (!accepted.value) return latest.value ? "Inputs appear once the source compiles." : "";
  if (entries.value.length === 0) return "There is no function to call.";
  if (!entry.value) return "Choose the function to call.";
  return entry.value.parameters.length > 0 || entry.value.launch
    ? ""
    : `@${entry.value.name} takes no arguments.`;
}

/** A link can name an entry that its source lacks, and an edit can rename the chosen one. */
function unknownEntry(): string {
  const wanted = settings.value.entry;
  if (wanted === undefined || entries.value.length === 0 || wanted === entry.value?.name) return "";
  const instead = entry.value ? `, so @${entry.value.name} is the entry` : "";
  return `This program has no @${wanted.slice(0, 80)}${instead}.`;
}

function setUpEntrySelect(): void {
  const select = byId<HTMLSelectElement>("entry");
  bindShown("entry", () => entries.value.length);
  effect(() => {
    const prompt = el("option", { disabled: true, selected: true }, "Choose…");
    const options = entries.value.map(
      ({ name }) => new Option(`@${name}`, name, false, name === entry.value?.name),
    );
    select.replaceChildren(...(entry.value ? [] : [prompt]), ...options);
  });
  select.onchange = () => changeSettings({ entry: select.value });
}

export function setUpInputsPane(): void {
  setUpEntrySelect();
  // The form is made anew only for a new signature, so that a compile takes no focus from it.
  const signature = computed(() =>
    JSON.stringify([
      generation.value,
      accepted.value?.result.homes.length,
      { ...entry.value, line: 0 },
    ]),
  );
  signature.subscribe(() =>
    byId("fields").replaceChildren(...(entry.value ? fieldsOf(entry.value) : [])),
  );
  bindText("unknown-entry", unknownEntry);
  bindText("inputs-empty", whyEmpty);
  bindText("inputs-problem", () => inputProblems.value.map(({ message }) => message).join("\n"));
}
