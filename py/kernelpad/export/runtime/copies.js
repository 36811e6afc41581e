// Moves the elements of whole views.

/** @import { Data, Machine, View } from "./types" */

import { KernelpadError, listed } from "./errors.js";
import { launch } from "./launch.js";
import { position, product } from "./layout.js";
import { allocate, release, toDevice, toHost } from "./memory.js";
import { along, checkInside, checkWritable, isDense, isWhole } from "./views.js";

/** The axes that a copying shader takes, and its threads. */
const COPIED_AXES = 4;
const COPY_THREADS = 256;
const COPY_BLOCKS = 1 << 15;

/** In row-major order. @type {(view: View, use: (offset: number, count: number) => void) => void} */
function eachOffset({ offset, sizes, strides }, use) {
  let count = 0;
  /** @type {(axis: number, at: number) => void} */
  const visit = (axis, at) => {
    if (axis === sizes.length) use(at, count++);
    else for (let i = 0; i < sizes[axis]; i++) visit(axis + 1, at + i * strides[axis]);
  };
  visit(0, offset);
}

/** Its elements in row-major order, which may be the host's own. @type {(machine: Machine, view: View) => Promise<Data>} */
export async function gather(machine, view) {
  checkInside(view);
  await toHost(machine, view.array);
  const [{ data, element }, count] = [view.array, product(view.sizes)];
  if (isDense(view)) return data.subarray(view.offset, view.offset + count);
  const values = new element.Host(count);
  eachOffset(view, (offset, at) => (values[at] = data[offset]));
  return values;
}

/** @type {(machine: Machine, view: View, values: Data) => Promise<void>} */
export async function scatter(machine, view, values) {
  checkInside(view);
  checkWritable(view);
  if (!values.length) return;
  if (!isWhole(view)) await toHost(machine, view.array);
  const data = view.array.hostData();
  if (isDense(view)) data.set(values, view.offset);
  else eachOffset(view, (offset, at) => (data[offset] = values[at]));
  view.array.changed(false);
}

/** On the side where that moves the least. @type {(machine: Machine, source: View, target: View) => Promise<void>} */
export async function copyView(machine, source, target) {
  const [{ array: from, sizes }, { array: to }] = [source, target];
  if (`${sizes}` !== `${target.sizes}`) {
    throw new KernelpadError(
      `an array of shape ${listed(sizes)} cannot be copied to one of shape ` +
        `${listed(target.sizes)}. Take a subview of the larger.`,
    );
  }
  checkInside(source);
  checkInside(target);
  checkWritable(target);
  if (!product(sizes)) return;
  if (from === to) {
    // The target gets the source as it was, even where they overlap.
    const spare = allocate(machine, from.name, from.element, sizes);
    await copyView(machine, source, spare);
    await copyView(machine, spare, target);
    return release(machine, spare.array);
  }
  const isNear = from.onDevice && (!from.onHost || to.onDevice || !to.onHost);
  const isFar = to.onDevice && !to.onHost && !isWhole(target);
  if (!(isNear || isFar) || Math.max(from.bytes, to.bytes) > machine.largest) {
    return scatter(machine, target, await gather(machine, source));
  }
  await toDevice(machine, from);
  await toDevice(machine, to, isWhole(target));
  await copyOnDevice(machine, source, target);
  to.changed(true);
}

/** @type {(machine: Machine, source: View, target: View) => Promise<void>} */
async function copyOnDevice(machine, source, target) {
  const [views, { queue }, { width, layout }] = [[source, target], machine, source.array];
  const [old, young] = views.map(({ array, offset }) => position(array.layout, offset) * width);
  const count = product(source.sizes);
  const isRun = views.every((v) => isDense(v) && v.array.layout.pitch === v.array.layout.row);
  const { row, pitch } = target.array.layout;
  const isAlike = views.every(isWhole) && layout.row === row && layout.pitch === pitch;
  const bytes = (isAlike ? position(layout, count - 1) + 1 - layout.lead : count) * width;
  if ((isRun || isAlike) && (old | young | bytes) % 4 === 0) {
    queue.add("copy", source.array.id, old, target.array.id, young, bytes);
    if (queue.isFull) await queue.flush();
  } else if (source.sizes.length > COPIED_AXES) {
    const axis = source.sizes.indexOf(Math.min(...source.sizes));
    const rest = [...source.sizes.keys()].filter((each) => each !== axis);
    for (let i = 0; i < source.sizes[axis]; i++) {
      const [a, b] = views.map((v) =>
        along({ ...v, offset: v.offset + i * v.strides[axis] }, rest),
      );
      await copyOnDevice(machine, a, b);
    }
  } else {
    const ones = Array(COPIED_AXES - source.sizes.length).fill(1);
    const padded = views.map((v) => ({
      ...v,
      sizes: [...ones, ...v.sizes],
      strides: [...ones, ...v.strides],
    }));
    const blocks = Math.ceil(count / COPY_THREADS);
    const grid = [Math.min(blocks, COPY_BLOCKS), Math.ceil(blocks / COPY_BLOCKS), 1];
    await launch(machine, machine.copiers[width], grid, [COPY_THREADS, 1, 1], ...padded);
  }
}
