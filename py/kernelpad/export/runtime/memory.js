// Allocations. Their contents move to the side that needs them, and no sooner.

/** @import { Data, Element, Layout, Machine, Plan, Strided, View } from "./types" */

import { widthOf } from "./elements.js";
import { formatBytes, KernelpadError, listed } from "./errors.js";
import {
  denseStrides,
  eachRun,
  flatLayout,
  layoutSize,
  plannedLayout,
  position,
  product,
  roundUp,
} from "./layout.js";

/** Elements moved at a time, which bounds the staging memory. */
const CHUNK = 4 << 20;

/** Until either side holds it, it is all zeros and takes no memory. */
export class Allocation {
  /** The host's copy, without padding. @type {Data} */
  data = null;
  /** Of its device buffer. */
  id = 0;
  /** Which sides hold the newest contents. */
  onHost = false;
  onDevice = false;
  isChanged = false;
  isFreed = false;
  isConstant = false;
  /** False if it is written before it is read. */
  isZeroed = true;
  /** True if it outlives the call. */
  isKept = false;
  /** Called after a kernel may have stored to it. @type {((line?: number) => Promise<void>) | undefined} */
  guard;

  /** @param {Element} element @param {Layout} layout @param {string} name */
  constructor(element, layout, name) {
    this.element = element;
    this.layout = layout;
    this.name = name;
    this.count = layout.rows * layout.row;
    this.width = widthOf(element);
    this.bytes = layoutSize(layout) * this.width;
    /** The size of its device buffer, which other arrays may have before and after it. */
    this.room = this.bytes;
  }

  checkAlive() {
    if (!this.isFreed) return;
    throw new KernelpadError(`${this.name} is used after its dealloc. Free it later.`);
  }

  hostData() {
    this.checkAlive();
    this.data ??= new this.element.Host(this.count);
    return this.data;
  }

  dropHostCopy() {
    if (this.onDevice) [this.data, this.onHost] = [null, false];
  }

  /** @param {boolean} onDevice Which side has stored to it. */
  changed(onDevice) {
    this.onDevice = onDevice;
    this.onHost = !onDevice;
    this.isChanged = true;
  }
}

/** @param {number[]} sizes */
function checkShape(sizes) {
  const shape = () => `the shape ${listed(sizes)}`;
  if (sizes.some((size) => size < 0)) {
    throw new KernelpadError(`an array cannot have ${shape()}. Sizes must not be negative.`);
  }
  if (product(sizes) >= 2 ** 31) {
    throw new KernelpadError(`${shape()} is too large: the limit is 2147483647 elements.`);
  }
}

/** @type {(array: Allocation, sizes: number[]) => View} */
export const wholeView = (array, sizes) => ({
  array,
  offset: 0,
  sizes,
  strides: denseStrides(sizes),
});

/** @type {(plan: Plan, name: string, element: Element, sizes: number[], layout?: Strided) => View} */
export function newArray(plan, name, element, sizes, layout) {
  checkShape(sizes);
  const view = wholeView(new Allocation(element, plannedLayout(plan, sizes), name), sizes);
  if (!layout) return view;
  const [offset, strides] = [layout[0] ?? 0, [...view.strides]];
  let [dense, count] = [1, offset + 1];
  for (let axis = sizes.length; axis--; ) {
    strides[axis] = layout[1][axis] ?? dense;
    dense = Math.abs(strides[axis]) * sizes[axis];
    count += Math.max(0, (sizes[axis] - 1) * strides[axis]);
  }
  if (!offset && `${strides}` === `${view.strides}`) return view;
  checkShape([count]);
  return { array: new Allocation(element, flatLayout(count), name), offset, sizes, strides };
}

/**
 * @type {(machine: Machine, name: string, element: Element, sizes: number[],
 *   more?: { layout?: Strided, room?: number, isZeroed?: boolean }) => View}
 */
export function allocate(machine, name, element, sizes, { layout, room, isZeroed = true } = {}) {
  const view = newArray(machine.plan, name, element, sizes, layout);
  view.array.room = room ?? view.array.bytes;
  view.array.isZeroed = isZeroed;
  return view;
}

/** @type {(machine: Machine, array: Allocation) => void} */
export function release(machine, array) {
  if (machine.temporaries.delete(array)) machine.pool.give(array.id, array.room);
  array.isFreed = true;
  array.onHost = array.onDevice = false;
  array.data = null;
}

/** @type {(machine: Machine, array: Allocation, isOverwritten?: boolean) => Promise<void>} */
export async function toDevice(machine, array, isOverwritten = false) {
  const { queue, largest } = machine;
  array.checkAlive();
  if (!array.id) {
    if (array.bytes > largest) {
      throw new KernelpadError(
        `${array.name} takes ${formatBytes(array.bytes)}, over this device's limit of ` +
          `${formatBytes(largest)} for one buffer. Use a smaller array.`,
      );
    }
    if (array.room > largest) array.room = array.bytes;
    const [id, isNew] = machine.pool.take(array.room);
    if (array.isZeroed && !isNew && !isOverwritten && !array.onHost) queue.add("clear", id);
    if (!array.isKept) machine.temporaries.add(array);
    array.id = id;
  }
  if (array.onHost && !array.onDevice && !isOverwritten) {
    for (const [from, to] of chunks(array)) {
      queue.write(array.id, from * array.width, encoded(array, from, to, array.data, 0));
      if (queue.isFull) await queue.flush();
    }
  }
  array.onDevice = true;
}

/** @type {(machine: Machine, array: Allocation) => Promise<void>} */
export async function toHost(machine, array) {
  const data = array.hostData();
  if (array.onDevice && !array.onHost) await download(machine, array, data);
  array.onHost = true;
}

/** @type {(machine: Machine, array: Allocation, data: Data) => Promise<void>} */
export async function download(machine, array, data) {
  const { decode } = array.element;
  for (const [from, to] of chunks(array)) {
    const stored = await readSpan(machine, array, from, to);
    eachRun(array.layout, from, to, (element, at, count) => {
      if (!decode) data.set(stored.subarray(at, at + count), element);
      else for (let i = 0; i < count; i++) data[element + i] = decode(stored[at + i]);
    });
  }
}

/** As it lies on the device. @type {(machine: Machine, array: Allocation, from: number, to: number) => Promise<Data>} */
export async function readSpan(machine, array, from, to) {
  const stored = new array.element.Stored(to - from);
  await machine.queue.flush();
  const read = machine.queue.read(array.id, from * array.width, stored);
  for (const outcome of await Promise.allSettled([read, machine.checkFaults()])) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
  return stored;
}

/**
 * What the device is to hold between two positions. `data` starts with element `first`.
 * @type {(array: Allocation, from: number, to: number, data: Data, first: number) => Data}
 */
export function encoded({ element, layout, name }, from, to, data, first) {
  const [stored, { encode }] = [new element.Stored(to - from), element];
  eachRun(layout, from, to, (start, at, count) => {
    const run = data.subarray(start - first, start - first + count);
    if (!encode) stored.set(run, at);
    else for (let i = 0; i < count; i++) stored[at + i] = encode(run[i], name);
  });
  return stored;
}

/** Ranges of positions, in whole words, for WebGPU moves nothing smaller. @param {Allocation} array */
function* chunks({ layout, count, width }) {
  const unit = Math.max(1, 4 / width);
  const end = count && roundUp(position(layout, count - 1) + 1, unit);
  for (let from = layout.lead - (layout.lead % unit); from < end; from += CHUNK) {
    yield [from, Math.min(end, from + CHUNK)];
  }
}
