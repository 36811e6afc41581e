// The values at the ends of the colour bar or the y axis: the slice's own, or fixed ones.

import { effect } from "@preact/signals-core";
import { nice } from "d3-array";
import type { Drawn } from "../../../../py/kernelpad/display/types";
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
  { dom, program, runner }: Workspace,
  { plotted, drawn }: Shown,
): void {
  const [automatic, low, high] = ["range-auto", "range-low", "range-high"].map(
    dom.byId<HTMLInputElement>,
  );

  function fix(): void {
    const range: [number, number] = [low.valueAsNumber, high.valueAsNumber];
    const isGood = range[0] < range[1];
    dom.byId("range-hint").hidden = isGood;
    if (isGood) program.changeView({ range });
  }

  low.oninput = high.oninput = fix;
  automatic.onchange = () => {
    const [from, to] = drawn.value ? rounded(drawn.value) : [0, 1];
    program.changeView({
      range: automatic.checked ? undefined : [from, to > from ? to : from + (Math.abs(from) || 1)],
    });
  };

  dom.bindShown("range", () => plotted.value);
  effect(() => {
    automatic.checked = !program.view.value.range;
    const ends = program.view.value.range ?? (drawn.value && rounded(drawn.value));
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
