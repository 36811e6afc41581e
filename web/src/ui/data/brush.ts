// Paints into the array on show.

import { computed } from "@preact/signals-core";
import { bindShown, byId } from "../dom";
import { reportFailure } from "../notices";
import { activity } from "../state/runner";
import { opening, revision, session } from "../state/session";
import { client } from "../state/worker";
import { plotted } from "./plot";
import { coalesced } from "./refresh";
import { indexAt, sizesOf } from "./slice";

/** The usual brush is this share of the plot's longer side. */
const USUAL_RADIUS = 1 / 40;

const input = (id: string) => byId<HTMLInputElement>(id);
const dabs: Parameters<typeof client.paint>[0][] = [];

/** A result is the program's word, and so is whatever a check ends with. */
const canPaint = computed(
  () => plotted.value?.array.id.startsWith("arg") === true && !session.value?.checkedOn,
);

const flush = coalesced(async () => {
  const touched = await Promise.all(dabs.splice(0).map((dab) => client.paint(dab)));
  const open = session.peek();
  if (open) session.value = { ...open, painted: [...new Set([open.painted, touched].flat(2))] };
  if (activity.peek() !== "playing") revision.value++;
}, reportFailure("Painting failed."));

/** Paints from one cell to another, in dabs close enough to leave no gaps. */
export function paintStroke(from: number[], to: number[]): void {
  const shown = plotted.peek();
  const [value, radius] = [input("brush-value"), input("brush-radius")];
  if (!shown || !canPaint.peek() || !input("brush-on").checked) return;
  if (activity.peek() === "calling") return;
  if (!value.reportValidity() || !radius.reportValidity()) return;

  const length = Math.hypot(...to.map((end, axis) => end - from[axis]));
  const steps = Math.max(Math.ceil(length / Math.max(radius.valueAsNumber / 2, 1)), 1);
  for (let step = 1; step <= steps; step++) {
    const cell = from.map((start, axis) => Math.round(start + ((to[axis] - start) * step) / steps));
    const { array, axes } = shown;
    dabs.push({
      array: array.id,
      at: indexAt(shown, cell),
      axes,
      radius: radius.valueAsNumber,
      value: value.valueAsNumber,
    });
  }
  flush();
}

export function setUpBrush(): void {
  bindShown("brush", () => canPaint.value);
  canPaint.subscribe((can) => {
    byId("plot-surface").ariaLabel =
      `Plot. Arrow keys move the marker${can ? ", and Space paints" : ""}.`;
  });
  // Dabs that wait are for the arrays that they were made on.
  opening.subscribe(() => dabs.splice(0));
  computed(() => (plotted.value ? Math.max(...sizesOf(plotted.value)) : 0)).subscribe((longest) => {
    if (longest > 0) input("brush-radius").valueAsNumber = Math.round(longest * USUAL_RADIUS);
  });
}
