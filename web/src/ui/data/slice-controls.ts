// Chooses the axes on show, and the index on each of the others.

import { computed, type ReadonlySignal } from "@preact/signals-core";
import { el, focusIn } from "../dom";
import type { Program } from "../state/program";
import type { Workspace } from "../workspace";
import type { Shown } from "./shown";
import type { Slice } from "./slice";

function axisSelect(program: Program, { array, axes }: Slice, place: number): HTMLElement {
  const label = axes.length === 1 ? "Along" : ["Rows", "Columns"][place];
  const options = array.shape.map(
    (_, axis) => new Option(`axis ${axis}`, String(axis), false, axis === axes[place]),
  );
  const select = el("select", { id: `shown-axis-${place}`, ariaLabel: label }, ...options);
  select.onchange = () => {
    const picked = Number(select.value);
    // Picking the axis that the other select has swaps the two.
    program.changeView({
      axes: axes.map((axis) => (axis === picked ? axes[place] : axis)).with(place, picked),
    });
  };
  return el("label", { className: "inline" }, label, select);
}

function indexSlider(
  program: Program,
  slice: ReadonlySignal<Slice | null>,
  axis: number,
): HTMLElement {
  const { array, index } = slice.value!;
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
    program.changeView({ index: slice.value?.index.with(axis, slider.valueAsNumber) });
  };
  return el("label", { className: "inline" }, `Axis ${axis}`, slider, shown);
}

export function setUpSliceControls({ dom, program }: Workspace, { slice }: Shown): void {
  const host = dom.byId("slices");
  // Not the index: a slider must not be replaced while it is dragged.
  computed(() => JSON.stringify([slice.value?.array, slice.value?.axes])).subscribe(() => {
    const shown = slice.value;
    const others = [...(shown?.array.shape.keys() ?? [])].filter(
      (axis) => !shown?.axes.includes(axis),
    );
    const focused = focusIn(host)?.id;
    host.hidden = others.length === 0;
    if (!shown || host.hidden) return host.replaceChildren();
    host.replaceChildren(
      ...shown.axes.map((_, place) => axisSelect(program, shown, place)),
      ...others.map((axis) => indexSlider(program, slice, axis)),
    );
    if (focused) host.querySelector<HTMLElement>(`#${focused}`)?.focus();
  });
}
