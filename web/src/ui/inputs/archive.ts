// Fills the form from one .npz or .safetensors file. Each array becomes an upload of its own.

import { batch } from "@preact/signals-core";
import { count } from "../format";
import type { Choice } from "../state/forms";
import { amended } from "../state/settings";
import type { Workspace } from "../workspace";
import { npyShape } from "./field";

export const ARCHIVES = ".npz,.safetensors";
export const UNCHANGED = "No input was changed.";
/** Python has 4 GiB in all. */
const MOST_BYTES = 2 ** 30;

export const isArchive = ({ name }: File): boolean => /\.(?:npz|safetensors)$/i.test(name);

/** For the argument at `position`, or for all. Either every array fits, or nothing changes. */
export function fillFromArchive(workspace: Workspace, file: File, position?: number) {
  return fill(workspace, file, position).catch(workspace.notices.reportFailure(UNCHANGED));
}

async function fill(workspace: Workspace, file: File, position?: number): Promise<void> {
  const { program, compiler, backend, uploads, autosave, notices } = workspace;
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is over the limit of 1 GiB.`);
  await compiler.compileNow();
  const [accepted, entry] = [program.accepted.peek(), program.entry.peek()];
  if (!accepted || !entry) throw new Error("First give a program with a function to call.");
  const { source, options } = accepted;
  const [remarks, inputs] = await backend.client.unpack({
    archive: { source, ...options, entry: entry.name, file: file.name, position },
    bytes: new Uint8Array(await file.arrayBuffer()),
  });
  if (program.entry.peek() !== entry) throw new Error("The program changed meanwhile. Try again.");

  const choices = new Map<number, Choice>();
  for (const [at, key, input] of inputs) {
    if (typeof input === "string") choices.set(at, { value: input });
    else
      choices.set(at, { ...uploads.add(`${key} of ${file.name}`, input), shape: npyShape(input) });
  }
  const forms = amended(program.settings.peek(), entry, ({ fields }) => ({
    fields: fields.map((field, at) => ({ ...field, choice: choices.get(at) ?? field.choice })),
  }));
  batch(() => {
    program.changeSettings({ forms });
    program.fillings.value++;
  });
  autosave.markAsUsersOwn();
  autosave.saveNow();
  const text = `${file.name} gave ${count(choices.size, "input")}. ${remarks}`;
  notices.notify({ topic: UNCHANGED, text: text.trim(), problem: remarks !== "" });
}
