import { computed } from "@preact/signals-core";
import { showTable } from "../../../../py/kernelpad/display/table.js";
import { product } from "../format";
import type { Workspace } from "../workspace";
import { coalesced, whenValuesChange } from "./refresh";
import type { Shown } from "./shown";

export function setUpTable(workspace: Workspace, { slice }: Shown): void {
  const { backend, dom, notices } = workspace;
  const tabled = computed(() =>
    slice.value?.kind === "table" && product(slice.value.array.shape) > 0 ? slice.value : null,
  );
  const scroller = dom.byId("table-scroller");
  dom.bindShown("table-scroller", () => tabled.value);

  const refresh = coalesced(
    () => showTable(scroller, tabled.peek(), backend.client.read),
    notices.reportFailure("The array could not be read."),
  );
  scroller.addEventListener("scroll", refresh);
  new ResizeObserver(refresh).observe(scroller);
  tabled.subscribe(refresh);
  whenValuesChange(workspace, refresh);
}
