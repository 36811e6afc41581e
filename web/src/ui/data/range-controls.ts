// The values at the ends of the colour bar or the y axis: the slice's own, or fixed ones.

import { effect } from "@preact/signals-core";
import { nice } from "d3-array";
import type { Drawn } from "../../../../py/kernelpad/display/types";
import type { Viewer } from "../../../../py/kernelpad/display/viewer.js";
import { focusIn } from "../dom";
import { compact, digitsFor, exactly } from "../format";
import type { Workspace } from "../workspace";
import type { Shown } from "./shown";

const MOST_SHORT_CHARACTERS = 9;

/** To about a thousandth of the range, outwards, so that 3e-11 to 0.9996 reads as 0 to 1. */
function rounded({ range, origin }: Drawn): number[] {
  const [low, high] = range.map((end) => end + origin);
  const wider = low < high ? nice(low, high, 1000) : [];
  return wider.length > 0 && wider.every(Number.isFinite) ? wider : [low, high];
}

export function setUpRangeControls(
  { dom, runner }: Workspace,
  { plotted, drawn }: Shown,
  viewer: Viewer,
): void {
  const [automatic, low, high] = ["range-auto", "range-low", "range-high"].map(
    dom.byId<HTMLInputElement>,
  );

  function fix(): void {
    const range: [number, number] = [low.valueAsNumber, high.valueAsNumber];
    const isGood = range[0] < range[1];
    dom.byId("range-hint").hidden = isGood;
    if (isGood) viewer.change({ range });
  }

  low.oninput = high.oninput = fix;
  automatic.onchange = () => {
    const [from, to] = drawn.value ? rounded(drawn.value) : [0, 1];
    viewer.change({
      range: automatic.checked ? "auto" : [from, to > from ? to : from + (Math.abs(from) || 1)],
    });
  };

  dom.bindShown("range", () => plotted.value);
  effect(() => {
    const wished = plotted.value?.range ?? "auto";
    automatic.checked = wished === "auto";
    const ends = wished === "auto" ? drawn.value && rounded(drawn.value) : wished;
    if (!ends || [low, high].some(focusIn)) return;
    const digits = Math.min(digitsFor(ends) + 4, 17);
    [low.value, high.value] = ends.map((end) =>
      ends[0] < ends[1] ? compact(end, digits) : exactly(end),
    );
    const longest = Math.max(low.value.length, high.value.length);
    // Not during Play, whose ends change with each frame.
    if (runner.activity.value !== "playing")
      dom.byId("range").classList.toggle("long", longest > MOST_SHORT_CHARACTERS);
    dom.byId("range-hint").hidden = true;
  });
}
