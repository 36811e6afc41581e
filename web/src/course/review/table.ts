// Students against tasks.

import { effect } from "@preact/signals-core";
import { byId, icon } from "../../page";
import { el } from "../../ui/dom";
import { type Column, columns, remove, type Student, students } from "./classroom";
import { type Outcome, outcomeOf } from "./marker";

type Open = (student: Student, column: Column) => void;

function symbolOf(state: Outcome["state"]): Node | string {
  if (state === "passed" || state === "failed") return icon(state === "passed" ? "tick" : "close");
  return { "not marked": "?", waiting: "…", "no answer": "–" }[state];
}

function nameCell(student: Student): HTMLElement {
  const { label, name, file } = student;
  const onclick = () => {
    remove(student);
    byId("class-table").focus({ preventScroll: true });
  };
  return el(
    "th",
    { scope: "row", title: `${label}\n${file}` },
    el(
      "div",
      {},
      el("span", {}, label),
      el("span", { className: "aside" }, name ? file : "No name in the file"),
      el(
        "button",
        { className: "icon-button", ariaLabel: `Remove ${label}`, tabIndex: -1, onclick },
        icon("trash"),
      ),
    ),
  );
}

function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Gives a function that ends its updates. */
function build(rows: Student[], tasks: Column[], open: Open): () => void {
  const cells = rows.map((student) =>
    tasks.map((column) =>
      el("button", { className: "mark", tabIndex: -1, onclick: () => open(student, column) }),
    ),
  );
  const [totals, sums] = [rows.map(() => el("td")), tasks.map(() => el("td"))];
  const heading = ({ title }: Column) => el("th", { scope: "col", title }, el("span", {}, title));
  const corner = (text: string) => el("th", { scope: "col" }, text);
  const row = (student: Student, at: number) =>
    el("tr", {}, nameCell(student), totals[at], ...cells[at].map((cell) => el("td", {}, cell)));
  const table = el(
    "table",
    { ariaLabel: "Students and tasks", className: tasks.length > 8 ? "many" : "" },
    el("thead", {}, el("tr", {}, corner("Student"), corner("Passed"), ...tasks.map(heading))),
    el("tbody", {}, ...rows.map(row)),
    el("tfoot", {}, el("tr", {}, el("th", { scope: "row" }, "Passed by"), el("td"), ...sums)),
  );
  byId("class-table").replaceChildren(table);
  table.querySelector("button.mark, button")?.setAttribute("tabindex", "0");

  return effect(() => {
    const states = rows.map((student) => tasks.map((column) => outcomeOf(student, column).state));
    const passes = (some: string[]) => some.filter((state) => state === "passed").length;
    rows.forEach((student, y) => {
      setText(totals[y], `${passes(states[y])} of ${tasks.length}`);
      cells[y].forEach((cell, x) => {
        if (cell.dataset.state === states[y][x]) return;
        cell.dataset.state = states[y][x];
        cell.ariaLabel = `${student.label}, ${tasks[x].title}: ${states[y][x]}`;
        cell.replaceChildren(symbolOf(states[y][x]));
      });
    });
    for (const [x, sum] of sums.entries()) setText(sum, String(passes(states.map((s) => s[x]))));
  });
}

/** The table is one stop for Tab, and the arrow keys move within it. */
function moveFocus(event: KeyboardEvent): void {
  const steps: Record<string, [number, number]> = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
  };
  const from = (event.target as Element).closest("button");
  if (!from || !steps[event.key]) return;
  event.preventDefault();
  const [[down, across], row] = [steps[event.key], from.closest("tr")!];
  const x = [...row.querySelectorAll("button")].indexOf(from) + across;
  const other = from.closest("tbody")!.rows[row.sectionRowIndex + down];
  other?.querySelectorAll("button")[x]?.focus();
}

export function setUpTable(open: Open): void {
  const frame = byId("class-table");
  effect(() => build(students.value, columns.value, open));
  frame.onkeydown = moveFocus;
  frame.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    frame.querySelector("button[tabindex='0']")?.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
  });
}
