// Paints into the array on show.

import { computed } from "@preact/signals-core";
import { indexAt, sizesOf } from "../../../../py/kernelpad/display/slice.js";
import type { Argument } from "../../worker/messages";
import type { Workspace } from "../workspace";
import { coalesced } from "./refresh";
import type { Shown } from "./shown";

/** The usual brush is this share of the plot's longer side. */
const USUAL_RADIUS = 1 / 40;

/** Paints from one cell to another. */
export type Brush = (from: number[], to: number[]) => void;

/** The cells of a stroke, close enough for dabs of that radius to leave no gaps. */
function cellsAlong(from: number[], to: number[], radius: number): number[][] {
  const length = Math.hypot(...to.map((end, axis) => end - from[axis]));
  const steps = Math.max(Math.ceil(length / Math.max(radius / 2, 1)), 1);
  return Array.from({ length: steps }, (_, step) =>
    from.map((start, axis) => Math.round(start + ((to[axis] - start) * (step + 1)) / steps)),
  );
}

export function setUpBrush(workspace: Workspace, { plotted }: Shown): Brush {
  const { dom, notices, backend, session, runner } = workspace;
  const [on, value, radius] = ["brush-on", "brush-value", "brush-radius"].map(
    dom.byId<HTMLInputElement>,
  );
  const dabs: Argument<"paint">[] = [];
  /** A result is the program's word, and so is whatever a check ends with. */
  const canPaint = computed(
    () => plotted.value?.array.id.startsWith("arg") === true && !session.held.value?.checkedOn,
  );

  const flush = coalesced(async () => {
    const touched = await Promise.all(dabs.splice(0).map((dab) => backend.client.paint(dab)));
    const held = session.held.peek();
    if (held)
      session.held.value = { ...held, painted: [...new Set([held.painted, touched].flat(2))] };
    if (runner.activity.peek() !== "playing") session.revision.value++;
  }, notices.reportFailure("Painting failed."));

  dom.bindShown("brush", () => canPaint.value);
  canPaint.subscribe((can) => {
    dom.byId("plot-surface").ariaLabel =
      `Plot. Arrow keys move the marker${can ? ", and Space paints" : ""}.`;
  });
  // Dabs that wait are for the arrays that they were made on.
  session.opening.subscribe(() => dabs.splice(0));
  computed(() => (plotted.value ? Math.max(...sizesOf(plotted.value)) : 0)).subscribe((longest) => {
    if (longest > 0) radius.valueAsNumber = Math.round(longest * USUAL_RADIUS);
  });

  return (from, to) => {
    const slice = plotted.peek();
    if (!slice || !canPaint.peek() || !on.checked || runner.activity.peek() === "calling") return;
    if (!value.reportValidity() || !radius.reportValidity()) return;
    const dab = {
      array: slice.array.id,
      axes: slice.axes,
      radius: radius.valueAsNumber,
      value: value.valueAsNumber,
    };
    for (const cell of cellsAlong(from, to, dab.radius))
      dabs.push({ ...dab, at: indexAt(slice, cell) });
    flush();
  };
}
