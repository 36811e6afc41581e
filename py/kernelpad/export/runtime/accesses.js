// The loads and stores of host code. A few single elements cross alone, so that a source or a probe
// in a time loop moves no array.

/** @import { Allocation, Machine, Value, View } from "./types" */

import { isFloat } from "./elements.js";
import { KernelpadError, listed } from "./errors.js";
import { position } from "./layout.js";
import { encoded, readSpan, toHost } from "./memory.js";
import { checkInside, checkWritable } from "./views.js";

/** How many elements have crossed since which launch. @type {WeakMap<Allocation, number[]>} */
const crossings = new WeakMap();

/** @type {(machine: Machine, array: Allocation, most: number) => boolean} */
function mayCross({ launches }, array, most) {
  const [since, count] = crossings.get(array) ?? [];
  const total = since === launches ? count + 1 : 1;
  crossings.set(array, [launches, total]);
  return array.onDevice && total <= most;
}

/** @type {(view: View, indices: bigint[]) => number} */
function locate(view, indices) {
  const { array, sizes, strides } = view;
  if (indices.some((index, axis) => index < 0 || index >= sizes[axis])) {
    throw new KernelpadError(
      `the index ${listed(indices)} is out of bounds for ${array.name}, whose shape is ` +
        `${listed(sizes)} here. Check the loop's bounds.`,
    );
  }
  const at = indices.reduce((sum, index, axis) => sum + Number(index) * strides[axis], view.offset);
  if (at < 0 || at >= array.count) checkInside(view);
  return at;
}

/** @type {(machine: Machine, view: View, ...indices: bigint[]) => Promise<Value>} */
export async function loadElement(machine, view, ...indices) {
  const [{ array }, offset] = [view, locate(view, indices)];
  let value;
  if (!array.onHost && array.count > 4096 && mayCross(machine, array, 4)) {
    const at = position(array.layout, offset);
    const before = at % Math.max(1, 4 / array.width);
    value = (await readSpan(machine, array, at - before, at + 1))[before];
    value = array.element.decode?.(value) ?? value;
  } else {
    if (!array.onHost) await toHost(machine, array);
    value = array.data[offset];
  }
  return isFloat(array.element) ? value : BigInt(value);
}

/** @type {(machine: Machine, value: Value, view: View, ...indices: bigint[]) => Promise<void>} */
export async function storeElement(machine, value, view, ...indices) {
  const [{ array }, offset, { queue }] = [view, locate(view, indices), machine];
  const { name, Host } = array.element;
  const item = Host === BigInt64Array ? value : Number(value);
  checkWritable(view);
  const isStorable = array.width >= 4 && (name !== "index" || BigInt.asIntN(32, item) === item);
  if (array.onDevice && isStorable && mayCross(machine, array, 64)) {
    const at = position(array.layout, offset);
    const staged = queue.stage(encoded(array, at, at + 1, Host.of(item), offset), 4);
    queue.add("copy", queue.arena, staged, array.id, at * array.width, array.width);
    array.isChanged = true;
    if (queue.isFull) await queue.flush();
  } else {
    if (!array.onHost) await toHost(machine, array);
    array.changed(false);
  }
  if (array.onHost) array.data[offset] = item;
}
