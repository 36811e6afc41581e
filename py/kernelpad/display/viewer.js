// One or two pictures with their controls, for the playground and for an exported page.

import { Choices } from "./choices.js";
import { el } from "./elements.js";
import { aspectOf, Figure } from "./figure.js";
import { Marker, surfaceLabel } from "./marker.js";
import { changedView, companionOf, isPicturable } from "./opening.js";
import { readoutOf } from "./readout.js";
import { SPECIAL_COLOURS, SPECIALS } from "./style.js";

/** @import { Cell } from "./marker.js" */
/** @import { Read } from "./readout.js" */
/** @import { ArrayInfo, Drawn, Slice, Turn, View, ViewSettings, Wishes } from "./types" */

/**
 * @typedef {object} Owner
 * @property {(view: ViewSettings, picked: number) => void} change Asks to be shown these.
 * @property {() => void} redraw
 * @property {() => void} point The readout is out of date.
 * @property {(slice: Slice) => boolean} canPaint
 * @property {(slice: Slice, from: Cell, to: Cell) => void} brush
 */

/**
 * @typedef {object} OnShow
 * @property {ArrayInfo[]} arrays
 * @property {ViewSettings} view
 * @property {Slice[]} slices
 * @property {number} picked The one that the controls are for.
 */

/** The proportions that suit a line or bars. */
const CHART_ASPECT = 2;

/** @param {Drawn[]} all */
function keysOf(all) {
  const names = SPECIALS.filter((name) => all.some(({ specials }) => specials.includes(name)));
  const keys = names.toReversed().map((name) => {
    const key = el("span", { className: name === "NaN" ? "key" : "key infinite" }, name);
    key.style.setProperty("--colour", SPECIAL_COLOURS[name]);
    return key;
  });
  const outside = all.reduce((sum, { points }) => sum + (points?.outside ?? 0), 0);
  return outside ? [...keys, el("span", {}, `${outside.toLocaleString("en")} out of sight`)] : keys;
}

export class Viewer {
  /** @type {OnShow} */
  #shown = { arrays: [], view: {}, slices: [], picked: 0 };
  /** While it is set, an image is drawn with a pixel for each element, and with its opacity. */
  isLifeSize = false;
  figures;
  #markers;
  #choices;
  #byId;
  #owner;

