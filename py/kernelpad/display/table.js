// An array as a table of any size: only the cells in sight are read and drawn.

import { el } from "./elements.js";
import { boxAt, sizesOf } from "./slice.js";

/** @import { Box, Slice } from "./types" */

const ROW_PIXELS = 24;
/** Browsers cap an element's size. Past this, a pixel of scrolling is more than a pixel of table. */
const MOST_SCROLL_PIXELS = 8_000_000;

/**
 * Wide enough for the longest number of the type.
 * @param {Slice} slice
 */
const columnPixels = ({ array: { element } }) =>
  (/[4-6]\d|index/.test(element) ? 192 : 124) * (/complex/.test(element) ? 2 : 1);

/**
 * Wide enough for the last row's number.
 * @param {number} rows
 */
const headerPixels = (rows) => Math.max(64, 8 * String(rows - 1).length + 12);

/**
 * The cells of one axis that fit in `room`, and how far the table has to be able to scroll.
 * @param {number} cells
 * @param {number} pixels
 * @param {number} room
 * @param {number} scrolled
 */
function windowOf(cells, pixels, room, scrolled) {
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

/**
 * @param {HTMLElement} scroller To be shown again when it scrolls or changes size.
 * @param {Slice | null} shown
 * @param {(request: { array: string, box: Box }) => Promise<string[]>} read Gives row-major text.
 */
export async function showTable(scroller, shown, read) {
  if (!shown) return scroller.replaceChildren();
  const [rowCount = 1, columnCount = 1] = sizesOf(shown);
  const { clientHeight, clientWidth, scrollTop, scrollLeft } = scroller;
  const rows = windowOf(rowCount, ROW_PIXELS, clientHeight - ROW_PIXELS, scrollTop);
  const columns = windowOf(
    columnCount,
    columnPixels(shown),
    clientWidth - headerPixels(rowCount),
    scrollLeft,
  );
  const box = boxAt(shown, [rows.start, columns.start], [rows.size, columns.size]);
  const values = await read({ array: shown.array.id, box });
  const isTransposed = shown.axes[0] > shown.axes[1];

  /**
   * @param {number} row
   * @param {number} column
   */
  function cell(row, column) {
    const text = values[isTransposed ? column * rows.size + row : row * columns.size + column];
    return el("td", { className: /nan|inf/i.test(text) ? "special" : "", title: text }, text);
  }
  /** @param {number} index */
  const header = (index) =>
    el("th", { scope: "col" }, shown.axes.length > 1 ? String(index) : "value");

  const extent = scroller.querySelector("div") ?? scroller.appendChild(el("div"));
  extent.style.height = `calc(100% + ${rows.travel}px)`;
  extent.style.width = `calc(100% + ${columns.travel}px)`;
  const table = extent.querySelector("table") ?? extent.appendChild(el("table", { id: "table" }));
  table.ariaLabel = `Values of ${shown.array.name}`;
  table.style.setProperty("--row", `${ROW_PIXELS}px`);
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
