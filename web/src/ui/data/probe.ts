// Shows the value under the marker.

import { effect } from "@preact/signals-core";
import { type Brush, Marker } from "../../../../py/kernelpad/display/marker.js";
import { boxAt } from "../../../../py/kernelpad/display/slice.js";
import type { Slice } from "../../../../py/kernelpad/display/types";
import { messageOf } from "../format";
import type { Workspace } from "../workspace";
import { coalesced, whenValuesChange } from "./refresh";
import type { Shown } from "./shown";

async function readValue(
  { dom, backend }: Workspace,
  shown: Slice | null,
  at: number[] | null,
): Promise<void> {
  const readout = dom.byId("readout");
  if (!shown || !at) return readout.replaceChildren();
  const box = boxAt(shown, at, []);
  const [value] = await backend.client.read({ array: shown.array.id, box });
  readout.textContent = `${shown.array.name}[${box.start.join(", ")}] = ${value}`;
}

export function setUpProbe(workspace: Workspace, { plotted }: Shown, brush: Brush): void {
  const { dom, runner } = workspace;
  const read = () => readValue(workspace, plotted.peek(), marker.cell);
  const refresh = coalesced(read, (error) => {
    dom.byId("readout").textContent = messageOf(error);
  });
  const marker: Marker = new Marker(dom.byId("plot-surface"), () => plotted.peek(), refresh, brush);
  plotted.subscribe(() => marker.moveTo(null));
  whenValuesChange(workspace, refresh);
  effect(() => {
    dom.byId("readout").ariaLive = runner.activity.value === "playing" ? "off" : "polite";
  });
}
