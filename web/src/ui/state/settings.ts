// What the user has chosen for a program: its options, its entry and its inputs.
// Plain data, never mutated.

import { resultOf } from "../../../../py/kernelpad/display/live.js";
import { isWritten, type LinkedInput, optionsOf, type Shared } from "../../link";
import type { Binds, Compiled, Entry, Made, Options, Parameter, Setup } from "../../protocol";
import {
  type Choice,
  type Form,
  type Forms,
  follow,
  formOf,
  isUpload,
  UNBOUND,
  type Upload,
} from "./forms";
import { followedShapes, shapeOf } from "./shapes";

export interface Settings extends Options, Forms {
  entry?: string;
  python?: string;
  /** What the pipeline made of the text that these were last bound to. */
  made?: Made;
  /** The entry's inputs as a link has them, until a compile says whose they are. */
  unbound?: Pick<Shared, "inputs" | "grid" | "block">;
}

export function settingsOf(program: Shared, kept: Forms = { homes: [], forms: [] }): Settings {
  const { entry, python, inputs, grid, block } = program;
  return { entry, python, ...kept, unbound: { inputs, grid, block }, ...optionsOf(program) };
}

export function entryOf({ entries, defaultEntry }: Compiled, settings: Settings): Entry | null {
  const named = (name?: string | null) => entries.find((entry) => entry.name === name);
  return named(settings.entry) ?? named(defaultEntry) ?? null;
}

/** What `parameter` can take of a choice: only what its field shows and can change. */
function usable(parameter: Parameter, choice?: Choice): Choice | null {
  if (!choice) return null;
  if (parameter.kind === "scalar") return "value" in choice ? { value: choice.value } : null;
  if ("value" in choice) return parameter.number ? { value: choice.value } : null;
  if (!("preset" in choice)) return choice;
  const { preset, seed, shape } = choice;
  return { preset, seed, shape: parameter.shape.includes(null) ? shape : undefined };
}

/** As the user made them. */
export function choicesOf(entry: Entry | null, settings: Settings): (Choice | null)[] {
  const fields = formOf(settings, entry)?.fields;
  return entry?.parameters.map((parameter, at) => usable(parameter, fields?.[at]?.choice)) ?? [];
}

/** The choices, with the shapes that follow from them. */
export function inputsOf(entry: Entry | null, choices: (Choice | null)[]) {
  const parameters = entry?.parameters ?? [];
  return followedShapes(parameters, choices).map(
    (followed, at): (Choice & { follows?: true }) | null => {
      const parameter = parameters[at];
      if (!followed || parameter.kind === "scalar") return choices[at];
      return { preset: parameter.default, ...choices[at], shape: followed.shape, follows: true };
    },
  );
}

/** The user's own, by position. One that no longer fits rests until it does again. */
function rebindsOf(entry: Entry | null, settings: Settings): (string | undefined)[] {
  const fields = formOf(settings, entry)?.fields;
  return (entry?.parameters ?? []).map(({ sources }, at) =>
    [UNBOUND, ...sources].find((source) => source === fields?.[at]?.bind),
  );
}

export function bindsOf(entry: Entry | null, settings: Settings): Binds {
  const sources = rebindsOf(entry, settings).map((own, at) => own ?? entry!.parameters[at].bind);
  const bound = [...sources.entries()].filter(([, source]) => source && source !== UNBOUND);
  return Object.fromEntries(bound) as Binds;
}

/** All the forms, with a change to that of `entry`. */
export function amended(
  settings: Settings,
  entry: Entry | null,
  change: (form: Form) => Partial<Form>,
): Form[] {
  const own = formOf(settings, entry);
  return settings.forms.map((form) => (form === own ? { ...form, ...change(form) } : form));
}

/** In a link a shape follows another only if it says so. One that is left out is the default. */
function linkedChoices(parameters: Parameter[], inputs: (LinkedInput | null)[]): (Choice | null)[] {
  const choices = parameters.map((parameter, at) => {
    const input = inputs[at];
    if (!input || !("value" in input || "preset" in input)) return null;
    return usable(parameter, { ...input, ...(input.follows && { shape: undefined }) } as Choice);
  });
  return followedShapes(parameters, choices).map((followed, at) => {
    const parameter = parameters[at];
    if (!followed || inputs[at]?.follows || parameter.kind === "scalar") return choices[at];
    const { default: preset, defaultShape: shape } = parameter;
    return `${followed.shape}` === `${shape}` ? choices[at] : { preset, ...choices[at], shape };
  });
}

