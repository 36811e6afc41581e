// The cell under the pointer or the keyboard's marker, and the drags that paint or turn.

import { el } from "./elements.js";
import { sizesOf } from "./slice.js";

/** @import { Slice } from "./types" */

/** @typedef {number[]} Cell An index for each shown axis. */

/**
 * @typedef {object} Hands
 * @property {() => void} move
 * @property {(from: Cell, to: Cell) => void} brush Paints from one cell to another.
 * @property {(around: number, above: number) => void} turn By so many degrees.
 */

/** @type {Record<string, number[]>} As `[rows, columns]`. */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const SHIFT_STRIDE = 10;
/** Points have no cells, so the marker moves over a grid of this side, by so many at a key. */
const POINTS_GRID = { side: 1000, stride: 20 };
const DEGREES = { perKey: 10, perPixel: 0.5 };
/** A press that moves less than this, in pixels, is a click. */
const LEAST_DRAG = { mouse: 5, touch: 12 };
/** The usual brush is this share of the plot's longer side. */
const USUAL_RADIUS = 1 / 40;

/** @param {Slice} slice */
export const usualRadius = (slice) => Math.round(Math.max(...sizesOf(slice)) * USUAL_RADIUS);

/**
 * @param {Slice} slice
 * @param {boolean} canPaint
 */
export const surfaceLabel = ({ turn }, canPaint) =>
  turn
    ? "Plot. Arrow keys turn it, and with Shift move the marker."
    : `Plot. Arrow keys move the marker${canPaint ? ", and Space paints" : ""}.`;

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
 * @param {boolean} mayScroll
 */
function isDrag(from, to, mayScroll) {
  const [across, down] = [to.clientX - from.clientX, to.clientY - from.clientY];
  // A finger that goes up or down is about to scroll the page.
  if (to.pointerType === "touch" && mayScroll)
    return Math.abs(across) >= Math.max(LEAST_DRAG.touch, Math.abs(down));
  return Math.hypot(across, down) >= LEAST_DRAG.mouse;
}

export class Marker {
  /** @type {Cell | null} */
  cell = null;
  /** By the pointer, rather than by keys. */
  isPointedAt = false;
  #ring = el("div", { className: "plot-marker", hidden: true });
  #pointRing = el("div", { className: "plot-marker point", hidden: true });
  #surface;
  #plotted;
  #hands;

  /**
   * @param {HTMLElement} surface A `Figure`'s.
   * @param {() => Slice | null} plotted
   * @param {Hands} hands
   */
  constructor(surface, plotted, hands) {
    this.#surface = Object.assign(surface, { role: "application", tabIndex: 0 });
    this.#plotted = plotted;
    this.#hands = hands;
    surface.append(this.#ring, this.#pointRing);
    this.#followPointer();
    this.#followKeys();
  }

  /** Where to look for a point, in shares of the width and height. */
  get probe() {
    return this.#isOnPoints ? this.cell?.map((at) => at / POINTS_GRID.side).reverse() : undefined;
  }

  /** @param {number[]} [place] Of the point that was found. */
  ringPoint(place) {
    this.#pointRing.hidden = !place || !this.cell;
    const [left, top] = place?.map((share) => `${100 * share}%`) ?? [];
    Object.assign(this.#pointRing.style, { left, top });
  }

  /** @param {Cell | null} cell */
  moveTo(cell) {
    if (String(cell) === String(this.cell)) return;
    this.cell = cell;
    const places = cell?.map((index, axis) => `${(100 * (index + 0.5)) / this.#sizes[axis]}%`);
    this.#ring.hidden = !cell || (this.#isOnPoints && this.isPointedAt);
    if (!cell) this.ringPoint();
    this.#ring.style.left = places?.at(-1) ?? "";
    this.#ring.style.top = places?.at(-2) ?? "";
    this.#hands.move();
  }

  get #isOnPoints() {
    return this.#plotted()?.kind === "points";
  }

  get #sizes() {
    const slice = this.#plotted();
    if (this.#isOnPoints) return [POINTS_GRID.side, POINTS_GRID.side];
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

  #followPointer() {
    const [surface, { brush, turn }] = [this.#surface, this.#hands];
    /** @type {PointerEvent | null} Until it turns into a drag. */
    let press = null;
    /** @type {PointerEvent} */
    let last;
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      this.isPointedAt = true;
      this.moveTo(this.#cellUnder(event));
      press = last = event;
    };
    surface.onpointermove = (event) => {
      const [from, to] = [this.cell, this.#cellUnder(event)];
      // Drags are the program's own while an argument is bound to the pointer.
      const isHeld =
        surface.hasPointerCapture(event.pointerId) && !surface.closest("[data-stirred]");
      const hasBegun = isHeld && press !== null && isDrag(press, event, !this.#plotted()?.turn);
      const start = hasBegun && press ? this.#cellUnder(press) : (from ?? to);
      if (hasBegun) press = null;
      const isTurning = isHeld && !press && this.#plotted()?.turn;
      this.isPointedAt = true;
      this.moveTo(isTurning ? null : to);
      if (!isHeld || press) return;
      const [left, down] = [last.clientX - event.clientX, event.clientY - last.clientY];
      last = event;
      if (isTurning) return turn(left * DEGREES.perPixel, down * DEGREES.perPixel);
      if (hasBegun) brush(start, start);
      if (String(start) !== String(to)) brush(start, to);
    };
    surface.onpointerleave = ({ pointerType }) => {
      this.isPointedAt = false;
      if (pointerType !== "touch") this.moveTo(null);
    };
  }

  #followKeys() {
    const [surface, { brush, turn }] = [this.#surface, this.#hands];
    surface.onfocus = () => this.moveTo(this.#cellOrMiddle);
    surface.onblur = () => this.moveTo(null);
    surface.onkeydown = (event) => {
      const at = this.#cellOrMiddle;
      const arrow = ARROWS[event.key]?.slice(-at.length);
      const stride = this.#isOnPoints ? POINTS_GRID.stride : event.shiftKey ? SHIFT_STRIDE : 1;
      if (arrow) this.isPointedAt = false;
      if (arrow && this.#plotted()?.turn && !event.shiftKey)
        turn(-arrow[1] * DEGREES.perKey, arrow[0] * DEGREES.perKey);
      else if (arrow)
        this.moveTo(this.#within(at.map((index, axis) => index + arrow[axis] * stride)));
      else if (event.key === " ") brush(at, at);
      else return;
      event.preventDefault();
    };
  }
}
