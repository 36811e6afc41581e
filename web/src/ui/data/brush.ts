// Paints into the array on show.

import { computed } from "@preact/signals-core";
import {
  type Brush,
  cellsAlong,
  surfaceLabel,
  usualRadius,
} from "../../../../py/kernelpad/display/marker.js";
import { indexAt } from "../../../../py/kernelpad/display/slice.js";
import type { Workspace } from "../workspace";
import { coalesced } from "./refresh";
import type { Shown } from "./shown";

export function setUpBrush(workspace: Workspace, { plotted }: Shown): Brush {
  const { dom, notices, backend, session, runner } = workspace;
  const [on, value, radius] = ["brush-on", "brush-value", "brush-radius"].map(
    dom.byId<HTMLInputElement>,
  );
  /** Each is sent at once, so that a Step cannot overtake it. */
  const dabs: Promise<string[]>[] = [];
  /** A result is the program's word, and so is whatever a check ends with. */
  const canPaint = computed(
    () => plotted.value?.array.id.startsWith("arg") === true && !session.held.value?.checkedOn,
  );

  const flush = coalesced(async () => {
    const touched = await Promise.all(dabs.splice(0));
    const held = session.held.peek();
    if (held)
      session.held.value = { ...held, painted: [...new Set([held.painted, touched].flat(2))] };
    if (runner.activity.peek() !== "playing") session.revision.value++;
  }, notices.reportFailure("Painting failed."));

  dom.bindShown("brush", () => canPaint.value);
  canPaint.subscribe((can) => {
    dom.byId("plot-surface").ariaLabel = surfaceLabel(can);
  });
  // Dabs that wait are for the arrays that they were made on.
  session.opening.subscribe(() => dabs.splice(0));
  computed(() => plotted.value && usualRadius(plotted.value)).subscribe((usual) => {
    if (usual !== null) radius.valueAsNumber = usual;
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
    for (const cell of cellsAlong(from, to, dab.radius)) {
      const sent = backend.client.paint({ ...dab, at: indexAt(slice, cell) });
      sent.catch(() => {}); // `flush` reports it, unless the arrays have gone
      dabs.push(sent);
    }
    flush();
  };
}
