// Arguments that share memory become views of one allocation.

/** @import { Given, Machine } from "./types" */

import { bindArray, refuseOverlap } from "./arguments.js";
import { denseStrides, product } from "./layout.js";
import { Allocation, newArray } from "./memory.js";
import { isWhole } from "./views.js";

/**
 * `seesOffsets` says that the program counts from the start of some allocation.
 * @type {(seesOffsets: boolean) => (machine: Machine, group: Given[]) => Promise<void>}
 */
export const bindOverlapping = (seesOffsets) => async (machine, group) => {
  const [first] = group;
  const { element, source } = first;
  const { byteOffset, BYTES_PER_ELEMENT: width } = source;
  const starts = group.map((each) => (each.source.byteOffset - byteOffset) / width || 0);
  for (const { parameter, sizes } of group) {
    if (parameter.isTensor || parameter.element !== first.parameter.element) {
      refuseOverlap(group, "but have different types");
    }
    if (!isWhole(newArray({}, "", element, sizes, parameter.layout))) {
      refuseOverlap(group, "but their types lay them out differently");
    }
  }
  const isShifted = starts.some(Boolean);
  if (isShifted && seesOffsets) refuseOverlap(group, "but must each start an allocation");
  const count = Math.max(...group.map(({ sizes }, at) => starts[at] + product(sizes)));
  /** @type {Given} */
  const whole = {
    parameter: { ...first.parameter, layout: undefined, isWritten: true },
    element,
    sizes: source instanceof Allocation ? first.sizes : [count],
    source: width ? new source.constructor(source.buffer, byteOffset, count) : source,
  };
  await bindArray(machine, {}, whole);
  const { array } = /** @type {Required<Given>} */ (whole).view;
  if (isShifted) machine.passing.set(array, "shifted");
  for (const [at, given] of group.entries()) {
    const { sizes } = given;
    given.view = { array, offset: starts[at], sizes, strides: denseStrides(sizes) };
  }
  first.finish = whole.finish;
};
