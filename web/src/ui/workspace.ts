// How a program gets onto the page: from a link, a draft, an example, a file or the keyboard.

import { signal } from "@preact/signals-core";
import type { Edit } from "../editor/source-editor";
import { decodeLink, encodeLink } from "../link";
import { byId } from "./dom";
import {
  lastProgram,
  markAsUsersOwn,
  type Opening,
  savedProgram,
  setUpAutosave,
  switchDraft,
} from "./drafts/autosave";
import { type Draft, listDrafts, readTab } from "./drafts/store";
import { releaseUploads } from "./drafts/uploads";
import { readText } from "./file-text";
import { messageOf, titleOf } from "./format";
import { dismiss, notify, reportFailure } from "./notices";
import { uploadsIn } from "./state/forms";
import { adjustments, replaceProgram, source, view } from "./state/program";

export const isEmbedded = new URLSearchParams(location.search).has("embed");

/** The text that was last put into the editor from outside it. */
export const opened = signal({ source: "" });

/** A link or an example in the address bar would win over the draft at the next reload. */
function dropLink(): void {
  const address = new URL(location.href);
  address.hash = "";
  if (address.searchParams.has("example")) address.searchParams.delete("example");
  if (address.href !== location.href && !isEmbedded) history.replaceState(null, "", address);
}

/** The last program with any text to have left the page, draft or not. */
let left: Opening | undefined;

function replace(next: Opening, text = next.program.source): void {
  const leaving = switchDraft(next);
  if (leaving.program.source.trim() !== "") left = leaving;
  releaseUploads(uploadsIn(next.inputs?.forms));
  replaceProgram({ ...next, program: { ...next.program, source: text } });
}

/** The editor has one kind of line end, and the compiler's lines have to be its lines. */
const withPlainLineEnds = (text: string) => text.replace(/\r\n?/g, "\n");

function show(next: Opening, text = next.program.source): void {
  replace(next, withPlainLineEnds(text));
  opened.value = { source: source.peek() };
}

const fresh = (text: string): Opening => ({
  program: { source: text, view: { pass: view.peek().pass } },
});

/** The program that had this text before, so that its inputs and options come back with it. */
function recognise(text: string): Opening | undefined {
  const wanted = withPlainLineEnds(text).trim();
  if (wanted === "") return undefined;
  const isIt = (known?: Opening) => known?.program.source.trim() === wanted;
  // Of drafts with one text, the one that this tab has just had.
  const hasLeft = ({ id }: Draft) => Number(id === left?.id);
  const shown = savedProgram();
  const drafts = listDrafts().sort((a, b) => hasLeft(b) - hasLeft(a));
  return [shown, left?.id === undefined ? left : undefined, ...drafts].find(isIt);
}

export function openText(text: string): void {
  show(fresh(text));
  dropLink();
}

export function openDraft(draft: Draft): void {
  show(draft);
  dropLink();
}

async function fetchText(url: string): Promise<string> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response.text();
}

export async function openExample(url: string): Promise<void> {
  openText(await fetchText(url));
}

/** A file that has changed since it was last opened becomes a new draft, with the same inputs. */
function lastVersion(file: string, text: string): Opening | undefined {
  const found = listDrafts().find(
    (draft) => draft.file === file && titleOf(draft.program.source) === titleOf(text),
  );
  return found && { ...found, id: undefined };
}

export async function openFile(file: File): Promise<void> {
  const text = await readText(file);
  const known = recognise(text) ?? lastVersion(file.name, text);
  show({ ...(known ?? fresh(text)), file: file.name }, text);
  markAsUsersOwn();
  dropLink();
}

export function edit(text: string, kind: Edit): void {
  if (kind === "changed") source.value = text;
  else replace(recognise(text) ?? fresh(text), text);
  markAsUsersOwn();
  dropLink();
}

/** Share leaves its link in the address, and that lacks the uploads of the tab that made it. */
async function sharedFromHere(): Promise<Opening | undefined> {
  const tab = isEmbedded ? null : readTab();
  const link = tab && (await encodeLink(tab.program).catch(() => null));
  return tab && link === location.hash ? tab : undefined;
}

/** Says whether the address held a link that opened. */
async function openLink(isReload: boolean): Promise<boolean> {
  try {
    const program = await decodeLink(location.hash);
    if (!program) return false;
    dismiss("link");
    show(isReload ? ((await sharedFromHere()) ?? { program }) : { program });
    return true;
  } catch (error) {
    notify({ topic: "link", text: messageOf(error), problem: true });
    return false;
  }
}

/** Says whether the address named an example, as `?example=heat`, that opened. */
async function openNamedExample(): Promise<boolean> {
  const name = new URLSearchParams(location.search).get("example");
  if (name === null) return false;
  const id = CSS.escape(name.replace(/^\d+-|\.mlir$/g, ""));
  const item = document.querySelector<HTMLElement>(`[data-example="${id}"]`);
  try {
    if (!item) throw new Error("There is none of that name.");
    show({ program: { source: await fetchText(item.dataset.url!) } });
    return true;
  } catch (error) {
    reportFailure(`The example “${name}” could not be opened.`)(error);
    return false;
  }
}

export async function openFirstProgram(): Promise<void> {
  if (!(await openLink(true)) && !(await openNamedExample())) {
    const last = isEmbedded ? undefined : lastProgram();
    const first = byId<HTMLTemplateElement>("first-example").content.textContent;
    show(last ?? { program: { source: first } });
  }
  if (!isEmbedded) setUpAutosave();
  adjustments.subscribe((count) => count > 0 && dropLink());
  addEventListener("hashchange", () => openLink(false));
}
