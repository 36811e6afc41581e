// Checks the arrays that a caller gives, and makes views of them.

/** @import { Element, Given, Machine, Parameter, Plan, Value, View } from "./types" */

import { COPY_DST, COPY_SRC, STORAGE } from "../device/flags.js";
import { copyView, gather } from "./copies.js";
import { widthOf } from "./elements.js";
import { listed } from "./errors.js";
import { flatLayout, product, roundUp } from "./layout.js";
import { once } from "./machine.js";
import { Allocation, newArray, toDevice, wholeView } from "./memory.js";
import { checkData, heldData, heldScalar, isComplex, shown, statedData } from "./stated.js";
import { fits, isWhole } from "./views.js";

/** @type {(parameter: Parameter, shape: Value) => number[]} */
export function sizesFor(parameter, shape = parameter.shape) {
  const { name, type, shape: wanted } = parameter;
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0)) {
    throw new TypeError(`%${name} is a ${type}, so it needs { shape, data } with a list of sizes.`);
  }
  if (wanted && !fits(shape, wanted)) {
    throw new RangeError(`%${name} needs the shape ${listed(wanted)}, not ${listed(shape)}.`);
  }
  return isComplex(parameter) ? [...shape, 2] : [...shape];
}

/** Of anything but a `DeviceArray`. @type {(parameter: Parameter, value: Value, element: Element) => Given} */
export function checkArray(parameter, value, element) {
  const { name, type, shape } = parameter;
  if (shape?.length === 0 && (Object(value) !== value || Array.isArray(value))) {
    const parts = heldScalar(parameter, value, element);
    const data = element.Host.from(parts, element.Host === BigInt64Array ? BigInt : Number);
    return checkArray(parameter, statedData(parameter, data), element);
  }
  const isBare = ArrayBuffer.isView(value) || value.mapAsync;
  const source = isBare ? value : (value.data ?? value.buffer);
  if (!source) {
    throw new TypeError(`%${name} is a ${type}, so it needs an array, not ${shown(value)}.`);
  }
  const sizes = sizesFor(parameter, value.shape);
  if (source.mapAsync) checkBuffer(`%${name}`, source, product(sizes) * widthOf(element));
  else checkLength(parameter, source, element, product(sizes));
  return { parameter, element, sizes, source };
}

/** @type {(parameter: Parameter, data: Value, element: Element, count: number) => void} */
function checkLength(parameter, data, element, count) {
  checkData(parameter, data, element);
  if (data.length === count) return;
  throw new RangeError(`%${parameter.name} needs ${count} elements of data, not ${data.length}.`);
}

/** @type {(name: string, buffer: GPUBuffer, bytes: number) => void} */
export function checkBuffer(name, buffer, bytes) {
  if (~buffer?.usage & (STORAGE | COPY_SRC | COPY_DST)) {
    throw new TypeError(
      `${name} needs a GPUBuffer with the usages STORAGE, COPY_SRC and COPY_DST.`,
    );
  }
  if (buffer.size >= roundUp(bytes, 4)) return;
  throw new RangeError(
    `${name} needs ${roundUp(bytes, 4)} bytes, and its buffer has ${buffer.size}.`,
  );
}

/** A caller's buffer, for the length of a call. @type {(machine: Machine, name: string, element: Element, sizes: number[], buffer: GPUBuffer) => View} */
export function borrow({ queue, lasting, passing }, name, element, sizes, buffer) {
  const array = new Allocation(element, flatLayout(product(sizes)), name);
  // It keeps its id, so that its bind groups serve the next call too.
  const ids = once(lasting, borrow, () => new WeakMap());
  array.id = once(ids, buffer, () => queue.newId());
  array.bytes = roundUp(array.count * array.width, 4);
  array.onDevice = true;
  queue.executor.resources.set(array.id, buffer);
  once(passing, "borrowed", () => new Set()).add(array.id);
  return wholeView(array, sizes);
}

/** Sets its `view` and its `finish`. @type {(machine: Machine, plan: Plan, given: Given) => Promise<void>} */
export async function bindArray(machine, plan, given) {
  const { parameter, element, sizes, source } = given;
  const name = `%${parameter.name}`;
  // Where the shape was left open, kernels take any layout.
  const isOpen = parameter.shape?.includes(null) ?? true;
  let view = newArray(
    isOpen && source.mapAsync ? {} : plan,
    name,
    element,
    sizes,
    parameter.layout,
  );
  const { layout, count, width } = view.array;
  /** @type {View} */
  let own;
  if (source instanceof Allocation) {
    own = wholeView(Object.assign(source, { name, isChanged: false }), sizes);
    if (isWhole(view)) view = own;
  } else if (source.mapAsync) {
    own = borrow(machine, name, element, sizes, source);
    // Kernels may take it as whole vectors, and one that stores may use the padding as it likes.
    const bytes = roundUp(layout.rows * layout.pitch * width, Math.max(16, 4 * width));
    const isRoomy = parameter.isWritten ? bytes === count * width : bytes <= source.size;
    const isPlain = !layout.lead && (layout.pitch === layout.row || layout.rows === 1);
    if (isWhole(view) && count && isRoomy && isPlain && bytes <= machine.largest) {
      view = own;
      Object.assign(own.array, { layout, bytes });
    }
  } else {
    own = isWhole(view) ? view : newArray({}, name, element, sizes);
    Object.assign(own.array, { data: heldData(parameter, source, element), onHost: true });
  }
  if (view !== own) await copyView(machine, own, view);
  view.array.isChanged = false;
  given.view = view;
  given.finish = async () => {
    if (!view.array.isChanged || view.array.isFreed) return;
    if (view !== own) await copyView(machine, view, own);
    if (!ArrayBuffer.isView(source)) return toDevice(machine, own.array);
    const data = await gather(machine, own);
    if (data.buffer !== source.buffer) given.source.set(statedData(parameter, data));
  };
}

/** Arrays that share memory, one of which the program may write, in groups. @param {Given[]} arrays */
export function overlaps(arrays) {
  /** @type {Map<unknown, Given[]>} */
  const byMemory = new Map();
  for (const given of arrays) {
    const { source } = given;
    if (product(given.sizes)) once(byMemory, source.buffer ?? source, Array).push(given);
  }
  /** @type {Given[][]} */
  const groups = [];
  for (const sharers of byMemory.values()) {
    let end = 0;
    for (const given of sharers.sort((a, b) => a.source.byteOffset - b.source.byteOffset || 0)) {
      const { byteOffset = 0, byteLength = 1 } = given.source;
      if (byteOffset >= end) groups.push([]);
      groups[groups.length - 1].push(given);
      end = Math.max(end, byteOffset + byteLength);
    }
  }
  return groups.filter((group) => group[1] && group.some(({ parameter }) => parameter.isWritten));
}

/** @param {Given[]} group @param {string} why */
export function refuseOverlap(group, why) {
  const names = group.map(({ parameter }) => `%${parameter.name}`).join(" and ");
  throw new TypeError(`${names} overlap in memory, ${why}. Pass a copy of one.`);
}
