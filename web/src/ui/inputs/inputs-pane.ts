// The form made from the entry's signature.

import { computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals-core";
import { checkedText, field } from "../../../../py/kernelpad/display/field.js";
import type { Entry } from "../../protocol";
import { el, pickFile } from "../dom";
import { dimensions } from "../format";
import { formOf } from "../state/forms";
import type { Program } from "../state/program";
import { hasArrays } from "../state/session";
import { amended, choicesOf } from "../state/settings";
import type { Workspace } from "../workspace";
import { ARCHIVES, fillFromArchive, UNCHANGED } from "./archive";
import { arrayField } from "./array-field";
import { addBindMenu, setUpOffer } from "./binds";
import { parseSizes, type Row, slotControls, slotOf } from "./field";
import { setUpMotion } from "./motion";
import { acceptPastedPictures } from "./upload";

const MOST_ROOMY_FIELDS = 12;
const LAUNCH_FIELDS = {
  grid: { label: "Grid", meaning: "blocks in x×y×z" },
  block: { label: "Block", meaning: "threads in x×y×z" },
};

function launchField(program: Program, chosen: Entry, which: "grid" | "block"): HTMLElement {
  const { settings } = program;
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
      program.changeSettings({
        forms: amended(settings.peek(), chosen, () => ({ [which]: [x, y, z] })),
      });
    },
  });
  return field(label, meaning, el("div", { className: "controls" }, input), hint);
}

function parameterRow(workspace: Workspace, chosen: Entry, position: number): Row {
  const parameter = chosen.parameters[position];
  const slot = slotOf(workspace.program, chosen, position);
  const { element, refresh }: Partial<Row> & Pick<Row, "element"> =
    parameter.kind === "scalar"
      ? { element: field(parameter.name, parameter.type, ...slotControls(parameter, slot)) }
      : arrayField(workspace, parameter, slot, position);
  const refreshMenu = addBindMenu(workspace, element, chosen, position);
  return {
    element,
    refresh() {
      refresh?.();
      refreshMenu();
    },
  };
}

/** Each of the parameters' fields is refreshed when what it shows has changed. Gives what ends that. */
function keepFresh(program: Program, rows: Row[]): () => void {
  const shown: string[] = [];
  return effect(() => {
    const choices = choicesOf(program.entry.value, program.settings.value);
    const [binds, followed] = [program.binds.value, program.followed.value];
    // The form is about to be made anew.
    if (choices.length !== rows.length) return;
    for (const [at, row] of rows.entries()) {
      const now = JSON.stringify([choices[at], binds[at], followed[at]]);
      if (now !== shown[at]) untracked(row.refresh);
      shown[at] = now;
    }
  });
}

function whyEmpty({ accepted, latest, entry }: Program): string {
  if (!accepted.value) return latest.value ? "Inputs appear once the source compiles." : "";
  if (accepted.value.result.entries.length === 0) return "There is no function to call.";
  if (!entry.value) return "Choose the function to call.";
  return entry.value.parameters.length > 0 || entry.value.launch
    ? ""
    : `@${entry.value.name} takes no arguments.`;
}

/** A link can name an entry that its source lacks, and an edit can rename the chosen one. */
function unknownEntry({ accepted, settings, entry }: Program): string {
  const entries = accepted.value?.result.entries ?? [];
  const wanted = settings.value.entry;
  if (wanted === undefined || entries.length === 0 || wanted === entry.value?.name) return "";
  const instead = entry.value ? `, so @${entry.value.name} is the entry` : "";
  return `This program has no @${wanted.slice(0, 80)}${instead}.`;
}

function setUpEntrySelect({ dom, program }: Workspace): void {
  const { accepted, entry } = program;
  const entries = computed(() => accepted.value?.result.entries ?? []);
  const select = dom.byId<HTMLSelectElement>("entry");
  dom.bindShown("entry", () => entries.value.length);
  effect(() => {
    const prompt = el("option", { disabled: true, selected: true }, "Choose…");
    const options = entries.value.map(
      ({ name }) => new Option(`@${name}`, name, false, name === entry.value?.name),
    );
    select.replaceChildren(...(entry.value ? [] : [prompt]), ...options);
  });
  select.onchange = () => program.changeSettings({ entry: select.value });
}

