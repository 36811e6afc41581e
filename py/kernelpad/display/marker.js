// The cell under the pointer or the keyboard's marker, and the strokes that paint.

import { el } from "./elements.js";
import { sizesOf } from "./slice.js";

/** @import { Slice } from "./types" */

/** @typedef {number[]} Cell An index for each shown axis. */
/** @typedef {(from: Cell, to: Cell) => void} Brush Paints from one cell to another. */

/** @type {Record<string, number[]>} As `[rows, columns]`. */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const SHIFT_STRIDE = 10;
/** A press that moves less than this, in pixels, is a click. */
const LEAST_DRAG = { mouse: 5, touch: 12 };
/** The usual brush is this share of the plot's longer side. */
const USUAL_RADIUS = 1 / 40;

/** @param {Slice} slice */
export const usualRadius = (slice) => Math.round(Math.max(...sizesOf(slice)) * USUAL_RADIUS);

/** @param {boolean} canPaint */
export const surfaceLabel = (canPaint) =>
  `Plot. Arrow keys move the marker${canPaint ? ", and Space paints" : ""}.`;

/**
 * The cells of a stroke, close enough for dabs of that radius to leave no gaps.
 * @param {Cell} from
 * @param {Cell} to
 * @param {number} radius
 */
export function cellsAlong(from, to, radius) {
  const length = Math.hypot(...to.map((end, axis) => end - from[axis]));
  const steps = Math.max(Math.ceil(length / Math.max(radius / 2, 1)), 1);
  return Array.from({ length: steps }, (_, step) =>
    from.map((start, axis) => Math.round(start + ((to[axis] - start) * (step + 1)) / steps)),
  );
}

/**
 * @param {PointerEvent} from
 * @param {PointerEvent} to
 */
function isDrag(from, to) {
  const [across, down] = [to.clientX - from.clientX, to.clientY - from.clientY];
  // A finger that goes up or down is about to scroll the page.
  if (to.pointerType === "touch")
    return Math.abs(across) >= Math.max(LEAST_DRAG.touch, Math.abs(down));
  return Math.hypot(across, down) >= LEAST_DRAG.mouse;
}

export class Marker {
  /** @type {Cell | null} */
  cell = null;
  #ring = el("div", { id: "plot-marker", hidden: true });
  #surface;
  #plotted;
  #onMove;

  /**
   * @param {HTMLElement} surface A `Figure`'s.
   * @param {() => Slice | null} plotted
   * @param {() => void} onMove
   * @param {Brush} brush
   */
  constructor(surface, plotted, onMove, brush) {
    this.#surface = Object.assign(surface, { role: "application", tabIndex: 0 });
    this.#plotted = plotted;
    this.#onMove = onMove;
    surface.append(this.#ring);
    this.#followPointer(brush);
    this.#followKeys(brush);
  }

  /** @param {Cell | null} cell */
  moveTo(cell) {
    if (String(cell) === String(this.cell)) return;
    this.cell = cell;
    const places = cell?.map((index, axis) => `${(100 * (index + 0.5)) / this.#sizes[axis]}%`);
    this.#ring.hidden = !cell;
    this.#ring.style.left = places?.at(-1) ?? "";
    this.#ring.style.top = places?.at(-2) ?? "";
    this.#onMove();
  }

  get #sizes() {
    const slice = this.#plotted();
    return slice ? sizesOf(slice) : [];
  }

  get #cellOrMiddle() {
    return this.cell ?? this.#sizes.map((size) => size >> 1);
  }

  /** @param {number[]} wanted */
  #within(wanted) {
    return this.#sizes.map((size, axis) => Math.min(Math.max(wanted[axis], 0), size - 1));
  }

  /** @param {PointerEvent} event */
  #cellUnder({ clientX, clientY }) {
    const { left, top, width, height } = this.#surface.getBoundingClientRect();
    const shares = [(clientY - top) / height, (clientX - left) / width].slice(-this.#sizes.length);
    return this.#within(this.#sizes.map((size, axis) => Math.floor(shares[axis] * size)));
  }

  /** @param {Brush} brush */
  #followPointer(brush) {
    const surface = this.#surface;
    /** @type {PointerEvent | null} Until it turns into a drag. */
    let press = null;
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      this.moveTo(this.#cellUnder(event));
      press = event;
    };
    surface.onpointermove = (event) => {
      const [from, to] = [this.cell, this.#cellUnder(event)];
      this.moveTo(to);
      if (!surface.hasPointerCapture(event.pointerId)) return;
      if (press && isDrag(press, event)) {
        const start = this.#cellUnder(press);
        press = null;
        brush(start, start);
        brush(start, to);
      } else if (!press && String(from) !== String(to)) {
        brush(from ?? to, to);
      }
    };
    surface.onpointerleave = ({ pointerType }) => {
      if (pointerType !== "touch") this.moveTo(null);
    };
  }

  /** @param {Brush} brush */
  #followKeys(brush) {
    const surface = this.#surface;
    surface.onfocus = () => this.moveTo(this.#cellOrMiddle);
    surface.onblur = () => this.moveTo(null);
    surface.onkeydown = (event) => {
      const at = this.#cellOrMiddle;
      const arrow = ARROWS[event.key]?.slice(-at.length);
      const stride = event.shiftKey ? SHIFT_STRIDE : 1;
      if (arrow) this.moveTo(this.#within(at.map((index, axis) => index + arrow[axis] * stride)));
      else if (event.key === " ") brush(at, at);
      else return;
      event.preventDefault();
    };
  }
}
