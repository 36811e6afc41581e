// Plots the numbers that calls return, such as a loss, over those calls.

import { el } from "./elements.js";
import { compact, count, digitsFor } from "./numbers.js";

/** @typedef {{ name: string, text: string, isFedBack: boolean }} Returned */

/** Past this, neighbouring calls share a point, which keeps their least and their greatest. */
const MOST_POINTS = 512;
/** What has fallen by this factor, as a loss does, gets a logarithmic scale. */
const STEEP_FALL = 100;
/** The charts are drawn no more often than this. */
const REST_MS = 100;
const SVG = "http://www.w3.org/2000/svg";

/** @param {string} text */
const numberOf = (text) => (text === "true" ? 1 : text === "false" ? 0 : Number(text));

class Chart {
  /** @type {number[][]} The extremes of `#stride` calls each, without what is not finite. */
  #points = [];
  #stride = 1;
  #calls = 0;
  #first = Number.NaN;
  #text = "";
  #value = el("span", { className: "value" });
  #ends = el("div", { className: "ends" });
  #extent = el("div", { className: "extent" });
  #line = document.createElementNS(SVG, "path");

  /** @param {string} name */
  constructor(name) {
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("viewBox", "0 0 1000 1000");
    svg.setAttribute("preserveAspectRatio", "none");
    svg.ariaHidden = "true";
    svg.append(this.#line);
    const heading = el("div", { className: "heading" }, el("code", { title: name }, name));
    heading.append(this.#value, this.#extent);
    this.element = el("figure", { ariaLabel: `${name} over calls` }, heading, this.#ends, svg);
  }

  /** @param {string} text */
  add(text) {
    if (this.#calls === MOST_POINTS * this.#stride) {
      const all = this.#points;
      const pairs = { length: MOST_POINTS / 2 };
      this.#points = Array.from(pairs, (_, at) => extremes([...all[2 * at], ...all[2 * at + 1]]));
      this.#stride *= 2;
    }
    const [at, value] = [Math.floor(this.#calls++ / this.#stride), numberOf(text)];
    this.#points[at] = extremes([...(this.#points[at] ?? []), value]);
    if (!Number.isFinite(this.#first)) this.#first = value;
    this.#text = text;
  }

  draw() {
    const values = this.#points.flat();
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const isSteep = low > 0 && this.#first > STEEP_FALL * low;
    /** @type {(value: number) => number} Halved, so that no difference overflows. */
    const scaled = isSteep ? Math.log : (value) => value / 2;
    const span = scaled(high) - scaled(low);
    let path = "";
    for (const [at, point] of this.#points.entries()) {
      const x = Math.round((1000 * at) / Math.max(this.#points.length - 1, 1));
      for (const [order, value] of point.entries()) {
        const y = Math.round(1000 * (span > 0 ? (scaled(high) - scaled(value)) / span : 0.5));
        // A value between two gaps is a dot.
        path += order > 0 || this.#points[at - 1]?.length ? `L${x} ${y}` : `M${x} ${y}h0`;
      }
    }
    this.#line.setAttribute("d", path);
    const ends = values.length > 0 ? new Set([high, low]) : [];
    const digits = low < high ? Math.max(digitsFor([low, high]) + 1, 3) : 3;
    const labels = [...ends].map((end) => el("span", {}, compact(end, Math.min(digits, 17))));
    this.#ends.replaceChildren(...labels);
    this.#value.textContent = this.#text;
    this.#extent.textContent = count(this.#calls, "call") + (isSteep ? ", log scale" : "");
  }
}

/**
 * The least and the greatest of those that are finite, in their order.
 * @param {number[]} values
 */
function extremes(values) {
  const finite = values.filter(Number.isFinite);
  const ends = [Math.min(...finite), Math.max(...finite)];
  return [...new Set(finite.filter((value) => ends.includes(value)))];
}

export class History {
  /** @type {Chart[]} */
  #charts = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #room;

  /** @param {HTMLElement} room It shows from the second call on. */
  constructor(room) {
    this.#room = room;
  }

  clear() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#charts = [];
    this.#room.hidden = true;
    this.#room.replaceChildren();
  }

  /** @param {Returned[]} returned Of one call. Complex numbers are left out, and state comes last. */
  add(returned) {
    const numbers = returned.filter(({ text }) => !text.endsWith("j"));
    numbers.sort((a, b) => Number(a.isFedBack) - Number(b.isFedBack));
    const isFirst = this.#charts.length === 0;
    if (isFirst) {
      this.#charts = numbers.map(({ name }) => new Chart(name));
      this.#room.replaceChildren(...this.#charts.map(({ element }) => element));
    }
    for (const [at, { text }] of numbers.entries()) this.#charts[at]?.add(text);
    if (!isFirst) this.#timer ??= setTimeout(this.#draw, REST_MS);
  }

  #draw = () => {
    this.#timer = undefined;
    this.#room.hidden = false;
    for (const chart of this.#charts) chart.draw();
  };
}