/** `p['h'][0]` becomes `p.h.0`, as a checkpoint has it. The tooltip keeps the whole. */
function shortenName(row: HTMLElement): void {
  const name = row.querySelector("code")!;
  const steps = name.textContent!.replace(/\['?([^\]']*)'?\]/g, ".$1").split(/(?<=\.)/);
  name.replaceChildren(...steps.flatMap((step) => [step, el("wbr")]));
}

/** A long form has a row for each field, and a filter. */
function setUpLongForm({ dom }: Workspace, rows: ReadonlySignal<HTMLElement[]>): void {
  const box = dom.byId<HTMLInputElement>("inputs-filter");
  const typed = signal("");
  box.oninput = () => {
    typed.value = box.value;
  };
  dom.byId("fields").addEventListener("focusin", ({ target }) => {
    (target as Element).closest(".field")?.classList.add("visited");
  });
  effect(() => {
    const isLong = rows.value.length > MOST_ROOMY_FIELDS;
    const words = isLong ? typed.value.toLowerCase().split(/[\s./[\]'"]+/) : [];
    for (const row of rows.value) {
      const heading = [...row.querySelectorAll(".field-name > code")]
        .map(({ textContent }) => textContent)
        .join(" ")
        .toLowerCase();
      row.hidden = !words.every((word) => heading.includes(word));
    }
    dom.byId("fields").classList.toggle("long", isLong);
    dom.byId("inputs-search").hidden = !isLong;
    const shown = rows.value.filter(({ hidden }) => !hidden).length;
    dom.byId("inputs-count").textContent = `${shown} of ${rows.value.length}`;
  });
}

export function setUpInputsPane(workspace: Workspace): void {
  const { dom, program, session } = workspace;
  const { generation, fillings, accepted, entry } = program;
  setUpEntrySelect(workspace);
  // The form is made anew only for a new signature, so that a compile takes no focus from it.
  const signature = computed(() =>
    JSON.stringify([
      generation.value,
      fillings.value,
      accepted.value?.result.homes.length,
      { ...entry.value, line: 0 },
    ]),
  );
  const rows = signal<HTMLElement[]>([]);
  let endRefreshing = () => {};
  signature.subscribe(() => {
    const chosen = entry.value;
    const launch = chosen?.launch ? (["grid", "block"] as const) : [];
    const own = chosen?.parameters.map((_, at) => parameterRow(workspace, chosen, at)) ?? [];
    endRefreshing();
    endRefreshing = keepFresh(program, own);
    rows.value = [
      ...launch.map((which) => launchField(program, chosen!, which)),
      ...own.map(({ element }) => element),
    ];
    if (rows.value.length > MOST_ROOMY_FIELDS) rows.value.forEach(shortenName);
    dom.byId("fields").replaceChildren(...rows.value);
  });
  setUpLongForm(workspace, rows);
  setUpOffer(workspace);
  setUpMotion(workspace);
  acceptPastedPictures(workspace);
  // What was said of one file is past once the inputs, or the function, have changed.
  for (const cause of [signature, workspace.runner.inputsKey])
    cause.subscribe(() => workspace.notices.dismiss(UNCHANGED));
  dom.bindShown("upload-all", () => hasArrays(entry.value));
  dom.onClick("upload-all", async () => fillFromArchive(workspace, await pickFile(ARCHIVES)));
  dom.bindText("unknown-entry", () => unknownEntry(program));
  dom.bindText("inputs-empty", () => whyEmpty(program));
  dom.bindText("inputs-problem", () =>
    session.inputProblems.value.map(({ message }) => message).join("\n"),
  );
}
