// The tick labels round a plot and along its colour bar.

import { levelOf } from "./colour-scale.js";
import { el } from "./elements.js";
import { digitsFor, exactly, significant, ticks } from "./numbers.js";

/** @import { Drawn } from "./types" */

/** @typedef {{ label: string, place: number }} Tick Its place is from the left or the top, 0 to 1. */

const PIXELS_PER_TICK = 64;
/** @param {number} pixels */
const tickCount = (pixels) => Math.max(pixels / PIXELS_PER_TICK, 2);

/**
 * @param {number} size
 * @param {number} pixels
 * @returns {Tick[]}
 */
export function indexTicks(size, pixels) {
  const spacing = Math.max(1, String(size).length / 4);
  return ticks(0, size - 1, tickCount(pixels / spacing))
    .filter(Number.isInteger)
    .map((index) => ({ label: String(index), place: (index + 0.5) / size }));
}

/**
 * Round numbers in the range, or else its ends.
 * @param {number[]} range
 * @param {number} pixels
 */
function roundValues([low, high], pixels) {
  // A field that runs from 0.0001 to 0.9999 should have its 0 and its 1.
  const slack = (high - low) / pixels;
  /** @param {number} count */
  const about = (count) => [...new Set(ticks(low - slack, high + slack, count))];
  // One tick alone gives no scale.
  const tries = [about(tickCount(pixels)), about(2 * tickCount(pixels))];
  return tries.find(({ length }) => length > 1) ?? [low, high];
}

/**
 * All in one notation, the shorter, and with the digits that tell them apart.
 * @param {number[]} values
 * @param {number[]} range
 * @returns {string[]}
 */
function labelsOf(values, range) {
  if (values[0] === range[0] && values[1] === range[1]) return values.map(exactly);
  const digits = digitsFor([values[0], values[values.length - 1]], (values[1] - values[0]) * 1.5);
  const usual = values.map((value) => significant(value, digits));
  const plain = usual.map((label) => String(Number(label)));
  return widthOf(plain) <= widthOf(usual) + 1 ? plain : usual;
}

/** @param {string[]} labels */
const widthOf = (labels) => Math.max(0, ...labels.map(({ length }) => length));

/**
 * Whole numbers that an f64 could not hold.
 * @param {Drawn} drawn
 * @param {number} pixels
 * @returns {[number, string][]}
 */
function farTicks({ range, origin }, pixels) {
  const near = Number(BigInt(origin) % 10n ** 15n);
  const [low, high] = range.map((end) => end + near);
  return (low < high ? roundValues([low, high], pixels) : [low])
    .filter(Number.isInteger)
    .map((value) => [value - near, String(BigInt(origin) + BigInt(value - near))]);
}

/**
 * High values go to the top. `margin` is the share of the length left free at each end.
 * @param {Drawn} drawn
 * @param {number} pixels
 * @returns {Tick[]}
 */
export function valueTicks(drawn, pixels, margin = 0) {
  const { range } = drawn;
  /** @param {number} value */
  const placeOf = (value) => margin + (1 - 2 * margin) * (1 - levelOf(value, range));
  if (drawn.origin !== 0)
    return farTicks(drawn, pixels).map(([value, label]) => ({ label, place: placeOf(value) }));
  if (range[0] === range[1]) return [{ label: exactly(range[0]), place: 0.5 }];
  const values = roundValues(range, pixels);
  return labelsOf(values, range).map((label, at) => ({ label, place: placeOf(values[at]) }));
}

/**
 * Gives the length of the longest label.
 * @param {HTMLElement} axis
 * @param {Tick[]} marks
 */
export function showTicks(axis, marks) {
  axis.replaceChildren(
    ...marks.map(({ label, place }) => {
      const tick = el("span", {}, label);
      tick.style.setProperty("--place", `${place * 100}%`);
      return tick;
    }),
  );
  return widthOf(marks.map(({ label }) => label));
}
