// What surrounds a plot's picture: its frame, its caption, its axes and its colour bar.

import { indexTicks, showTicks, valueTicks } from "./axes.js";
import { el } from "./elements.js";
import { KIND_NAMES } from "./kinds.js";
import { dimensions } from "./numbers.js";
import { rowsOf } from "./points.js";
import { isBytes, nameOf, planeOfSlice, sizesOf } from "./slice.js";
import { colourMapOf, LINE_MARGIN } from "./style.js";

/** @import { Tick } from "./axes.js" */
/** @import { Drawn, PictureKind, Size, Slice, Turn, View } from "./types" */

/** Cells are square unless that would make the map a sliver. An image's always are. */
const WIDEST_ASPECT = 6;

/** @param {Slice} shown */
const isChart = ({ kind }) => kind === "line" || kind === "bars";

/**
 * Width over height, or null for a picture that takes any.
 * @param {Slice} shown
 */
export function aspectOf(shown) {
  if (isChart(shown) || shown.turn) return null;
  if (shown.kind === "points") return 1;
  const [rows, columns] = sizesOf(shown);
  const widest = shown.kind === "image" ? Infinity : WIDEST_ASPECT;
  return Math.min(Math.max(columns / rows, 1 / widest), widest);
}

/**
 * Which decorations it has, for figure.css.
 * @param {Slice} shown
 */
function dressOf(shown) {
  if (isChart(shown)) return "chart";
  if ((shown.under ?? shown).kind === "image" || shown.turn) return "plain";
  return shown.kind === "points" ? "axes" : "map";
}

/** @param {string} name */
const axis = (name) => el("div", { className: `axis ${name}`, ariaHidden: "true" });

