// The Progress menu: the student's name, export, import and reset. And the banner for unsaved work.

import { effect, signal } from "@preact/signals-core";
import { bindShown, bindText, byId, dismiss, notify, onClick, reportFailure } from "../page";
import { download, pickFile } from "../ui/dom";
import { count } from "../ui/format";
import { type HandIn, oneLine, readHandIn, writeHandIn } from "./hand-in";
import { opened } from "./saved-exercises";
import { allWork, change, setStudentName, studentName, trouble } from "./saved-work";
import { loadWork } from "./study";
import { lessons } from "./tasks";
import { cleared, hasChangedSincePass, isBegun, leftBy, merged, replacingText } from "./work";

/** Opens a dialog, and gives the `data-choice` that is pressed in it. */
function choiceIn(id: string): Promise<string> {
  const dialog = byId<HTMLDialogElement>(id);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => dialog.open || resolve("cancel");
    dialog.onclick = ({ target }) => {
      const choice = (target as Element).closest<HTMLElement>("[data-choice]")?.dataset.choice;
      if (!choice) return;
      resolve(choice);
      dialog.close();
    };
  });
}

async function exportAll(): Promise<void> {
  if (!oneLine(studentName()) && (await choiceIn("name-dialog")) === "cancel") return;
  const [name, work] = [oneLine(studentName()), allWork()];
  const stem = name.match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-") ?? "progress";
  download(`kernelpad-${stem}.json`, writeHandIn({ name, work, exercises: opened.all() }));
  warnOfChanges();
}

const changedSincePass = () => [...allWork()].filter(([, work]) => hasChangedSincePass(work));

/** A tick stays through later edits, but a teacher marks the present text. */
function warnOfChanges(): void {
  dismiss("changed");
  const titles = changedSincePass().map(
    ([id]) => (lessons.find((each) => each.id === id) ?? opened.all().get(id))?.title ?? id,
  );
  if (titles.length === 0) return;
  const list = new Intl.ListFormat("en").format(titles.map((title) => `“${title}”`));
  const run = () => {
    for (const [id] of changedSincePass()) change(id, (work) => replacingText(work, work.passed!));
    loadWork();
    void exportAll();
  };
  notify({
    topic: "changed",
    text: `You changed ${list} after passing, and a teacher marks the present text.`,
    action: { label: "Export what passed", run },
  });
}

const begunIn = (work: HandIn["work"]) => [...work.values()].filter(isBegun).length;

/** Names can be missing or shared, so only the reader knows whether both are one person's. */
async function choiceFor(file: HandIn): Promise<string> {
  if (begunIn(allWork()) === 0) {
    const ours = oneLine(studentName());
    return ours && file.name && ours !== file.name ? "replace" : "merge";
  }
  const describe = (name: string, work: HandIn["work"]) =>
    `${name || "No name"}, with work on ${count(begunIn(work), "task")}`;
  byId("import-theirs").textContent = describe(file.name, file.work);
  byId("import-ours").textContent = describe(oneLine(studentName()), allWork());
  return choiceIn("import-dialog");
}

async function importFile(file: File): Promise<void> {
  const imported = await readHandIn(file);
  const [choice, name] = [await choiceFor(imported), oneLine(studentName())];
  if (choice === "cancel") return;
  if (choice === "replace")
    for (const id of allWork().keys()) change(id, (ours) => leftBy(name, ours));
  let displaced = 0;
  for (const [id, theirs] of imported.work) {
    change(id, (ours) => {
      if (ours.text !== null && theirs.text !== null && ours.text !== theirs.text) displaced++;
      return merged(ours, theirs);
    });
  }
  const listed = opened.all();
  for (const [id, exercise] of imported.exercises)
    if (!listed.get(id)?.link) opened.put(id, exercise);
  if (choice === "replace" || !name) setStudentName(imported.name);
  loadWork();

  const whose = imported.name ? `${imported.name}’s` : "the";
  const kept = ` In ${count(displaced, "task")}, the text that you had here is now under Earlier versions.`;
  notify({
    topic: "progress",
    text: `Imported ${whose} work on ${count(imported.work.size, "task")}.${displaced ? kept : ""}`,
    action: displaced ? { label: "Export all", run: exportAll } : undefined,
  });
}

function resetAll(): void {
  const question =
    "Clear all ticks and hints, and go back to the starters? " +
    "What you wrote stays under each lesson's Earlier versions.";
  if (!confirm(question)) return;
  for (const id of allWork().keys()) change(id, cleared);
  loadWork();
}

/** Once closed, it stays away until the trouble is another, or has gone and come back. */
function setUpBanner(): void {
  const isClosed = signal(false);
  trouble.subscribe(() => {
    isClosed.value = false;
  });
  bindShown("unsaved", () => trouble.value && !isClosed.value);
  bindText("unsaved-reason", () => trouble.value ?? "");
  onClick("export-unsaved", exportAll);
  onClick("close-unsaved", () => {
    const heading = [...document.querySelectorAll("h2")].find((each) => each.offsetParent);
    heading?.focus({ preventScroll: true });
    isClosed.value = true;
  });
}

function bindName(field: HTMLInputElement, button: string): void {
  effect(() => {
    if (field.value !== studentName()) field.value = studentName();
  });
  field.oninput = () => setStudentName(field.value);
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // Or it would press whatever has the focus next.
    byId(button).click();
  };
}

export function setUpProgressMenu(): void {
  setUpBanner();
  bindName(byId("student-name"), "export");
  bindName(byId("asked-name"), "export-named");
  bindText("export-named", () => (oneLine(studentName()) ? "Export" : "Export without a name"));
  onClick("export", exportAll);
  onClick("import", async () => {
    const file = await pickFile(".json");
    importFile(file).catch(reportFailure(`${file.name} was not imported.`, "progress"));
  });
  onClick("reset", resetAll);
}