  /**
   * @param {(id: string) => HTMLElement} byId
   * @param {Owner} owner
   */
  constructor(byId, owner) {
    this.#byId = byId;
    this.#owner = owner;
    this.plot = byId("plot");
    this.figures = [new Figure(owner.redraw), new Figure(owner.redraw)];
    this.figures[0].surface.id = "plot-surface";
    this.#markers = this.figures.map((figure, at) => this.#setUpFigure(figure, at));
    this.#choices = new Choices(byId, (wishes) => this.change(wishes));
    byId("side-by-side").onclick = () => this.#togglePair();
    new ResizeObserver(() => this.#arrange()).observe(this.plot);
  }

  /** @param {OnShow} shown */
  show(shown) {
    const { arrays, slices, picked } = shown;
    this.#shown = shown;
    const isPaired = slices.length > 1;
    this.#choices.show(arrays, slices[picked] ?? null, isPaired, picked);
    const toggle = this.#byId("side-by-side");
    toggle.ariaPressed = String(isPaired);
    toggle.ariaDisabled = String(!slices[0] || !isPicturable(slices[0].array));
    this.plot.hidden = !slices[0] || slices[0].kind === "table";
    this.plot.classList.toggle("paired", isPaired);
    for (const [at, figure] of this.figures.entries()) {
      const slice = this.plot.hidden ? null : (slices[at] ?? null);
      if (figure.show(slice)) this.#markers[at].moveTo(null);
      figure.caption.ariaPressed = String(at === picked);
      figure.surface.classList.toggle("turns", Boolean(slice?.turn));
      if (slice) figure.surface.ariaLabel = surfaceLabel(slice, this.#owner.canPaint(slice));
    }
    this.#arrange();
    this.#showKeys();
  }

  /**
   * To the picked picture, unless `at` names the other.
   * @param {Wishes} wishes
   */
  change(wishes, at = this.#shown.picked) {
    const { view, slices } = this.#shown;
    if (slices[at]) this.#ask(changedView(view, slices, at, wishes), at);
  }

  /** @returns {View[]} What to draw, for each canvas in turn. None while there is no room. */
  views() {
    const views = this.figures.flatMap((figure, at) => {
      if (!figure.slice) return [];
      const view = { ...figure.viewOf(figure.slice), probe: this.#markers[at].probe };
      if (!this.isLifeSize || view.kind !== "image") return [view];
      const [height, width] = view.axes.map((axis) => figure.slice?.array.shape[axis] ?? 1);
      return [{ ...view, width, height, pixelRatio: 1, isClear: view.channels === 4 }];
    });
    return views.every(({ width, height }) => width >= 1 && height >= 1) ? views : [];
  }

  /** @param {Drawn[]} drawn For each picture, or none to hide them. */
  label(drawn) {
    for (const [at, figure] of this.figures.entries()) figure.label(drawn[at] ?? null);
    this.#showKeys();
  }

  /** @param {Read} read */
  async readout(read) {
    const marked = this.#markers.filter(({ cell }) => cell);
    const marker = marked.find(({ isPointedAt }) => isPointedAt) ?? marked[0];
    const figure = this.figures[this.#markers.indexOf(marker)];
    if (!marker?.cell || !figure.slice) return "";
    const { text, place } = await readoutOf(figure.slice, marker.cell, figure, read);
    marker.ringPoint(place);
    return text;
  }

  /**
   * @param {ViewSettings} view
   * @param {number} picked
   */
  #ask(view, picked) {
    // Another change may come before this one is shown.
    this.#shown = { ...this.#shown, view };
    this.#owner.change(view, picked);
  }

  /**
   * @param {Figure} figure
   * @param {number} at
   */
  #setUpFigure(figure, at) {
    const owner = this.#owner;
    const pick = () => at !== this.#shown.picked && this.#ask(this.#shown.view, at);
    this.plot.append(figure.element);
    figure.caption.onclick = pick;
    figure.surface.addEventListener("pointerdown", pick);
    return new Marker(figure.surface, () => figure.slice, {
      // Only drawing finds the nearest point.
      move: () => {
        if (figure.slice?.kind === "points") owner.redraw();
        owner.point();
      },
      brush: (from, to) => {
        if (figure.slice && owner.canPaint(figure.slice)) owner.brush(figure.slice, from, to);
      },
      turn: (around, above) => {
        if (!figure.slice?.turn) return;
        const [from, tenths] = [
          figure.slice.turn,
          (/** @type {number} */ by) => Math.round(10 * by) / 10,
        ];
        /** @type {Turn} */
        const turn = [
          tenths((from[0] + around) % 360),
          tenths(Math.min(Math.max(from[1] + above, -90), 90)),
        ];
        figure.slice = { ...figure.slice, turn };
        this.change({ turn }, at);
      },
    });
  }

  #togglePair() {
    const { arrays, view, slices } = this.#shown;
    if (!slices[0] || !isPicturable(slices[0].array)) return;
    const beside = slices.length > 1 ? false : { array: companionOf(slices[0].array, arrays).id };
    this.#ask({ ...view, beside }, beside ? 1 : 0);
  }

  /** One above the other, where that makes the pictures larger. */
  #arrange() {
    const [{ slices }, { clientWidth: width, clientHeight: height }] = [this.#shown, this.plot];
    /** @type {(across: number, down: number) => number} */
    const area = (across, down) =>
      slices.reduce((all, slice) => {
        const aspect = slice.kind === "table" || slice.turn ? 1 : (aspectOf(slice) ?? CHART_ASPECT);
        return (all * Math.min(across, down * aspect) ** 2) / aspect;
      }, 1);
    this.plot.classList.toggle("stacked", area(width, height / 2) > area(width / 2, height));
  }

  #showKeys() {
    const drawn = this.figures.flatMap((figure) => (figure.slice && figure.drawn) ?? []);
    this.#byId("special-keys").replaceChildren(...keysOf(drawn));
  }
}
