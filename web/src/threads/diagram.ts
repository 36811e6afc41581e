// The blocks and their threads, the buffers beside them, and the lines between the two.

import { el } from "../ui/dom";
import { count, dimensions, product } from "../ui/format";
import { CellField, cellSize, grid } from "./cells";
import { type Arrangement, fitInto } from "./fitting";
import { blockName, brief, capitalised, elementName, threadName } from "./names";
import {
  isNow,
  isOnShow,
  type Scene,
  type Selection,
  type Tie,
  tiesOf,
  touchesOf,
  writtenValues,
} from "./scene";
import type { Trace } from "./trace";

const SVG = "http://www.w3.org/2000/svg";
const MOST_LINES = 48;
const MOST_FLAT_THREADS = 256;
const MOST_LABELLED_BLOCKS = 32;
/** Of a larger buffer, only the rows and columns that the launch touches are drawn. */
const MOST_DRAWN_WHOLE = 1024;
const MOST_CELLS = 4096;
const MOST_COLUMNS = 64;
const LONGEST_ROW = 24;

/** Where a long row of cells wraps. Beside threads that are not one row, it nears a square. */
function wrapOf(trace: Trace, cells: number): number {
  if (!isFlat(trace) && cellSize(cells) === "large") return 8;
  if (!isFlat(trace) && cells <= 1024) return 32;
  if (cells <= LONGEST_ROW) return cells;
  return { large: 16, medium: 32, small: MOST_COLUMNS }[cellSize(cells)];
}

type Classes = Map<number, Set<string>>;

function addClass(classes: Classes, index: number | undefined, ...names: string[]): void {
  if (index === undefined) return;
  const set = classes.get(index) ?? new Set();
  for (const name of names) set.add(name);
  classes.set(index, set);
}

/** The elements to draw, and how many go in a row. */
function layoutOf(trace: Trace, buffer: number): { elements: number[]; columns: number } {
  const { shape } = trace.buffers[buffer];
  const [total, width] = [product(shape), shape.at(-1) ?? 1];
  const touched = touchesOf(trace).filter((touch) => touch.buffer === buffer);
  const along = (size: number, of: (element: number) => number) =>
    total <= MOST_DRAWN_WHOLE
      ? [...Array(size).keys()]
      : [...new Set(touched.map(({ element }) => of(element)))].sort((a, b) => a - b);
  const columns = along(width, (element) => element % width).slice(0, MOST_CELLS);
  const rows = along(total && total / width, (element) => Math.floor(element / width));
  const elements = rows
    .slice(0, Math.floor(MOST_CELLS / columns.length))
    .flatMap((row) => columns.map((column) => row * width + column));
  const widest =
    rows.length > 1 && columns.length <= MOST_COLUMNS
      ? MOST_COLUMNS
      : wrapOf(trace, elements.length);
  return { elements, columns: Math.min(columns.length, widest) };
}

/** Of any number that a cell of the buffer shows. */
function mostDigits(trace: Trace, buffer: number): number {
  const touched = touchesOf(trace).filter((touch) => touch.buffer === buffer);
  const values = [...(trace.buffers[buffer].initial ?? []), ...touched.map(({ value }) => value)];
  return [...new Set(values)].reduce((most, value) => Math.max(most, brief(value).length), 1);
}

class BufferDrawing {
  readonly element: HTMLElement;
  readonly field: CellField;
  /** From an element to its cell. */
  readonly places: Map<number, number>;
  readonly digits: number;
  readonly #block = el("span");

  constructor(
    private readonly trace: Trace,
    private readonly number: number,
    pick: (selection: Selection) => void,
  ) {
    const buffer = trace.buffers[number];
    const { elements, columns } = layoutOf(trace, number);
    this.places = new Map(elements.map((element, index) => [element, index]));
    this.field = new CellField(
      `Elements of ${buffer.name}`,
      elements.map((element) => elementName(buffer, element)),
      columns,
      (index) => pick({ of: "element", buffer: number, element: elements[index] }),
    );
    this.field.element.append(grid(columns, this.field.cells));
    this.digits = cellSize(elements.length) === "large" ? mostDigits(trace, number) : 1;
    this.field.element.style.setProperty("--digits", String(this.digits));
    const { name, shape, element: type, space } = buffer;
    const kind = `${`${dimensions(shape)} ${type}`.trim()} · ${space}`;
    const where = el(
      "span",
      { className: "aside" },
      el("span", { className: "kind" }, space === "global" ? kind : `${kind}, `),
      this.#block,
      elements.length < product(shape) && ` · ${count(elements.length, "element")} shown`,
    );
    this.element = el(
      "div",
      { className: `buffer ${space}` },
      el("p", { title: `${name} ${kind}` }, el("code", {}, name), " ", where),
      this.field.element,
    );
  }

