// What surrounds a plot's picture: its frame, its axes, its colour bar and its keys.

import { indexTicks, showTicks, valueTicks } from "./axes.js";
import { el } from "./elements.js";
import { dimensions } from "./numbers.js";
import { sizesOf } from "./slice.js";
import { COLOUR_MAP, LINE_MARGIN, SPECIAL_COLOURS } from "./style.js";

/** @import { Drawn, Size, Slice, View } from "./types" */

/** Cells are square unless that would make the map a sliver. */
const WIDEST_ASPECT = 6;

/**
 * The size of the picture.
 * @param {Slice | null} shown
 * @param {Size} room
 * @returns {Size}
 */
export function fitted(shown, { width, height }) {
  if (shown?.kind !== "heatmap") return { width, height };
  const [rows, columns] = sizesOf(shown);
  const aspect = Math.min(Math.max(columns / rows, 1 / WIDEST_ASPECT), WIDEST_ASPECT);
  const across = Math.min(width, height * aspect);
  return { width: Math.floor(across), height: Math.floor(across / aspect) };
}

/** @param {Drawn | null} drawn */
export function specialKeys(drawn) {
  return (drawn?.specials ?? []).toReversed().map((name) => {
    const key = el("span", { className: name === "NaN" ? "key" : "key infinite" }, name);
    key.style.setProperty("--colour", SPECIAL_COLOURS[name]);
    return key;
  });
}

/** @param {string} id */
const axis = (id) => el("div", { id, className: "axis", ariaHidden: "true" });

export class Figure {
  canvas = el("canvas", { id: "plot-canvas", role: "img" });
  surface = el("div", { id: "plot-surface" }, this.canvas);
  frame = el("div", { id: "plot-frame", hidden: true });
  #x = axis("x-axis");
  #y = axis("y-axis");
  #colour = axis("colour-axis");
  /** @type {Slice | null} */
  #labelled = null;
  #host;

  /**
   * @param {HTMLElement} host The `#plot` of figure.css.
   * @param {(room: Size) => void} onResize
   */
  constructor(host, onResize) {
    const bar = el("div", { id: "colour-bar" }, this.#colour);
    bar.style.background = `linear-gradient(to top, ${COLOUR_MAP.join(", ")})`;
    this.frame.append(this.#y, this.surface, this.#x, bar);
    this.#host = host;
    host.append(this.frame);
    new ResizeObserver(([{ contentRect }]) =>
      onResize({ width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) }),
    ).observe(host);
  }

  /**
   * What a plotter is to draw.
   * @param {Slice} shown
   * @param {Size} size
   * @param {View["range"]} range
   * @returns {View}
   */
  viewOf(shown, { width, height }, range) {
    const { backgroundColor, color } = getComputedStyle(this.canvas);
    // A presentation zooms the pane.
    const pixelRatio = devicePixelRatio * (this.#host.currentCSSZoom ?? 1);
    return {
      array: shown.array.id,
      kind: shown.kind === "line" ? "line" : "heatmap",
      axes: shown.axes,
      index: shown.index,
      range,
      width: Math.round(width * pixelRatio),
      height: Math.round(height * pixelRatio),
      pixelRatio,
      theme: { background: backgroundColor, line: color },
    };
  }

  /**
   * @param {Slice} shown
   * @param {Size} size
   * @param {Drawn | null} drawn
   */
  label(shown, { width, height }, drawn) {
    const { style, dataset } = this.#host;
    // The room for labels only grows while one picture is on show, so that Play does not shake it.
    if (!drawn || this.#labelled !== shown) style.cssText = "";
    this.#labelled = shown;
    const sizes = sizesOf(shown);
    const isLine = shown.kind === "line";
    dataset.kind = shown.kind;
    this.canvas.ariaLabel = `${isLine ? "Line plot" : "Heat map"} of ${shown.array.name}, ${dimensions(sizes)}`;

    const values = drawn ? valueTicks(drawn, height, isLine ? LINE_MARGIN : 0) : [];
    const axes = new Map([
      [this.#x, indexTicks(sizes[sizes.length - 1], width)],
      [this.#y, isLine ? values : indexTicks(sizes[0], height)],
      [this.#colour, isLine ? [] : values],
    ]);
    for (const [element, marks] of axes) {
      const before = Number(style.getPropertyValue(`--${element.id}`));
      style.setProperty(`--${element.id}`, String(Math.max(showTicks(element, marks), before)));
    }
    style.setProperty("--plot-width", `${width}px`);
    style.setProperty("--plot-height", `${height}px`);
  }
}