/** Fits the settings to what has just been compiled. */
export function bind({ unbound, ...settings }: Settings, compiled: Compiled): Settings {
  const bound = { ...settings, ...follow(settings, compiled, settings.entry), made: compiled.made };
  // A draft's own forms say all that its `inputs` do, and more.
  if (!unbound || settings.forms.length > 0) return bound;
  const { inputs, grid, block } = unbound;
  const entry = entryOf(compiled, bound);
  const choices = linkedChoices(entry?.parameters ?? [], inputs ?? []);
  const forms = amended(bound, entry, ({ fields }) => ({
    fields: fields.map((field, at) => ({
      ...field,
      choice: choices[at] ?? undefined,
      bind: inputs?.[at]?.bind ?? undefined,
    })),
    grid,
    block,
  }));
  return { ...bound, forms };
}

/** The settings as a link has them: of the entry alone, and without uploads. */
export function storable(entry: Entry | null, settings: Settings): Omit<Shared, "source" | "view"> {
  const { grid, block } = settings.unbound ?? formOf(settings, entry) ?? {};
  const rebinds = rebindsOf(entry, settings);
  const kept = choicesOf(entry, settings).map((choice) => (isUpload(choice) ? null : choice));
  const inputs =
    settings.unbound?.inputs ??
    inputsOf(entry, kept).map((input, at) =>
      rebinds[at] ? { ...input, bind: rebinds[at] } : input,
    );
  return {
    entry: settings.entry,
    inputs: inputs.some(Boolean) ? inputs : undefined,
    grid,
    block,
    ...optionsOf(settings),
    python: isWritten(settings.python) ? settings.python : undefined,
  };
}

export function scalarsOf(entry: Entry | null, settings: Settings): Record<number, string> {
  const values = choicesOf(entry, settings).flatMap((choice, position) =>
    choice && "value" in choice ? [[position, choice.value]] : [],
  );
  return Object.fromEntries(values);
}

function launchOf(entry: Entry | null, settings: Settings): Pick<Setup, "grid" | "block"> {
  const { grid, block } = formOf(settings, entry) ?? {};
  return entry?.launch
    ? { grid: grid ?? entry.launch.grid, block: block ?? entry.launch.block }
    : {};
}

/** The arguments of `Client.open`. */
export function setupOf(
  source: string,
  entry: Entry | null,
  settings: Settings,
  device: Setup["device"],
  bytesOf: (upload: Upload) => Uint8Array | undefined,
): [Setup, Uint8Array[]] {
  const blobs: Uint8Array[] = [];
  const choices = inputsOf(entry, choicesOf(entry, settings));
  const inputs = choices.map((choice, at): Setup["inputs"][number] => {
    if (!isUpload(choice)) return choice;
    const [bytes, parameter, { id, file }] = [bytesOf(choice), entry!.parameters[at], choice];
    if (!bytes) return { lost: file };
    const blob = blobs.push(bytes) - 1;
    if (!choice.picture || parameter.kind === "scalar") return { npy: blob };
    const [shape, rows] = [shapeOf(parameter, choice)!, parameter.picture?.rows];
    // Python says why an argument can hold no picture.
    const size: [number, number] = rows === undefined ? [0, 0] : [shape[rows], shape[rows + 1]];
    return { pixels: blob, id, file, size, shape };
  });
  const rest = {
    binds: bindsOf(entry, settings),
    ...launchOf(entry, settings),
    ...optionsOf(settings),
    staged: settings.made?.staged,
  };
  return [{ source, entry: entry?.name ?? null, inputs, device, ...rest }, blobs];
}

/**
 * Changes when the arrays have to be made anew. Any call can change a number, so that is no part of
 * it, unless it is where feedback starts.
 */
export function arraysKey(entry: Entry | null, settings: Settings): string {
  const binds = bindsOf(entry, settings);
  const arrays = choicesOf(entry, settings).map((choice, position) => {
    if (isUpload(choice)) return [choice.id, choice.shape];
    const parameter = entry!.parameters[position];
    const isNumber = choice
      ? "value" in choice
      : parameter.kind === "scalar" || parameter.startsAsNumber;
    return isNumber && resultOf(binds[position]) === null ? "number" : choice;
  });
  const rest = [binds, launchOf(entry, settings), optionsOf(settings), settings.made?.press];
  return JSON.stringify([entry?.name, entry?.home, entry?.parameters, arrays, rest]);
}