  paint(scene: Scene, classes: Classes, written: Map<number, string>): void {
    const { selection, block } = scene;
    const { space, initial } = this.trace.buffers[this.number];
    const isPicked = selection.of === "element" && selection.buffer === this.number;
    this.field.paint(classes, isPicked ? (this.places.get(selection.element) ?? null) : null);
    if (space === "workgroup") this.#block.textContent = blockName(this.trace, block);
    if (cellSize(this.places.size) !== "large") return;
    for (const [element, index] of this.places) {
      const value = written.get(element) ?? initial?.[element] ?? "?";
      const name = elementName(this.trace.buffers[this.number], element);
      const cell = this.field.cells[index];
      cell.textContent = value === "?" ? "" : brief(value);
      cell.ariaLabel = value === "?" ? name : `${name} = ${brief(value)}`;
      cell.title = value === "?" ? name : `${name} = ${value}`;
    }
  }
}

function drawThreads(trace: Trace, pick: (selection: Selection) => void): CellField {
  const [size, blocks] = [product(trace.block), product(trace.grid)];
  const [width, cells] = [trace.block[0], cellSize(trace.threads.length)];
  const columns = Math.min(
    width,
    width < size ? MOST_COLUMNS : wrapOf(trace, trace.threads.length),
  );
  const labels = trace.threads.map((_, number) => capitalised(threadName(trace, number)));
  const field = new CellField("Threads", labels, columns, (thread) =>
    pick({ of: "thread", thread }),
  );
  if (cells === "large" && width === size)
    for (const [number, cell] of field.cells.entries()) cell.textContent = String(number % size);
  const isLabelled = trace.kind === "kernel" && blocks <= MOST_LABELLED_BLOCKS;
  const boxes = Array.from({ length: blocks }, (_, block) => {
    const name = blockName(trace, block);
    return el(
      "div",
      { className: "block", role: "group", ariaLabel: name },
      isLabelled && el("p", { className: "aside", ariaHidden: "true" }, name),
      grid(columns, field.cells.slice(block * size, (block + 1) * size)),
    );
  });
  const [across, down] = trace.grid;
  const holder = el("div", { className: down > 1 ? "blocks in-rows" : "blocks" }, ...boxes);
  holder.style.setProperty("--across", String(across));
  holder.classList.toggle("crowded", !isLabelled);
  holder.classList.toggle("of-lines", isLabelled && width === size);
  field.element.append(holder);
  field.element.classList.add("thread-field");
  return field;
}

/** Rows of threads and of elements are best joined from above, and planes from the side. */
function isFlat({ grid, block, threads }: Trace): boolean {
  return threads.length === grid[0] * block[0] && threads.length <= MOST_FLAT_THREADS;
}

/** From edge to edge of two cells, so that it hides no number. */
function curve(from: DOMRect, to: DOMRect, frame: DOMRect, isVertical: boolean): string {
  const centre = (box: DOMRect) => [
    box.left + box.width / 2 - frame.left,
    box.top + box.height / 2 - frame.top,
  ];
  const [start, end, axis] = [centre(from), centre(to), isVertical ? 1 : 0];
  const reach = (box: DOMRect) => (isVertical ? box.height : box.width) / 2;
  const direction = Math.sign(end[axis] - start[axis]);
  start[axis] += direction * reach(from);
  end[axis] -= direction * reach(to);
  const middle = (start[axis] + end[axis]) / 2;
  return `M${start}C${start.with(axis, middle)} ${end.with(axis, middle)} ${end}`;
}

export class Diagram {
  readonly element = el("div", { className: "thread-diagram" });
  readonly #threads: CellField;
  readonly #buffers: BufferDrawing[];
  readonly #lines = document.createElementNS(SVG, "svg");
  #ties: Tie[] = [];

