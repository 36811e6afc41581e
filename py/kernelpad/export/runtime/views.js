// The views that memrefs are, and the ops that make one of another.

/** @import { Allocation, Extents, Machine, View } from "./types" */

import { KernelpadError, listed } from "./errors.js";
import { denseStrides, product } from "./layout.js";
import { once } from "./machine.js";
import { release } from "./memory.js";

/** @param {View} view */
export function isDense({ sizes, strides }) {
  return denseStrides(sizes).every((dense, axis) => sizes[axis] === 1 || strides[axis] === dense);
}

/** @param {View} view */
export const isWhole = (view) => product(view.sizes) === view.array.count && isDense(view);

/** @type {(sizes: number[], shape: Extents) => boolean} */
export const fits = (sizes, shape) =>
  sizes.length === shape.length && sizes.every((size, axis) => size === (shape[axis] ?? size));

/** @param {string} name */
export const writesConstant = (name) =>
  `this writes to ${name}, which is a constant. Remove \`constant\`, or write to a copy.`;

/** @param {View} view */
export function checkWritable({ array, sizes }) {
  if (array.isConstant && product(sizes)) throw new KernelpadError(writesConstant(array.name));
}

/** @param {View} view */
export function checkInside({ array, offset, sizes, strides }) {
  array.checkAlive();
  const reaches = sizes.map((size, axis) => (size - 1) * strides[axis]);
  const first = reaches.reduce((at, reach) => at + Math.min(0, reach), offset);
  const last = reaches.reduce((at, reach) => at + Math.max(0, reach), offset);
  if (!product(sizes) || (first >= 0 && last < array.count)) return;
  throw new KernelpadError(
    `this view reaches elements ${first} to ${last} of ${array.name}, which has ${array.count}. ` +
      "Check its offsets, sizes and strides.",
  );
}

/** @type {(machine: Machine, view: View) => void} */
export function deallocate(machine, view) {
  checkWritable(view);
  view.array.checkAlive();
  release(machine, view.array);
}

/**
 * Kernels build in what a type says, so it must be true.
 * @type {(machine: Machine, view: View, type: string, shape: Extents, start: number | null,
 *   steps: Extents) => View}
 */
export function typed(machine, view, type, shape, start, steps) {
  const { array, offset, sizes, strides } = view;
  const isPlaced =
    (offset === (start ?? offset) || machine.passing.get(array) === "shifted") &&
    strides.every((stride, axis) => sizes[axis] === 1 || stride === (steps[axis] ?? stride));
  if (fits(sizes, shape) && Math.min(...sizes) >= 0 && (isPlaced || !product(sizes))) return view;
  throw new KernelpadError(
    `an array of shape ${listed(sizes)}, strides ${listed(strides)} and offset ${offset} is not ` +
      `a ${type}. Change the type, or copy the array.`,
  );
}

/** @type {(view: View, axes: number[]) => View} */
export const along = (view, axes) => ({
  ...view,
  sizes: axes.map((axis) => view.sizes[axis]),
  strides: axes.map((axis) => view.strides[axis]),
});

/** @type {(source: View, starts: number[], sizes: number[], steps: number[], axes: number[]) => View} */
export function subview(source, starts, sizes, steps, axes) {
  let { array, offset } = source;
  for (const [axis, start] of starts.entries()) {
    const ends = [start, start + (sizes[axis] - 1) * steps[axis]];
    if (Math.min(...sizes) > 0 && ends.some((end) => end < 0 || end >= source.sizes[axis])) {
      throw new KernelpadError(
        `the indices ${ends.join(" to ")} along axis ${axis} are out of bounds for ` +
          `${array.name}, whose shape is ${listed(source.sizes)} here. Check the slice's ` +
          "offsets, sizes and strides.",
      );
    }
    offset += start * source.strides[axis];
  }
  const strides = steps.map((step, axis) => step * source.strides[axis]);
  return along({ array, offset, sizes, strides }, axes);
}

/** @type {(source: View, starts: number[], sizes: number[], strides: number[]) => View} */
export function reinterpret({ array }, [offset], sizes, strides) {
  return { array, offset, sizes, strides };
}

/** @type {(source: View, groups: number[][]) => View} */
export function collapse(source, groups) {
  const parts = groups.map((group) => {
    const axes = group.filter((axis) => source.sizes[axis] !== 1);
    const { sizes, strides } = along(source, axes.length ? axes : group.slice(-1));
    const [size, last] = [product(sizes), strides[strides.length - 1]];
    if (size && denseStrides(sizes).some((dense, axis) => strides[axis] !== dense * last)) {
      throw new KernelpadError(
        "these axes are not contiguous, so they cannot collapse. Copy the array first.",
      );
    }
    return [size, last];
  });
  return { ...source, sizes: parts.map(([size]) => size), strides: parts.map(([, last]) => last) };
}

/** @type {(source: View, groups: number[][], sizes: number[]) => View} */
export function expand(source, groups, sizes) {
  const strides = groups.flatMap((group, axis) => {
    const [size, parts] = [source.sizes[axis], group.map((each) => sizes[each])];
    if (product(parts) !== size) {
      throw new KernelpadError(
        `an axis of ${size} cannot expand to ${listed(parts)}. Their product must be ${size}.`,
      );
    }
    return denseStrides(parts).map((dense) => dense * source.strides[axis]);
  });
  return { ...source, sizes, strides: groups.length ? strides : sizes.map(() => 1) };
}

/** @type {(machine: Machine, view: View, axis: number) => bigint} */
export function sizeAlong(_, { sizes }, axis) {
  if (axis in sizes) return BigInt(sizes[axis]);
  throw new KernelpadError(
    `an array of rank ${sizes.length} has no axis ${axis}. Axes count from 0.`,
  );
}

/** @param {View} view */
export function stridedMetadata({ array, offset, sizes, strides }) {
  const base = { array, offset: 0, sizes: [], strides: [] };
  return [base, ...[offset, ...sizes, ...strides].map(BigInt)];
}

/** A stand-in, which tells whether two arrays share an allocation. @type {(machine: Machine, view: View) => bigint} */
export function addressOf(machine, { array }) {
  /** @type {{ count: bigint, known: WeakMap<Allocation, bigint> }} */
  const addresses = once(machine.passing, addressOf, () => ({ count: 0n, known: new WeakMap() }));
  const address = addresses.known.get(array) ?? ++addresses.count << 34n;
  addresses.known.set(array, address);
  return address;
}
