// Gets a device, and finds out which variants of a program it can run.

/** @import { Description, Variant } from "./types" */

import { Executor } from "../device/executor.js";
import { limitsOf } from "../device/limits.js";
import { KernelpadError } from "./errors.js";
import { Queue } from "./queue.js";

/** With the adapter's best limits, and with subgroups if it has them. @param {GPU} [gpu] */
export async function requestDevice(gpu = globalThis.navigator?.gpu) {
  const adapter = await gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new KernelpadError(
      `There is no WebGPU${gpu ? " adapter" : ""} here. Use a current browser, on HTTPS or ` +
        'localhost. Under Node, call load({ gpu: create([]) }) with the package "webgpu".',
    );
  }
  const device = await adapter.requestDevice({
    requiredLimits: limitsOf(adapter),
    requiredFeatures: adapter.features.has("subgroups") ? ["subgroups"] : [],
  });
  return Object.assign(device, { gpu }); // Under Node, Dawn crashes once `gpu` is collected.
}

/** @type {(device: GPUDevice) => Description} */
export function describe(device) {
  const info = device.adapterInfo ?? {};
  const name =
    `${info.vendor} ${info.architecture} ${info.device} ${info.description}`.toLowerCase();
  const isSoftware = info.isFallbackAdapter || /swiftshader|llvmpipe|basic render/.test(name);
  const executor = new Executor(device, isSoftware, "Load the program again, on a new one.");
  return { device, name, isSoftware, queue: new Queue(executor) };
}

/** @type {(gpu: Description, variants: Variant[]) => Promise<Variant>} */
export async function firstSuiting(gpu, [first, ...others]) {
  return !first.suits || (await first.suits(gpu)) ? first : firstSuiting(gpu, others);
}

/** @type {(gpu: Description, wanted: Record<string, number>) => boolean} */
export const hasLimits = ({ device }, wanted) =>
  Object.entries(wanted).every(([name, least]) => Reflect.get(device.limits, name) >= least);

const SUBGROUP_PROBE = `enable subgroups;
  @group(0) @binding(0) var<storage, read_write> found: array<vec2u>;
  @compute @workgroup_size(128)
  fn probe(@builtin(local_invocation_index) thread: u32, @builtin(subgroup_size) size: u32) {
    found[thread] = vec2u(size, subgroupShuffleDown(thread, 1u));
  }`;

/** Whether each subgroup is at least so many consecutive threads. @type {(gpu: Description, lanes: number) => Promise<boolean>} */
export async function hasSubgroups({ device, queue }, lanes) {
  const least = device.adapterInfo?.subgroupMinSize ?? 0;
  if (!device.features.has("subgroups") || least < lanes) return false;
  const found = new Uint32Array(2 * 128);
  const buffer = queue.create("buffer", found.byteLength);
  const pipeline = queue.create("pipeline", SUBGROUP_PROBE, "probe", {}, ["storage"]);
  const group = queue.create("group", pipeline, [[buffer, found.byteLength]]);
  queue.add("run", [queue.create("launch", pipeline, group, [], 1, 1, 1)], null);
  await queue.flush();
  await queue.read(buffer, 0, found);
  const [size] = found;
  // Each thread has told its subgroup's size, and which thread follows it.
  const isRight = (/** @type {number} */ word, /** @type {number} */ at) =>
    at % 2 ? word === (at + 1) / 2 || ((at + 1) / 2) % size === 0 : word === size;
  return size >= lanes && found.every(isRight);
}
