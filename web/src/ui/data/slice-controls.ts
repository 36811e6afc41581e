// Chooses the axes on show, and the index on each of the others.

import { computed } from "@preact/signals-core";
import { byId, el } from "../dom";
import { changeView } from "../state/program";
import { type Slice, slice } from "./slice";

function axisSelect({ array, axes }: Slice, place: number): HTMLElement {
  const label = axes.length === 1 ? "Along" : ["Rows", "Columns"][place];
  const options = array.shape.map(
    (_, axis) => new Option(`axis ${axis}`, String(axis), false, axis === axes[place]),
  );
  const select = el("select", { id: `shown-axis-${place}`, ariaLabel: label }, ...options);
  select.onchange = () => {
    const picked = Number(select.value);
    // Picking the axis that the other select has swaps the two.
    changeView({
      axes: axes.map((axis) => (axis === picked ? axes[place] : axis)).with(place, picked),
    });
  };
  return el("label", { className: "inline" }, label, select);
}

function indexSlider({ array, index }: Slice, axis: number): HTMLElement {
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
    changeView({ index: slice.value?.index.with(axis, slider.valueAsNumber) });
  };
  return el("label", { className: "inline" }, `Axis ${axis}`, slider, shown);
}

export function setUpSliceControls(): void {
  const host = byId("slices");
  // Not the index: a slider must not be replaced while it is dragged.
  computed(() => JSON.stringify([slice.value?.array, slice.value?.axes])).subscribe(() => {
    const shown = slice.value;
    const others = [...(shown?.array.shape.keys() ?? [])].filter(
      (axis) => !shown?.axes.includes(axis),
    );
    const focused = host.contains(document.activeElement) ? document.activeElement?.id : undefined;
    host.hidden = others.length === 0;
    if (!shown || host.hidden) return host.replaceChildren();
    host.replaceChildren(
      ...shown.axes.map((_, place) => axisSelect(shown, place)),
      ...others.map((axis) => indexSlider(shown, axis)),
    );
    if (focused) document.getElementById(focused)?.focus();
  });
}
