// Turns a launch into dispatches. One that was seen before costs a look-up.

/** @import { Launch, Machine, Shader, Speed, Value } from "./types" */

import { checkIndex, KernelpadError } from "./errors.js";
import { product } from "./layout.js";
import { once } from "./machine.js";
import { toDevice } from "./memory.js";
import { memberValue, uniformStruct } from "./uniforms.js";

const ORIGIN = [0, 0, 0];

/** @type {(machine: Machine, shader: Shader, grid: number[], block: number[], ...args: Value[]) => Promise<void>} */
export async function launch(machine, shader, grid, block, ...args) {
  const least = Math.min(grid[0], grid[1], grid[2], block[0], block[1], block[2]);
  if (least < 0) {
    throw new KernelpadError(
      `a grid of (${grid.join(", ")}) and a block of (${block.join(", ")}) cannot run. ` +
        "Sizes must not be negative.",
    );
  }
  if (!least) return;
  for (let axis = 0; axis < 3; axis++) {
    checkIndex(grid[axis] * block[axis], "the launch's count of threads along one axis");
  }
  checkIndex(product(block), "the count of threads in a block");
  /** @type {Launch} */
  const it = { shader, grid, block, args, bound: [], after: [] };
  for (const binding of shader.bindings) {
    const { provide } = binding;
    const array = provide ? await provide(machine, it, binding) : args[binding.arguments[0]].array;
    if (!array.onDevice) await toDevice(machine, array);
    it.bound.push(array);
  }
  for (const { stored, storedOn } of shader.bindings) {
    if (!stored) continue;
    for (const at of stored) {
      const { array } = args[at];
      if (array.guard) it.after.push(() => array.guard(storedOn));
      else array.changed(true);
    }
  }
  machine.launches++;
  if (shader.split) await shader.split(machine, it);
  else dispatch(machine, it, ORIGIN, grid, ...costOf(machine, it));
  for (const step of it.after) await step();
  if (machine.queue.isFull) await machine.queue.flush();
}

/** With the first shader that suits the block, and the arrays that happen to be one. @type {(machine: Machine, shaders: Shader[], grid: number[], block: number[], ...args: Value[]) => Promise<void>} */
export async function launchOneOf(machine, shaders, grid, block, ...args) {
  const [{ limits }, threads] = [machine, product(block)];
  // Metal may silently skip a larger workgroup than 256, whatever its limit.
  const isAllowed =
    threads <= (machine.isLarge ? limits.maxComputeInvocationsPerWorkgroup : 256) &&
    block.every((size, at) => size <= Reflect.get(limits, `maxComputeWorkgroupSize${"XYZ"[at]}`));
  const fitting = shaders.filter(({ overrides, mostThreads = Infinity }) =>
    overrides ? isAllowed : threads <= mostThreads,
  );
  const shader = fitting.find((each) => keepsApart(each, args)) ?? fitting.at(-1);
  if (shader || Math.min(...grid, ...block) <= 0) {
    return launch(machine, shader ?? shaders[0], grid, block, ...args);
  }
  throw new KernelpadError(
    `a block of ${threads} threads that wait for each other is over this device's limit of ` +
      `${shaders.at(-1)?.mostThreads}. Use a smaller block.`,
  );
}

/** WebGPU lets two bindings hold one buffer only if neither writes it. @type {(shader: Shader, args: Value[]) => boolean} */
function keepsApart({ bindings }, args) {
  const holders = new Map();
  return bindings.every((binding) =>
    binding.arguments.every((at) => {
      const other = once(holders, args[at].array, () => binding);
      return other === binding || !(other.stored || binding.stored);
    }),
  );
}

/** @type {(machine: Machine, launch: Launch) => [speed: Speed, ops: number]} */
export function costOf({ queue }, it) {
  const { shader, grid, block } = it;
  const [ops, isGuessed] = typeof shader.ops === "number" ? [shader.ops, false] : shader.ops(it);
  return [queue.speeds.of(shader.id, isGuessed), ops * product(grid) * product(block)];
}

/** @type {(machine: Machine, launch: Launch) => number} */
export function pipelineOf({ pipelines, queue }, { shader, block }) {
  const { id, code, entryPoint, bindings, members, overrides } = shader;
  return once(pipelines, overrides ? `${id} ${block}` : id, () => {
    const constants = Object.fromEntries(overrides?.map(([axis, to]) => [to, block[axis]]) ?? []);
    /** @type {GPUBufferBindingType[]} */
    const types = bindings.map(({ stored }) => (stored ? "storage" : "read-only-storage"));
    if (members.length) types.push("uniform");
    return queue.create("pipeline", code, entryPoint, constants, types);
  });
}

/** Of the blocks from `base` on. @type {(machine: Machine, launch: Launch, base: number[], counts: number[], speed: Speed, ops: number) => void} */
export function dispatch(machine, it, base, counts, speed, ops) {
  const { queue } = machine;
  const { members } = it.shader;
  const pipeline = pipelineOf(machine, it);
  const key = [pipeline];
  for (const array of it.bound) key.push(array.id, array.bytes);
  const bound = key.push(counts[0], counts[1], counts[2]) - 3;
  for (const member of members) key.push(memberValue(member, it, base));
  let id = queue.prepared.get(key);
  if (!id) {
    const entries = it.bound.map((array) => [array.id, array.bytes]);
    const struct = uniformStruct(members, key.slice(bound + 3));
    if (members.length) entries.push([queue.arena, struct.byteLength]);
    const groupKey = key.slice(0, bound);
    const group =
      queue.prepared.get(groupKey) ?? queue.prepare(groupKey, "group", pipeline, entries);
    const offsets = members.length ? [queue.stage(struct, 256)] : [];
    id = queue.prepare(key, "launch", pipeline, group, offsets, ...counts);
  }
  queue.dispatch(id, speed, ops);
}
