// An array as a table of any size: only the cells in sight are read and drawn.

import { computed } from "@preact/signals-core";
import { el } from "../dom";
import { product } from "../format";
import type { Workspace } from "../workspace";
import { coalesced, whenValuesChange } from "./refresh";
import type { Shown } from "./shown";
import { boxAt, type Slice, sizesOf } from "./slice";

const ROW_PIXELS = 24;
/** Browsers cap an element's size. Past this, a pixel of scrolling is more than a pixel of table. */
const MOST_SCROLL_PIXELS = 8_000_000;

/** Wide enough for the longest number of the type. */
const columnPixels = ({ array: { element } }: Slice) =>
  (/[4-6]\d|index/.test(element) ? 192 : 124) * (/complex/.test(element) ? 2 : 1);

/** Wide enough for the last row's number. */
const headerPixels = (rows: number) => Math.max(64, 8 * String(rows - 1).length + 12);

/** The cells of one axis that fit in `room`, and how far the table has to be able to scroll. */
function windowOf(cells: number, pixels: number, room: number, scrolled: number) {
  const size = Math.min(Math.max(Math.floor(room / pixels), 1), cells);
  const travel = Math.min((cells - size) * pixels, MOST_SCROLL_PIXELS);
  const start =
    travel > 0 ? Math.round(Math.min(Math.max(scrolled / travel, 0), 1) * (cells - size)) : 0;
  return {
    start,
    size,
    travel,
    indices: Array.from({ length: size }, (_, offset) => start + offset),
  };
}

async function render({ dom, backend }: Workspace, shown: Slice | null): Promise<void> {
  if (!shown) return dom.byId("table").replaceChildren();
  const [rowCount = 1, columnCount = 1] = sizesOf(shown);
  const { clientHeight, clientWidth, scrollTop, scrollLeft } = dom.byId("table-scroller");
  const rows = windowOf(rowCount, ROW_PIXELS, clientHeight - ROW_PIXELS, scrollTop);
  const columns = windowOf(
    columnCount,
    columnPixels(shown),
    clientWidth - headerPixels(rowCount),
    scrollLeft,
  );
  Object.assign(dom.byId("table-extent").style, {
    height: `calc(100% + ${rows.travel}px)`,
    width: `calc(100% + ${columns.travel}px)`,
  });

  const box = boxAt(shown, [rows.start, columns.start], [rows.size, columns.size]);
  const values = await backend.client.read({ array: shown.array.id, box });
  const isTransposed = shown.axes[0] > shown.axes[1];

  function cell(row: number, column: number): HTMLElement {
    const text = values[isTransposed ? column * rows.size + row : row * columns.size + column];
    return el("td", { className: /nan|inf/i.test(text) ? "special" : "", title: text }, text);
  }
  const header = (index: number) =>
    el("th", { scope: "col" }, shown.axes.length > 1 ? String(index) : "value");

  const table = dom.byId("table");
  table.ariaLabel = `Values of ${shown.array.name}`;
  table.style.width = `${headerPixels(rowCount) + columns.size * columnPixels(shown)}px`;
  table.style.setProperty("--header", `${headerPixels(rowCount)}px`);
  table.replaceChildren(
    el("thead", {}, el("tr", {}, el("td"), ...columns.indices.map(header))),
    el(
      "tbody",
      {},
      ...rows.indices.map((index, row) =>
        el(
          "tr",
          {},
          el("th", { scope: "row" }, String(index)),
          ...columns.indices.map((_, column) => cell(row, column)),
        ),
      ),
    ),
  );
}

export function setUpTable(workspace: Workspace, { slice }: Shown): void {
  const { dom, notices } = workspace;
  const tabled = computed(() =>
    slice.value?.kind === "table" && product(slice.value.array.shape) > 0 ? slice.value : null,
  );
  const scroller = dom.byId("table-scroller");
  scroller.style.setProperty("--row", `${ROW_PIXELS}px`);
  dom.bindShown("table-scroller", () => tabled.value);

  const refresh = coalesced(
    () => render(workspace, tabled.peek()),
    notices.reportFailure("The array could not be read."),
  );
  scroller.addEventListener("scroll", refresh);
  new ResizeObserver(refresh).observe(scroller);
  tabled.subscribe(refresh);
  whenValuesChange(workspace, refresh);
}
