// A field of cells, for threads or for elements: one tab stop, in which the arrow keys select.

import { randomId } from "../random-id";
import { el } from "../ui/dom";

/** Fewer cells are drawn larger. The largest have room for a number. */
export function cellSize(cells: number): "large" | "medium" | "small" {
  if (cells <= 64) return "large";
  return cells <= 512 ? "medium" : "small";
}

export function grid(columns: number, cells: HTMLElement[]): HTMLElement {
  const element = el("div", { className: "cells" }, ...cells);
  element.style.setProperty("--columns", String(columns));
  return element;
}

export class CellField {
  readonly element: HTMLElement;
  readonly cells: HTMLElement[];
  #selected: number | null = null;

  /** The caller arranges `cells` within `element`, in rows of `columns`. */
  constructor(name: string, labels: string[], columns: number, onPick: (index: number) => void) {
    const prefix = `cells-${randomId()}`;
    this.cells = labels.map((title, index) =>
      el("span", { id: `${prefix}-${index}`, role: "option", title, ariaLabel: title }),
    );
    this.element = el("div", {
      className: `cell-field ${cellSize(labels.length)}`,
      role: "listbox",
      ariaLabel: name,
      tabIndex: 0,
    });
    this.element.onclick = ({ target }) => {
      const index = this.cells.indexOf(target as HTMLElement);
      if (index >= 0) onPick(index);
    };
    this.element.onkeydown = (event) => {
      const moves: Record<string, number> = {
        ArrowLeft: -1,
        ArrowRight: 1,
        ArrowUp: -columns,
        ArrowDown: columns,
        Home: -labels.length,
        End: labels.length,
        Enter: 0,
      };
      if (!Object.hasOwn(moves, event.key) || labels.length === 0) return;
      event.preventDefault();
      const from = this.#selected ?? (event.key === "End" ? 0 : null);
      const to = from === null ? 0 : from + moves[event.key];
      const index = Math.min(Math.max(to, 0), labels.length - 1);
      onPick(index);
      this.cells[index].scrollIntoView({ block: "nearest", inline: "nearest" });
    };
  }

  /** `classes` has the class names of each cell that has any. */
  paint(classes: Map<number, Set<string>>, selected: number | null): void {
    this.cells.forEach((cell, index) => {
      const wanted = [...(classes.get(index) ?? [])].join(" ");
      if (cell.className !== wanted) cell.className = wanted;
    });
    if (this.#selected !== null) this.cells[this.#selected].ariaSelected = null;
    this.#selected = selected;
    if (selected === null) {
      this.element.removeAttribute("aria-activedescendant");
    } else {
      this.cells[selected].ariaSelected = "true";
      this.element.setAttribute("aria-activedescendant", this.cells[selected].id);
    }
  }
}
