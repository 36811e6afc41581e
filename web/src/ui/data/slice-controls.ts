import { computed } from "@preact/signals-core";
import { sliceControls } from "../../../../py/kernelpad/display/slice-controls.js";
import { focusIn } from "../dom";
import type { Workspace } from "../workspace";
import type { Shown } from "./shown";

export function setUpSliceControls({ dom, program }: Workspace, { slice }: Shown): void {
  const host = dom.byId("slices");
  // Not the index: a slider must not be replaced while it is dragged.
  computed(() => JSON.stringify([slice.value?.array, slice.value?.axes])).subscribe(() => {
    const focused = focusIn(host)?.id;
    const controls = slice.value
      ? sliceControls(
          slice.value,
          () => slice.value,
          (wishes) => program.changeView(wishes),
        )
      : [];
    host.hidden = controls.length === 0;
    host.replaceChildren(...controls);
    if (focused) host.querySelector<HTMLElement>(`#${focused}`)?.focus();
  });
}