  constructor(
    readonly trace: Trace,
    pick: (selection: Selection) => void,
  ) {
    this.#threads = drawThreads(trace, pick);
    this.#buffers = trace.buffers.map((_, number) => new BufferDrawing(trace, number, pick));
    this.#lines.ariaHidden = "true";
    const digits = Math.max(1, ...this.#buffers.map((buffer) => buffer.digits));
    this.element.style.setProperty("--most-digits", String(digits));
    // Data flows one way: what is only read, then the threads, then what they write.
    const written = new Set(trace.sites.flatMap((s) => (s.kind === "read" ? [] : [s.buffer])));
    const group = (space: string, isWritten: boolean) => {
      const chosen = this.#buffers.filter(
        (_, number) => trace.buffers[number].space === space && written.has(number) === isWritten,
      );
      return el("div", { className: `group ${space}` }, ...chosen.map(({ element }) => element));
    };
    const side = (className: string, isWritten: boolean) =>
      el("div", { className }, group("workgroup", isWritten), group("global", isWritten));
    const sides = [side("buffers", false), side("buffers written", true)];
    this.element.append(sides[0], this.#threads.element, sides[1], this.#lines);
  }

  /** Call it when the diagram is put into its scroller, and when the size of that changes. */
  fit(): void {
    const ways: Arrangement[] = isFlat(this.trace)
      ? ["downwards", "across"]
      : ["across", "across low", "downwards"];
    fitInto(this.element.parentElement!, this.element, ways);
    this.#drawLines();
  }

  paint(scene: Scene): void {
    const threads: Classes = new Map();
    const elements = this.#buffers.map((): Classes => new Map());
    const mark = ({ thread, buffer, element }: Tie, name: string, isDrawn = true) => {
      addClass(threads, thread, name);
      if (isDrawn && buffer !== null && element !== null)
        addClass(elements[buffer], this.#buffers[buffer].places.get(element), name);
    };
    const kindsOf = ({ kind }: Tie) => (kind === "atomic" ? ["read", "write"] : [kind]);
    for (const touch of touchesOf(scene.trace)) {
      if (isNow(scene, touch))
        for (const kind of kindsOf(touch)) mark(touch, kind, isOnShow(scene, touch));
    }
    this.#ties = tiesOf(scene);
    for (const tie of this.#ties) for (const kind of kindsOf(tie)) mark(tie, `its-${kind}`);

    const { selection } = scene;
    this.#threads.paint(threads, selection.of === "thread" ? selection.thread : null);
    const written = writtenValues(scene);
    for (const [number, buffer] of this.#buffers.entries())
      buffer.paint(scene, elements[number], written[number]);
    this.#drawLines();
  }

  /** Scrolls the diagram, never the page, to the element of the first of the lines. */
  reveal(): void {
    const scroller = this.element.parentElement;
    const cells = this.#ties[0] ? this.#endsOf(this.#ties[0]) : [];
    if (!scroller || cells.length === 0) return;
    const frame = scroller.getBoundingClientRect();
    const { top, bottom, left, right } = cells.at(-1)!.getBoundingClientRect();
    if (top < frame.top || bottom > frame.bottom)
      scroller.scrollTop += top - frame.top - frame.height / 2;
    if (left < frame.left || right > frame.right)
      scroller.scrollLeft += left - frame.left - frame.width / 2;
  }

  #endsOf({ thread, buffer, element }: Tie): HTMLElement[] {
    const drawing = buffer === null ? undefined : this.#buffers[buffer];
    const cell = drawing?.field.cells[drawing.places.get(element ?? -1) ?? -1];
    return [this.#threads.cells[thread], cell].filter((end) => end !== undefined);
  }

  #drawLines(): void {
    const frame = this.element.getBoundingClientRect();
    // Boxes are in the screen's pixels, which a zoomed pane's are not.
    this.#lines.setAttribute("viewBox", `0 0 ${frame.width || 1} ${frame.height || 1}`);
    const isVertical = getComputedStyle(this.element).flexDirection === "column";
    const distinct = new Map(
      this.#ties.map((tie) => [[tie.thread, tie.kind, tie.buffer, tie.element].join(), tie]),
    );
    const paths = [...distinct.values()].slice(0, MOST_LINES).flatMap((tie) => {
      const [from, to] = this.#endsOf(tie).map((cell) => cell.getBoundingClientRect());
      if (!to) return [];
      const path = document.createElementNS(SVG, "path");
      path.setAttribute("d", curve(from, to, frame, isVertical));
      path.classList.add(tie.kind);
      return [path];
    });
    this.#lines.replaceChildren(...paths);
  }
}
