// Paints into the array on show.

import { computed } from "@preact/signals-core";
import { cellsAlong, usualRadius } from "../../../../py/kernelpad/display/marker.js";
import { channelSlices, indexAt, takesPaint } from "../../../../py/kernelpad/display/slice.js";
import type { Slice } from "../../../../py/kernelpad/display/types";
import type { Owner } from "../../../../py/kernelpad/display/viewer.js";
import type { Workspace } from "../workspace";
import { coalesced } from "./refresh";
import type { Shown } from "./shown";

export function setUpBrush(
  workspace: Workspace,
  { plotted, isChecked }: Shown,
): Pick<Owner, "canPaint" | "brush"> {
  const { dom, notices, backend, session, runner } = workspace;
  const [on, value, radius] = ["brush-on", "brush-value", "brush-radius"].map(
    dom.byId<HTMLInputElement>,
  );
  /** Each is sent at once, so that a Step cannot overtake it. */
  const dabs: Promise<string[]>[] = [];
  /** Whatever a check ends with is the program's word. */
  const canPaint = (slice: Slice) => takesPaint(slice) && !isChecked.value;

  const flush = coalesced(async () => {
    const touched = await Promise.all(dabs.splice(0));
    const held = session.held.peek();
    if (held)
      session.held.value = { ...held, painted: [...new Set([held.painted, touched].flat(2))] };
    if (runner.activity.peek() !== "playing") session.revision.value++;
  }, notices.reportFailure("Painting failed."));

  dom.bindShown("brush", () => plotted.value && canPaint(plotted.value));
  // Dabs that wait are for the arrays that they were made on.
  session.opening.subscribe(() => dabs.splice(0));
  computed(() => plotted.value && usualRadius(plotted.value)).subscribe((usual) => {
    if (usual !== null) radius.valueAsNumber = usual;
  });

  const brush: Owner["brush"] = (slice, from, to) => {
    if (!on.checked || runner.activity.peek() === "calling") return;
    if (!value.reportValidity() || !radius.reportValidity()) return;
    const dab = {
      array: slice.array.id,
      axes: slice.axes,
      radius: radius.valueAsNumber,
      value: value.valueAsNumber,
    };
    for (const cell of cellsAlong(from, to, dab.radius)) {
      for (const channel of channelSlices(slice)) {
        const sent = backend.client.paint({ ...dab, at: indexAt(channel, cell) });
        sent.catch(() => {}); // `flush` reports it, unless the arrays have gone
        dabs.push(sent);
      }
    }
    flush();
  };
  return { canPaint, brush };
}
