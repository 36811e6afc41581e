// What a shader binds that is not simply one argument's array.

/** @import { Binding, Launch, Machine } from "./types" */

import { I32 } from "./elements.js";
import { flatLayout, layoutSize } from "./layout.js";
import { once } from "./machine.js";
import { Allocation, release, toDevice } from "./memory.js";
import { blocksAtOnce, spilledBytes } from "./splits.js";

/** Where 64-bit atomic updates wait. */
const POOL_WORDS = 4 << 20;

/** @type {(launch: Launch, binding: Binding) => Allocation[]} */
const arraysOf = ({ args }, binding) => [...new Set(binding.arguments.map((at) => args[at].array))];

/** Arguments in different buffers are copied into one for the launch. @type {Required<Binding>["provide"]} */
export async function bindTogether(machine, it, binding) {
  const [arrays, { queue }] = [arraysOf(it, binding), machine];
  if (arrays.length === 1) return arrays[0];
  const name = `the arrays that share a binding, ${arrays.map((each) => each.name).join(" and ")},`;
  const count = arrays.reduce((sum, { layout }) => sum + layoutSize(layout), 0);
  const home = new Allocation(arrays[0].element, flatLayout(count), name);
  await toDevice(machine, home, true);
  it.packed ??= new Map();
  let start = 0;
  for (const array of arrays) {
    const at = start * home.width;
    await toDevice(machine, array);
    queue.add("copy", array.id, 0, home.id, at, array.bytes);
    if (binding.stored?.some((place) => it.args[place].array === array)) {
      it.after.push(() => queue.add("copy", home.id, at, array.id, 0, array.bytes));
    }
    it.packed.set(array, start);
    start += layoutSize(array.layout);
  }
  it.after.push(() => release(machine, home));
  return home;
}

/** Sizes are powers of two, so that few are made. @type {(machine: Machine, words: number, name: string) => Allocation} */
export function scratchOf(machine, words, name) {
  const roomy = Math.min(2 ** Math.ceil(Math.log2(words)), Math.floor(machine.largest / 4) - 16);
  const count = Math.max(words, roomy);
  const make = () => new Allocation(I32, flatLayout(count), name);
  return once(machine.passing, `${count} ${name}`, make);
}

/** @type {Required<Binding>["provide"]} */
export async function bindSpill(machine, it) {
  const words = (blocksAtOnce(it) * spilledBytes(it)) / 4;
  return scratchOf(machine, words, "the memory of one block's threads");
}

/** @type {Required<Binding>["provide"]} */
export async function bindHandover(machine, it) {
  const { bindings, scratch } = it.shader;
  const handed = bindings.flatMap((each) => (each.isHandedOver ? arraysOf(it, each) : []));
  const heads = handed.reduce((sum, { layout }) => sum + layoutSize(layout) + 8, 0);
  const words = POOL_WORDS + heads + blocksAtOnce(it) * (scratch?.heads ?? 0);
  return scratchOf(machine, words, "the memory for 64-bit atomics");
}
