// The ticks beside the lessons, and the Progress menu: export, import and reset.

import { effect } from "@preact/signals-core";
import { bindShown, bindText, byId, notify, onClick, reportFailure } from "../page";
import { download, pickFile } from "../ui/dom";
import { count } from "../ui/format";
import { allWork, change, trouble, workOn } from "./saved-work";
import { lessons } from "./tasks";
import { merged, readFile, replacingText, writeFile } from "./work";

const LARGEST_FILE_BYTES = 16 << 20;

const exportAll = () => download("kernelpad-progress.json", writeFile(allWork()));

async function importFile(file: File): Promise<void> {
  if (file.size > LARGEST_FILE_BYTES) throw new Error("It is too large to be a progress file.");
  const imported = readFile(await file.text());
  let displaced = 0;
  for (const [id, theirs] of imported) {
    change(id, (ours) => {
      if (ours.text !== null && theirs.text !== null && ours.text !== theirs.text) displaced++;
      return merged(ours, theirs);
    });
  }
  const kept = ` In ${count(displaced, "task")}, the text that you had here is now under Earlier versions.`;
  notify({
    topic: "progress",
    text: `Imported your work on ${count(imported.size, "task")}.${displaced ? kept : ""}`,
    action: displaced ? { label: "Export all", run: exportAll } : undefined,
  });
}

function resetAll(): boolean {
  const question =
    "Clear all ticks and hints, and go back to the starters? " +
    "What you wrote stays under each lesson's Earlier versions.";
  if (!confirm(question)) return false;
  for (const id of allWork().keys())
    change(id, (work) => ({ ...replacingText(work, null), hints: 0, done: false }));
  return true;
}

function showTicks(): void {
  for (const link of document.querySelectorAll<HTMLElement>("[data-progress]")) {
    const { done, text } = workOn(link.dataset.progress!);
    link.dataset.standing = done ? "done" : text === null ? "new" : "begun";
    link.querySelector(".standing")!.textContent = done ? "Done" : text === null ? "" : "Begun";
  }
}

function showWayOn(): void {
  const next = lessons.find(({ id }) => !workOn(id).done);
  const hasBegun = lessons.some(({ id }) => workOn(id).done || workOn(id).text !== null);
  const button = byId<HTMLAnchorElement>("way-on");
  button.href = next ? `#${next.id}` : "./";
  if (!next) button.textContent = "All done. On to the playground";
  else button.textContent = hasBegun ? `Continue: ${next.title}` : "Start the first lesson";
}

/** `onReplaced` is called when the texts may have changed under the editor. */
export function setUpProgress(onReplaced: () => void): void {
  effect(showTicks);
  effect(showWayOn);
  bindText("tally", () => {
    const done = lessons.filter(({ id }) => workOn(id).done).length;
    return `${done} of ${lessons.length} done`;
  });
  bindShown("unsaved", () => trouble.value);
  bindText("unsaved-reason", () => trouble.value ?? "");

  onClick("export", exportAll);
  onClick("export-unsaved", exportAll);
  onClick("import", async () => {
    const file = await pickFile(".json");
    importFile(file).then(onReplaced, reportFailure(`${file.name} was not imported.`));
  });
  onClick("reset", () => resetAll() && onReplaced());
}
