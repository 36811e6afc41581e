// How arrays lie in device memory. Shaders have `executable/layout.py`'s answers built in.

/** @import { Layout, Plan } from "./types" */

/** @type {(sizes: number[]) => number} */
export const product = (sizes) => sizes.reduce((total, size) => total * size, 1);

/** @type {(count: number, unit: number) => number} */
export const roundUp = (count, unit) => Math.ceil(count / unit) * unit;

/** @param {number[]} sizes */
export function denseStrides(sizes) {
  const strides = sizes.slice().fill(1);
  for (let axis = sizes.length - 1; axis > 0; axis--)
    strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

/** @type {(count: number) => Layout} */
export const flatLayout = (count) => ({ rows: 1, row: count, pitch: count, lead: 0 });

/** Rows are padded and shifted, so that vectors are aligned. @type {(plan: Plan, sizes: number[]) => Layout} */
export function plannedLayout(plan, sizes) {
  const [rows, row] = [product(sizes.slice(0, -1)), sizes.at(-1) ?? 1];
  const column = plan[row] ?? plan.any;
  if (column === undefined || row === 1) return { rows, row, pitch: row, lead: 0 };
  const [line, lanes] = [roundUp(row, 32), roundUp(row, 4)];
  let pitch = lanes - row <= 0.08 * row || (lanes - row) * rows <= 1024 ? lanes : row;
  if (row > 32 && line - row <= 0.08 * row) pitch = line;
  return { rows, row, pitch, lead: -column & 31 };
}

/** The elements to allocate, with those into which a last vector may reach. @param {Layout} layout */
export const layoutSize = ({ rows, pitch, lead }) => roundUp(lead + rows * pitch + 8, 4);

/** What a stride comes to on the device. @type {(layout: Layout, stride: number) => number} */
export const distance = ({ row, pitch }, stride) =>
  pitch === row ? stride : stride + Math.trunc(stride / row) * (pitch - row);

/** @type {(layout: Layout, offset: number) => number} */
export const position = (layout, offset) => layout.lead + distance(layout, offset);

/**
 * Calls `use` for each run of elements that lies between two positions on the device.
 * @type {(layout: Layout, from: number, to: number,
 *   use: (element: number, at: number, count: number) => void) => void}
 */
export function eachRun(layout, from, to, use) {
  const isDense = layout.pitch === layout.row;
  const { rows, row, pitch } = isDense ? flatLayout(layout.rows * layout.row) : layout;
  for (let r = Math.max(0, Math.floor((from - layout.lead) / pitch)); r < rows; r++) {
    const start = layout.lead + r * pitch;
    if (start >= to) break;
    const [first, end] = [Math.max(from, start), Math.min(to, start + row)];
    if (first < end) use(r * row + first - start, first - from, end - first);
  }
}
