import { checkedText, field } from "../../../../py/kernelpad/display/field.js";
import type { ArrayParameter, Preset } from "../../protocol";
import { el, pickFile } from "../dom";
import { dimensions } from "../format";
import { isUpload, type Upload } from "../state/forms";
import type { Workspace } from "../workspace";
import { ARCHIVES, fillFromArchive, isArchive } from "./archive";
import { parseSizes, type Slot, slotControls } from "./field";

const PRESETS: Record<Preset, string> = {
  zeros: "Zeros",
  noise: "Noise",
  ramp: "Ramp",
  blob: "Blob",
};

function shapeProblem({ shape }: ArrayParameter, text: string): string | null {
  const sizes = parseSizes(text);
  const fits =
    sizes?.length === shape.length &&
    shape.every((size, axis) => size === null || size === sizes[axis]);
  return fits ? null : `Type sizes that fit ${shape.map((size) => size ?? "?").join("×")}.`;
}

const labelled = (text: string, input: HTMLElement) =>
  el("label", { className: "inline" }, text, input);

export function arrayField(
  workspace: Workspace,
  parameter: ArrayParameter,
  slot: Slot,
  position: number,
): HTMLElement {
  const { dom, notices, uploads, autosave } = workspace;
  const { name } = parameter;
  const first = slot.get();
  /** Outlives an upload, for when the user goes back to a preset. */
  let recipe = first && "preset" in first ? first : { preset: parameter.default };
  /** And this outlives a preset, which one arrow key is enough to choose. */
  let uploaded = isUpload(first) ? first : null;

  function change(changes: Partial<typeof recipe>): void {
    recipe = { ...recipe, ...changes };
    // The seed on show has to be the one in use.
    if (recipe.preset === "noise") recipe.seed ??= position;
    slot.set(recipe);
    refresh();
  }

  async function upload(): Promise<void> {
    const file = await pickFile(`.npy,${ARCHIVES}`);
    if (isArchive(file)) return fillFromArchive(workspace, file, position);
    use(uploads.add(file.name, new Uint8Array(await file.arrayBuffer())));
  }

  function use(file: Upload): void {
    uploaded = file;
    slot.set(file);
    // An upload makes a draft even of an example.
    autosave.markAsUsersOwn();
    autosave.saveNow();
    refresh();
  }

  function useNumber(): void {
    slot.set({ value: String(parameter.number!.default) });
    refresh();
  }

  const select = el("select", {
    ariaLabel: `${name} contents`,
    onchange() {
      if (select.value === "file") use(uploaded!);
      else if (select.value === "number") useNumber();
      else change({ preset: select.value as Preset });
    },
  });
  const uploadButton = el(
    "button",
    {
      className: "icon-button",
      ariaLabel: `Upload ${name} as .npy`,
      title: "Upload a .npy, .npz or .safetensors file",
      onclick: () => upload().catch(notices.reportFailure("The file could not be read.")),
    },
    dom.icon("upload"),
  );
  const seed = checkedText({
    label: `${name} seed`,
    value: String(recipe.seed ?? position),
    check: (text) => (/^\d{1,9}$/.test(text) ? null : "Type a whole number from 0."),
    commit: (text) => change({ seed: Number(text) }),
  });
  const shape = checkedText({
    label: `${name} shape`,
    value: dimensions(recipe.shape ?? parameter.defaultShape),
    check: (text) => shapeProblem(parameter, text),
    commit: (text) => change({ shape: parseSizes(text)! }),
  });
  seed.input.className = "number";
  const numberControls = el("div", { className: "number-controls" });
  const seedLabel = labelled("Seed", seed.input);
  seedLabel.classList.add("seed");
  const shapeLabel = labelled("Shape", shape.input);

  function refresh(): void {
    const choice = slot.get();
    const isFile = isUpload(choice);
    const isNumber = choice ? "value" in choice : parameter.startsAsNumber;
    const options = Object.entries(PRESETS).map(
      ([value, label]) => new Option(label, value, false, value === recipe.preset),
    );
    select.replaceChildren(
      ...options,
      ...(parameter.number ? [new Option("Number", "number", false, isNumber)] : []),
      ...(uploaded ? [new Option(uploaded.file, "file", false, isFile)] : []),
    );
    select.title = isFile ? uploaded!.file : "";
    numberControls.replaceChildren(...(isNumber ? slotControls(parameter.number!, slot) : []));
    seedLabel.hidden = isFile || isNumber || recipe.preset !== "noise";
    shapeLabel.hidden = isFile || !parameter.shape.includes(null);
  }

  refresh();
  const controls = el("div", { className: "controls" }, select, uploadButton);
  const details = el("div", { className: "details" }, shapeLabel, seedLabel, numberControls);
  return field(name, parameter.type, controls, details, seed.hint, shape.hint);
}
