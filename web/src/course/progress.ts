// The lists of lessons and exercises, with their ticks.

import { effect } from "@preact/signals-core";
import { bindText, byId } from "../page";
import { el } from "../ui/dom";
import { isExerciseId } from "./exercise-id";
import { type Listed, opened } from "./saved-exercises";
import { allWork, workOn } from "./saved-work";
import { lessons } from "./tasks";
import { isBegun } from "./work";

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

export function setUpProgress(): void {
  effect(showTicks);
  effect(showWayOn);
  bindText("tally", () => {
    const done = lessons.filter(({ id }) => workOn(id).done).length;
    return `${done} of ${lessons.length} done`;
  });
}