export class Figure {
  canvas = el("canvas", { className: "plot-canvas", role: "img" });
  surface = el("div", { className: "plot-surface" }, this.canvas);
  caption = el("button", { className: "caption", title: "Choose what this picture shows" });
  frame = el("div", { className: "plot-frame", hidden: true });
  element = el("div", { className: "figure", hidden: true }, this.frame);
  /** @type {Slice | null} */
  slice = null;
  /** @type {Drawn | null} */
  drawn = null;
  #room = { width: 0, height: 0 };
  #axes = {
    "x-axis": axis("x-axis"),
    "y-axis": axis("y-axis"),
    "colour-axis": axis("colour-axis"),
  };
  #bar = el("div", { className: "colour-bar" }, this.#axes["colour-axis"]);
  #compass = el(
    "div",
    { className: "compass", ariaHidden: "true" },
    ...["x", "y", "z"].map((name) => el("span", {}, el("i"), el("b", {}, name))),
  );
  /** What the labels were made for. */
  #labelled = "";

  /** @param {() => void} onResize */
  constructor(onResize) {
    const { "x-axis": x, "y-axis": y } = this.#axes;
    this.frame.append(this.caption, y, this.surface, x, this.#bar, this.#compass);
    new ResizeObserver(([{ contentRect }]) => {
      this.#room = { width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) };
      this.label(this.drawn);
      onResize();
    }).observe(this.element);
  }

  /** @returns {Size} Of the picture. */
  get size() {
    const [{ width, height }, aspect] = [this.#room, this.slice && aspectOf(this.slice)];
    if (!aspect || width * height === 0) return { width, height };
    const across = Math.min(width, height * aspect);
    return {
      width: Math.floor(across) || 1,
      height: Math.floor(across / aspect + 1e-6) || 1,
    };
  }

  /**
   * Gives whether that is another part of the arrays, or another kind of picture.
   * @param {Slice | null} slice
   */
  show(slice) {
    const before = this.slice;
    this.slice = slice;
    this.element.hidden = !slice;
    /** @type {(parts: (slice: Slice) => unknown) => boolean} */
    const differ = (parts) =>
      JSON.stringify(before && parts(before)) !== JSON.stringify(slice && parts(slice));
    const isOther = differ(({ array, kind, axes, index }) => [array, kind, axes, index]);
    if (isOther) this.element.style.cssText = this.#labelled = "";
    // Another array's picture must not show while this one's is on its way.
    this.label(differ(({ array, kind }) => [array.id, kind]) ? null : this.drawn);
    return isOther;
  }

  /**
   * What a painter is to draw.
   * @param {Slice} shown
   * @returns {View}
   */
  viewOf(shown) {
    const [{ width, height }, ground] = [this.size, shown.under ?? shown];
    // A presentation zooms the pane.
    const pixelRatio = devicePixelRatio * (this.element.currentCSSZoom ?? 1);
    return {
      ...planeOfSlice(ground),
      ...(ground.kind !== "arrows" && { channel: ground.channel, channels: ground.channels }),
      kind: /** @type {PictureKind} */ (ground.kind),
      isBytes: isBytes(ground),
      arrows: shown.kind === "arrows" ? [0, 1].map((at) => planeOfSlice(shown, at)) : undefined,
      range: shown.range,
      turn: shown.turn,
      width: Math.round(width * pixelRatio),
      height: Math.round(height * pixelRatio),
      pixelRatio,
      theme: this.#theme,
    };
  }

  get #theme() {
    const { backgroundColor, color } = getComputedStyle(this.canvas);
    return { background: backgroundColor, line: color };
  }

  /** From the high end down, as its colour bar has them. */
  get colours() {
    const kind = (this.slice?.under ?? this.slice)?.kind === "diverging" ? "diverging" : "heatmap";
    return colourMapOf({ kind, theme: this.#theme }).toReversed();
  }

  /** @param {Drawn | null} drawn */
  label(drawn) {
    const [shown, { width, height }] = [this.slice, this.size];
    this.drawn = drawn;
    this.frame.hidden = !drawn;
    if (!shown) return;
    const scale = drawn && [drawn.range, drawn.origin, drawn.points?.frame];
    const labelled = JSON.stringify([shown, width, height, scale, this.colours]);
    if (labelled === this.#labelled) return;
    this.#labelled = labelled;

    const { style, dataset } = this.element;
    dataset.dress = dressOf(shown);
    const kind = { line: "Line plot", diverging: "Diverging map" }[String(shown.kind)];
    const subject = `${nameOf(shown)}, ${dimensions(sizesOf(shown))}`;
    this.canvas.ariaLabel = `${kind ?? KIND_NAMES[shown.kind]} of ${subject}`;
    this.caption.textContent = nameOf(shown);
    this.#bar.style.background = `linear-gradient(${this.colours.join(", ")})`;
    this.#point(shown.turn);

    const marks = this.#ticks(shown, drawn);
    for (const [at, [name, element]] of Object.entries(this.#axes).entries()) {
      // The room for labels only grows while one picture is on show, so that Play does not shake it.
      const before = Number(style.getPropertyValue(`--${name}`));
      style.setProperty(`--${name}`, String(Math.max(showTicks(element, marks[at] ?? []), before)));
    }
    style.setProperty("--plot-width", `${width}px`);
    style.setProperty("--plot-height", `${height}px`);
  }

  /**
   * @param {Slice} shown
   * @param {Drawn | null} drawn
   * @returns {Tick[][]} Of the x axis, the y axis and the colour bar.
   */
  #ticks(shown, drawn) {
    const [{ width, height }, sizes] = [this.size, sizesOf(shown)];
    if (!drawn || dressOf(shown) === "plain") return [];
    if (isChart(shown))
      return [indexTicks(sizes[0], width), valueTicks(drawn, height, LINE_MARGIN)];
    if (!drawn.points)
      return [indexTicks(sizes[1], width), indexTicks(sizes[0], height), valueTicks(drawn, height)];
    const { centre, half } = drawn.points.frame;
    const [across, up] = [0, 1].map((at) =>
      valueTicks({ ...drawn, range: [centre[at] - half[at], centre[at] + half[at]] }, width),
    );
    return [across.map(({ label, place }) => ({ label, place: 1 - place })), up];
  }

  /** @param {Turn} [turn] */
  #point(turn) {
    this.#compass.hidden = !turn;
    const [right, down] = rowsOf(turn);
    for (const [at, { style }] of this.#compass.querySelectorAll("span").entries()) {
      style.setProperty("--angle", `${Math.atan2(down[at], right[at])}rad`);
      style.setProperty("--length", String(Math.hypot(down[at], right[at])));
    }
  }
}
