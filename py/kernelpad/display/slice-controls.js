// Chooses the axes on show, and the index on each of the others.

import { el } from "./elements.js";

/** @import { Slice, ViewSettings } from "./types" */

/** @typedef {(wishes: ViewSettings) => void} Change */

/**
 * @param {Slice} slice
 * @param {number} place
 * @param {Change} change
 */
function axisSelect({ array, axes }, place, change) {
  const label = axes.length === 1 ? "Along" : ["Rows", "Columns"][place];
  const options = array.shape.map(
    (_, axis) => new Option(`axis ${axis}`, String(axis), false, axis === axes[place]),
  );
  const select = el("select", { id: `shown-axis-${place}`, ariaLabel: label }, ...options);
  select.onchange = () => {
    const picked = Number(select.value);
    // Picking the axis that the other select has swaps the two.
    change({
      axes: axes.map((axis) => (axis === picked ? axes[place] : axis)).with(place, picked),
    });
  };
  return el("label", { className: "inline" }, label, select);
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
 * @param {() => Slice | null} current
 * @param {Change} change
 */
export function sliceControls(slice, current, change) {
  const others = [...slice.array.shape.keys()].filter((axis) => !slice.axes.includes(axis));
  if (others.length === 0) return [];
  return [
    ...slice.axes.map((_, place) => axisSelect(slice, place, change)),
    ...others.map((axis) =>
      indexSlider(slice, axis, (at) => change({ index: current()?.index.with(axis, at) })),
    ),
  ];
}
