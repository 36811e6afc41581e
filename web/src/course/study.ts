// A student at a task: its text and hints, and their work on it.

import { effect, signal } from "@preact/signals-core";
import { bindEnabled, bindShown, byId, icon, notify, onClick } from "../page";
import { el } from "../ui/dom";
import { codeSample, dressed } from "./prose";
import { adopt, change, workOn } from "./saved-work";
import { lessons, type Task } from "./tasks";
import { replacingText, type Version } from "./work";
import { openText } from "./workbench";

export const task = signal<Task | null>(null);

const work = () => task.value && workOn(task.value.id);
const neighbour = (of: Task, step: number): Task | undefined =>
  lessons.includes(of) ? lessons[lessons.indexOf(of) + step] : undefined;

/** Puts the stored text into the editor. */
export function loadWork(): void {
  const opened = task.peek();
  if (!opened) return;
  const { id, formerIds = [], starter, standard, pass } = opened;
  adopt(id, formerIds);
  let lastSeen = workOn(id).text;

  function save(text: string): void {
    change(id, (stored) => {
      if (stored.text === lastSeen || stored.text === null) return { ...stored, text };
      notify({
        topic: "two-tabs",
        text: "Another tab changed this too. Its text is under Earlier versions.",
      });
      const earlier = stored.earlier.filter((version) => version.text !== lastSeen);
      return replacingText({ ...stored, earlier }, text);
    });
    lastSeen = text;
  }

  function tick(passed: string): void {
    // What another tab has written since must not be handed in under this tick.
    if (lastSeen === passed && task.peek() === opened && workOn(id).text !== passed) save(passed);
    change(id, (stored) => ({ ...stored, done: true, passed }));
  }

  const next = neighbour(opened, 1);
  const afterLast = lessons.includes(opened) ? { label: "All lessons", href: "#" } : undefined;
  openText(lastSeen ?? starter, {
    standard: () => standard,
    pass,
    onEdit: save,
    onPass: tick,
    next: next ? { label: `Next: ${next.title}`, href: `#${next.id}` } : afterLast,
  });
}

function replaceText(text: string | null): void {
  change(task.peek()!.id, (stored) => replacingText(stored, text));
  loadWork();
}

function startOver(): void {
  replaceText(null);
  notify({ topic: "start-over", text: "What you wrote is under Earlier versions." });
}

export function study(opened: Task): void {
  task.value = opened;
  byId("task-place").textContent = opened.place;
  byId("task-title").textContent = opened.title;
  byId("task-text").replaceChildren(dressed(opened.text));
  byId("task-statement").replaceChildren(dressed(opened.task));
  byId("solution-code").replaceChildren(
    codeSample(opened.standard.solution, opened.pass ? "python" : "mlir"),
  );
  byId<HTMLDetailsElement>("solution").open = false;
  byId("hints").replaceChildren();
  showHints();
  for (const [id, step] of [
    ["previous-lesson", -1],
    ["next-lesson", 1],
  ] as const) {
    const [link, other] = [byId<HTMLAnchorElement>(id), neighbour(opened, step)];
    link.hidden = !other;
    link.href = `#${other?.id}`;
    link.querySelector("span")!.textContent = other?.title ?? "";
  }
  loadWork();
}

/** Only adds and removes, so that a screen reader announces just the new hint. */
function showHints(): void {
  const [list, all] = [byId("hints"), task.value?.hints ?? []];
  const shown = all.slice(0, work()?.hints);
  while (list.children.length > shown.length) list.lastElementChild!.remove();
  list.append(...shown.slice(list.children.length).map((hint) => el("li", {}, dressed(hint))));
  byId("hint").hidden = shown.length === all.length;
  byId("hint").textContent = `Show hint ${shown.length + 1} of ${all.length}`;
}

function showHint(): void {
  change(task.peek()!.id, (stored) => ({ ...stored, hints: stored.hints + 1 }));
  if (byId("hint").hidden) byId("hints").focus();
  byId("help").scrollIntoView({ block: "nearest" });
}

function versionItem({ text, at, whose }: Version): HTMLElement {
  const when = at
    ? `Set aside ${new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })}`
    : "A damaged entry";
  const owner = whose === undefined ? "" : `${whose || "Someone else"}’s · `;
  const restore = () => {
    byId("versions-menu").hidePopover();
    replaceText(text);
  };
  const remove = () =>
    confirm("Delete this version for good?") &&
    change(task.peek()!.id, (stored) => ({
      ...stored,
      earlier: stored.earlier.filter((version) => version.text !== text),
    }));
  const starterLines = new Set(task.peek()!.starter.split("\n"));
  const firstChange = text.split("\n").find((line) => !starterLines.has(line)) ?? "";
  return el(
    "li",
    {},
    el(
      "button",
      { className: "menu-item", onclick: restore },
      el("strong", {}, owner + when),
      el("span", {}, firstChange.trim().slice(0, 100)),
    ),
    el("button", { className: "icon-button", ariaLabel: "Delete", onclick: remove }, icon("trash")),
  );
}

export function setUpStudy(): void {
  effect(showHints);
  onClick("hint", showHint);
  // A teacher's solution stays out of sight until the student has one of their own.
  bindShown("solution", () => {
    const [shown, mine] = [task.value, work()];
    if (!shown?.standard.solution) return false;
    return mine?.done || (lessons.includes(shown) && mine!.hints >= shown.hints.length);
  });

  bindShown("start-over", () => task.value);
  bindEnabled("start-over", () => (work()?.text ?? null) !== null);
  onClick("start-over", startOver);
  bindShown("versions", () => work()?.earlier.length);
  effect(() => {
    const versions = work()?.earlier.toReversed() ?? [];
    byId("versions-list").replaceChildren(...versions.map(versionItem));
  });
}
