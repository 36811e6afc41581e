// Chooses the axes on show, the index on each of the others, and what goes with arrows.

import { el } from "./elements.js";
import { channelAxes, partnersOf } from "./kinds.js";
import { groundsFor } from "./opening.js";

/** @import { ArrayInfo, Slice, Wishes } from "./types" */

/** @typedef {(wishes: Wishes) => void} Change */

/**
 * @param {string} label
 * @param {[value: string | number, text: string][]} items
 * @param {string | number} chosen
 * @param {(value: string) => void} choose
 */
function selectOf(label, items, chosen, choose) {
  const options = items.map(
    ([value, text]) => new Option(text, `${value}`, false, value === chosen),
  );
  const select = el(
    "select",
    { id: `choose-${label.toLowerCase()}`, ariaLabel: label },
    ...options,
  );
  select.onchange = () => choose(select.value);
  return el("label", { className: "inline" }, label, select);
}

/** @type {(axis: number) => [number, string]} */
const axisItem = (axis) => [axis, `axis ${axis}`];

/** @type {(array: ArrayInfo) => [string, string]} */
const arrayItem = ({ id, name }) => [id, name];

/**
 * @param {Slice} slice
 * @param {number} place
 * @param {Change} change
 */
function axisSelect({ array, axes }, place, change) {
  const label = axes.length === 1 ? "Along" : ["Rows", "Columns"][place];
  return selectOf(label, [...array.shape.keys()].map(axisItem), axes[place], (value) => {
    const picked = Number(value);
    // Picking the axis that the other select has swaps the two.
    change({
      axes: axes.map((axis) => (axis === picked ? axes[place] : axis)).with(place, picked),
    });
  });
}

/**
 * Only where the shape leaves a doubt: three grey images look like one with its colours first.
 * @param {Slice} slice
 * @param {Change} change
 */
function channelSelect({ array: { shape }, kind, channel }, change) {
  const axes = channelAxes(shape, kind);
  const mayBeGrey =
    kind === "image" && axes.some((axis) => axis < shape.length - 1 && shape[axis] > 1);
  if (axes.length < 2 && !mayBeGrey) return [];
  /** @type {[string | number, string][]} */
  const items = mayBeGrey ? [...axes.map(axisItem), ["", "grey"]] : axes.map(axisItem);
  return selectOf(kind === "image" ? "Colours" : "Parts", items, channel ?? "", (value) =>
    change({ channel: value ? Number(value) : false, axes: undefined }),
  );
}

/**
 * @param {Slice} slice
 * @param {ArrayInfo[]} arrays
 * @param {Change} change
 */
function arrowSelects(slice, arrays, change) {
  const { array, partner, under } = slice;
  const others = partnersOf(array, arrays).map(arrayItem);
  const grounds = groundsFor(slice, arrays).map((ground) => arrayItem(ground.array));
  return [
    partner ? selectOf("Down", others, partner.id, (id) => change({ partner: id })) : [],
    grounds.length > 0
      ? selectOf("Over", [["", "magnitude"], ...grounds], under?.array.id ?? "", (over) =>
          change({ over, range: undefined }),
        )
      : [],
  ].flat();
}

/**
 * @param {Slice} slice
 * @param {number} axis
 * @param {(index: number) => void} move
 */
function indexSlider({ array, index }, axis, move) {
  const value = String(index[axis]);
  const shown = el("span", { className: "slice-index" }, value);
  const slider = el("input", {
    type: "range",
    ariaLabel: `Slice of axis ${axis}`,
    max: `${array.shape[axis] - 1}`,
    value,
  });
  slider.oninput = () => {
    shown.textContent = slider.value;
    move(slider.valueAsNumber);
  };
  return el("label", { className: "inline" }, `Axis ${axis}`, slider, shown);
}

/**
 * None where the whole array is on show. `current` gives the slice as it is later.
 * @param {Slice} slice
 * @param {ArrayInfo[]} arrays
 * @param {() => Slice | null} current
 * @param {Change} change
 */
export function sliceControls(slice, arrays, current, change) {
  const { array, kind, axes, channel } = slice;
  const others = [...array.shape.keys()].filter((axis) => !axes.includes(axis) && axis !== channel);
  const hasFreeAxes = others.length > 0 && channel === undefined;
  return [
    hasFreeAxes ? axes.map((_, place) => axisSelect(slice, place, change)) : [],
    channelSelect(slice, change),
    kind === "arrows" ? arrowSelects(slice, arrays, change) : [],
    others
      .filter((axis) => array.shape[axis] > 1)
      .map((axis) =>
        indexSlider(slice, axis, (at) => change({ index: current()?.index.with(axis, at) })),
      ),
  ].flat();
}
