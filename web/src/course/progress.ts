// The ticks beside the lessons and exercises, and the Progress menu: name, export, import and reset.

import { effect } from "@preact/signals-core";
import { bindShown, bindText, byId, dismiss, notify, onClick, reportFailure } from "../page";
import { download, el, pickFile } from "../ui/dom";
import { count } from "../ui/format";
import { isExerciseId } from "./exercise-id";
import { type HandIn, oneLine, readHandIn, writeHandIn } from "./hand-in";
import { type Listed, opened } from "./saved-exercises";
import { allWork, change, setStudentName, studentName, trouble, workOn } from "./saved-work";
import { lessons } from "./tasks";
import { cleared, isBegun, merged } from "./work";

function askForName(): void {
  dismiss("name");
  byId("progress-menu").showPopover();
  byId("student-name").focus();
}

function exportAll(): void {
  const [name, work] = [oneLine(studentName()), allWork()];
  const stem = name.match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-") ?? "progress";
  download(`kernelpad-${stem}.json`, writeHandIn({ name, work, exercises: opened.all() }));
  dismiss("name");
  if (name) return;
  const text = "That file has no name in it. If it is for a teacher, add yours and export again.";
  notify({ topic: "name", text, action: { label: "Add my name", run: askForName } });
}

const begunIn = (work: HandIn["work"]) => [...work.values()].filter(isBegun).length;

function clearAll(): void {
  for (const id of allWork().keys()) change(id, cleared);
}

/** Names can be missing or shared, so only the reader knows whether both are one person's. */
function askWhose(file: HandIn): Promise<string> {
  const dialog = byId<HTMLDialogElement>("import-dialog");
  const describe = (name: string, work: HandIn["work"]) =>
    `${name || "No name"}, with work on ${count(begunIn(work), "task")}`;
  byId("import-theirs").textContent = describe(file.name, file.work);
  byId("import-ours").textContent = describe(oneLine(studentName()), allWork());
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve("cancel");
    dialog.onclick = ({ target }) => {
      const choice = (target as Element).closest<HTMLElement>("[data-choice]")?.dataset.choice;
      if (!choice) return;
      resolve(choice);
      dialog.close();
    };
  });
}

async function importFile(file: File): Promise<void> {
  const imported = await readHandIn(file);
  const choice = begunIn(allWork()) > 0 ? await askWhose(imported) : "first";
  if (choice === "cancel") return;
  if (choice === "replace") clearAll();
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
  if (choice === "replace") setStudentName(imported.name);
  else if (choice === "merge") setStudentName(studentName() || imported.name);
  else setStudentName(imported.name || studentName());

  const whose = imported.name ? `${imported.name}’s` : "the";
  const kept = ` In ${count(displaced, "task")}, the text that you had here is now under Earlier versions.`;
  notify({
    topic: "progress",
    text: `Imported ${whose} work on ${count(imported.work.size, "task")}.${displaced ? kept : ""}`,
    action: displaced ? { label: "Export all", run: exportAll } : undefined,
  });
}

function resetAll(): boolean {
  const question =
    "Clear all ticks and hints, and go back to the starters? " +
    "What you wrote stays under each lesson's Earlier versions.";
  if (!confirm(question)) return false;
  clearAll();
  return true;
}

/** With those that are known only by their work, as from a file that names none. */
function exercises(): [string, Listed][] {
  const listed = opened.all();
  for (const [id, work] of allWork())
    if (isExerciseId(id) && isBegun(work) && !listed.has(id)) listed.set(id, { title: "" });
  return [...listed].sort(([, a], [, b]) => a.title.localeCompare(b.title, [], { numeric: true }));
}

let lastListed = "";

function listExercises(): void {
  const all = exercises();
  // Work changes at each key, and the list seldom.
  if (lastListed === JSON.stringify(all)) return;
  lastListed = JSON.stringify(all);
  const item = ([id, { title, link }]: [string, Listed], at: number, isInMenu: boolean) => {
    const name = title || "An exercise";
    const anchor = el(
      "a",
      { className: isInMenu ? "menu-item" : "", ...(link && { href: link }) },
      el("span", { className: "number" }, String(at + 1)),
      isInMenu ? name : el("strong", {}, name),
      el("span", { className: "standing" }),
      !link && !isInMenu && el("span", { className: "summary" }, "Open its link to go on."),
    );
    anchor.dataset.progress = id;
    return anchor;
  };
  byId("exercises").hidden = byId("menu-exercises").hidden = all.length === 0;
  byId("exercise-list").replaceChildren(...all.map((e, at) => el("li", {}, item(e, at, false))));
  byId("menu-exercise-list").replaceChildren(...all.map((each, at) => item(each, at, true)));
}

function showTicks(): void {
  listExercises();
  for (const link of document.querySelectorAll<HTMLElement>("[data-progress]")) {
    const { done, text } = workOn(link.dataset.progress!);
    link.dataset.standing = done ? "done" : text === null ? "new" : "begun";
    link.querySelector(".standing")!.textContent = done ? "Done" : text === null ? "" : "Begun";
  }
}

function showWayOn(): void {
  const next = lessons.find(({ id }) => !workOn(id).done);
  const hasBegun = lessons.some(({ id }) => isBegun(workOn(id)));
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

  const name = byId<HTMLInputElement>("student-name");
  effect(() => {
    if (name.value !== studentName()) name.value = studentName();
  });
  name.oninput = () => setStudentName(name.value);
  name.onkeydown = ({ key, isComposing }) =>
    void (key === "Enter" && !isComposing && byId("export").click());
  onClick("export", exportAll);
  onClick("export-unsaved", exportAll);
  onClick("import", async () => {
    const file = await pickFile(".json");
    importFile(file).then(onReplaced, reportFailure(`${file.name} was not imported.`));
  });
  onClick("reset", () => resetAll() && onReplaced());
}
