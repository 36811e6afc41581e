// The file that carries all of a student's work. docs/teaching.md has the format.

import { isObject } from "../link";
import { parseJson, VERSION } from "../store";
import { readText } from "../ui/file-text";
import { isExerciseId } from "./exercise-id";
import { checkedListed, type Listed } from "./saved-exercises";
import { checkedWork, ownPart, type Work } from "./work";

export interface HandIn {
  /** Empty if the student gave none. */
  name: string;
  exercises: Map<string, Listed>;
  work: Map<string, Work>;
}

const FORMAT = "kernelpad-course";
const ID = /^[a-z][a-z0-9-]*$/;
const LARGEST_FILE_BYTES = 16 << 20;
const LONGEST_NAME = 100;

/** Without line breaks, or the marks that turn the text around it. */
export const oneLine = (text: string): string =>
  text
    .replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ")
    .trim()
    .slice(0, LONGEST_NAME)
    .toWellFormed();

export function writeHandIn({ name, exercises, work }: HandIn): string {
  const file = {
    format: FORMAT,
    version: VERSION,
    name: name || undefined,
    exercises: exercises.size > 0 ? Object.fromEntries(exercises) : undefined,
    work: Object.fromEntries([...work].map(([id, each]) => [id, ownPart(each)])),
  };
  return `${JSON.stringify(file, null, 2)}\n`;
}

/** Takes all of a file's work or none of it. Its errors are for the user. */
export async function readHandIn(chosen: File): Promise<HandIn> {
  if (/\.zip$/i.test(chosen.name)) throw new Error("It is a zip archive. Unpack it first.");
  if (chosen.size > LARGEST_FILE_BYTES) throw new Error("It is too large to be a progress file.");
  const text = await readText(chosen).catch(() => "");
  const file = parseJson(text);
  const damaged = new Error("It is damaged or cut short. Export it again.");
  if (file === undefined && text.includes(`"${FORMAT}"`)) throw damaged;
  if (!isObject(file) || file.format !== FORMAT)
    throw new Error("It is not a progress file. Choose one that Export made.");
  if (Number(file.version) > VERSION)
    throw new Error("A newer Kernelpad made it. Update the page, then try it again.");
  if (file.version !== VERSION || !isObject(file.work)) throw damaged;

  const name = typeof file.name === "string" ? oneLine(file.name) : "";
  const handIn: HandIn = { name, exercises: new Map(), work: new Map() };
  for (const [id, json] of Object.entries(file.work)) {
    const work = checkedWork(json);
    if (!work || !ID.test(id)) throw damaged;
    handIn.work.set(id, work);
  }
  for (const [id, json] of Object.entries(isObject(file.exercises) ? file.exercises : {})) {
    const listed = checkedListed(json);
    if (listed && isExerciseId(id)) handIn.exercises.set(id, listed);
  }
  return handIn;
}
