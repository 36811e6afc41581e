import { checkedText, field } from "../../../../py/kernelpad/display/field.js";
import type { ArrayParameter, Preset } from "../../protocol";
import { el, focusIn, pickFile } from "../dom";
import { dimensions } from "../format";
import { isUpload, type Upload } from "../state/forms";
import { fitsType, shapeForPicture, shapeOf } from "../state/shapes";
import type { Workspace } from "../workspace";
import { npyShape, parseSizes, type Row, type Slot, slotControls } from "./field";
import { acceptedBy, uploadFor } from "./upload";

const PRESETS: Record<Preset, string> = {
  zeros: "Zeros",
  noise: "Noise",
  ramp: "Ramp",
  blob: "Blob",
  picture: "Picture",
};
/** As in `read/entries.py`. */
const USUAL_PICTURE = [256, 384];
const SMALL_SIZE = 16;

/** An empty box leaves the shape to the program, the picture or another input. */
function shapeProblem(parameter: ArrayParameter, text: string): string | null {
  const sizes = parseSizes(text);
  const wanted = parameter.shape.map((size) => size ?? "?").join("×");
  return !text || (sizes && fitsType(parameter, sizes)) ? null : `Type sizes that fit ${wanted}.`;
}

/** What became of a picture of that size. */
function fitting(parameter: ArrayParameter, [height, width]: number[], shape: number[]): string {
  if (!parameter.picture) return "";
  const { rows: axis, channels } = parameter.picture;
  const [rows, columns] = shape.slice(axis);
  const scale = Math.max(rows / height, columns / width);
  const isCropped = scale * Math.max(height / rows, width / columns) > 1.01;
  const steps = [scale !== 1 && "scaled", isCropped && "cropped"].filter(Boolean);
  const kind = { 3: "RGB", 4: "RGBA" }[channels === null ? 1 : shape[channels]] ?? "Grey";
  const from = steps.length ? `, ${steps.join(" and ")} from ${height}×${width}` : "";
  return `${kind}${from}`;
}

const labelled = (text: string, input: HTMLElement) =>
  el("label", { className: "inline" }, text, input);

export function arrayField(
  workspace: Workspace,
  parameter: ArrayParameter,
  slot: Slot,
  position: number,
): Row {
  const { dom, program, uploads } = workspace;
  const { name } = parameter;
  const first = slot.get();
  /** Outlives an upload, for when the user goes back to a preset. */
  let recipe = first && "preset" in first ? first : { preset: parameter.default };
  /** And this outlives a preset, which one arrow key is enough to choose. */
  let uploaded: Upload | null = null;

  function change(changes: Partial<typeof recipe>): void {
    recipe = { ...recipe, ...changes };
    // The seed on show has to be the one in use.
    if (recipe.preset === "noise") recipe.seed ??= position;
    slot.set(recipe);
  }

  function choosePreset(preset: Preset): void {
    const isOpen = parameter.shape.includes(null) && !program.followed.peek()[position];
    const isTiny = Math.max(...parameter.defaultShape) <= SMALL_SIZE;
    const isShaped = preset === "picture" && !recipe.shape && isOpen && isTiny;
    change({ preset, ...(isShaped && { shape: shapeForPicture(parameter, USUAL_PICTURE) }) });
  }

  const select = el("select", {
    ariaLabel: `${name} contents`,
    onchange() {
      if (select.value === "file") slot.set(uploaded!);
      else if (select.value === "number") slot.set({ value: String(parameter.number!.default) });
      else choosePreset(select.value as Preset);
    },
  });
  const kinds = `a .npy, .npz or .safetensors file${parameter.picture ? ", or a picture" : ""}`;
  const uploadButton = el(
    "button",
    {
      className: "icon-button upload",
      ariaLabel: `Upload ${name} as .npy`,
      title: `Upload ${kinds}`,
      onclick: async () => uploadFor(workspace, await pickFile(acceptedBy(parameter)), position),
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
    value: "",
    check: (text) => shapeProblem(parameter, text),
    commit(text) {
      const [choice, sizes] = [slot.get(), parseSizes(text) ?? undefined];
      if (isUpload(choice)) slot.set({ ...choice, shape: sizes });
      else change({ shape: sizes });
    },
  });
  shape.input.onblur = () => shape.input.value.trim() || shape.show(shape.input.placeholder);
  seed.input.className = "number";
  const numberControls = el("div", { className: "number-controls" });
  const seedLabel = labelled("Seed", seed.input);
  seedLabel.classList.add("seed");
  const shapeLabel = labelled("Shape", shape.input);
  const note = el("p", { className: "aside" });
  const controls = el("div", { className: "controls" }, select, uploadButton);
  const details = el("div", { className: "details" }, shapeLabel, note, seedLabel, numberControls);
  const element = field(name, parameter.type, controls, details, seed.hint, shape.hint);
  element.dataset.position = String(position);

  function showShape(file: Upload | null): void {
    const followed = program.followed.peek()[position];
    const own =
      shapeOf(parameter, slot.get()) ?? npyShape(file ? uploads.bytesOf(file) : undefined);
    const sizes = own ?? followed?.shape ?? parameter.defaultShape;
    shapeLabel.hidden = !parameter.shape.includes(null) || (!!file && !file.picture);
    const text = dimensions(sizes);
    if (shapeLabel.hidden || (text !== shape.input.placeholder && !focusIn(shape.input)))
      shape.show(text);
    shape.input.placeholder = text;
    const remarks = [
      file && own && shapeLabel.hidden && (own.length ? `Shape ${text}` : "No axes"),
      file?.picture && fitting(parameter, file.picture, sizes),
      followed && `Follows ${followed.leaders.join(" and ")}`,
    ];
    note.textContent = remarks.filter(Boolean).join(". ");
  }

  function refresh(): void {
    const choice = slot.get();
    const file = isUpload(choice) ? choice : null;
    uploaded = file ?? uploaded;
    const isNumber = choice ? "value" in choice : parameter.startsAsNumber;
    const presets = Object.entries(PRESETS).filter(
      ([preset]) => preset !== "picture" || parameter.picture || preset === recipe.preset,
    );
    select.replaceChildren(
      ...presets.map(([value, label]) => new Option(label, value, false, value === recipe.preset)),
      ...(parameter.number ? [new Option("Number", "number", false, isNumber)] : []),
      ...(uploaded ? [new Option(uploaded.file, "file", false, !!file)] : []),
    );
    select.title = file?.file ?? "";
    // A slider that is being dragged must stay.
    if (isNumber !== numberControls.hasChildNodes())
      numberControls.replaceChildren(...(isNumber ? slotControls(parameter.number!, slot) : []));
    seedLabel.hidden = !!file || isNumber || recipe.preset !== "noise";
    if (seedLabel.hidden) seed.show(String(recipe.seed ?? position));
    showShape(file);
    const hasPicture =
      !!uploaded?.picture || [parameter.default, recipe.preset].includes("picture");
    element.classList.toggle("takes-picture", hasPicture);
  }

  return { element, refresh };
}
