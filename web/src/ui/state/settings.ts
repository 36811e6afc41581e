// What the user has chosen for a program: its options, its entry and its inputs.
// Plain data, never mutated.

import { isWritten, optionsOf, type Shared } from "../../link";
import type { Compiled, Entry, Input, Made, Options, Parameter, Setup } from "../../protocol";
import { type Choice, type Form, type Forms, follow, formOf, isUpload, type Upload } from "./forms";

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

export function choicesOf(entry: Entry | null, settings: Settings): (Choice | null)[] {
  const fields = formOf(settings, entry)?.fields;
  return entry?.parameters.map((parameter, at) => usable(parameter, fields?.[at]?.choice)) ?? [];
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

/** Fits the settings to what has just been compiled. */
export function bind({ unbound, ...settings }: Settings, compiled: Compiled): Settings {
  const bound = { ...settings, ...follow(settings, compiled, settings.entry), made: compiled.made };
  // A draft's own forms say all that its `inputs` do, and more.
  if (!unbound || settings.forms.length > 0) return bound;
  const { inputs, grid, block } = unbound;
  const entry = entryOf(compiled, bound);
  const choiceAt = (position: number, input?: Input | null) =>
    (input && !("npy" in input) && usable(entry!.parameters[position], input)) || undefined;
  const forms = amended(bound, entry, ({ fields }) => ({
    fields: fields.map((field, at) => ({ ...field, choice: choiceAt(at, inputs?.[at]) })),
    grid,
    block,
  }));
  return { ...bound, forms };
}

/** The settings as a link has them: of the entry alone, and without uploads. */
export function storable(entry: Entry | null, settings: Settings): Omit<Shared, "source" | "view"> {
  const { grid, block } = settings.unbound ?? formOf(settings, entry) ?? {};
  const inputs =
    settings.unbound?.inputs ??
    choicesOf(entry, settings).map((choice) => (isUpload(choice) ? null : choice));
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
  const inputs = choicesOf(entry, settings).map((choice) => {
    if (!isUpload(choice)) return choice;
    const bytes = bytesOf(choice);
    return bytes ? { npy: blobs.push(bytes) - 1 } : { lost: choice.file };
  });
  const rest = {
    ...launchOf(entry, settings),
    ...optionsOf(settings),
    staged: settings.made?.staged,
  };
  return [{ source, entry: entry?.name ?? null, inputs, device, ...rest }, blobs];
}

/** Changes when the arrays have to be made anew. Scalars are not part of it: any call can change them. */
export function arraysKey(entry: Entry | null, settings: Settings): string {
  const arrays = choicesOf(entry, settings).map((choice, position) => {
    if (isUpload(choice)) return choice.id;
    return entry?.parameters[position].kind === "array" ? choice : null;
  });
  const rest = [launchOf(entry, settings), optionsOf(settings), settings.made?.press];
  return JSON.stringify([entry?.name, entry?.home, entry?.parameters, arrays, rest]);
}
