// The helpers of MLIR's and IMEX's runner libraries, but for those that only print a value.

/** @import { Data, Machine, Value, View } from "./types" */
/** It is given the name that it was called by. @typedef {(machine: Machine, name: string, ...args: Value[]) => Promise<Value>} External */

import { gather, scatter } from "./copies.js";
import { KernelpadError, listed } from "./errors.js";
import { product } from "./layout.js";
import { once } from "./machine.js";
import { asC } from "./printing.js";

/** What the runner writes to stderr. @type {(machine: Machine, text: string) => void} */
export function note(machine, text) {
  machine.notes.push(`line ${machine.line}: ${text}`);
}

/** @type {(machine: Machine, view: View, next: () => Value) => Promise<void>} */
function fillWith(machine, view, next) {
  const { Host, round } = view.array.element;
  const item = Host === BigInt64Array ? BigInt : (round ?? Number);
  const values = new Host(product(view.sizes)).map(() => item(next()));
  return scatter(machine, view, values);
}

/** @type {External} */
export const fillResource = (machine, _, view, value) => fillWith(machine, view, () => value);

/** With the numbers of NumPy's `default_rng(0)`, as `kernelpad run` does. @type {External} */
export function fillRandom(machine, _, view, low, high, isWhole) {
  const pcg = once(machine.passing, fillRandom, () => ({
    state: 0x1aa1b5345996452d09585eb7a69561e3n,
  }));
  return fillWith(machine, view, () => {
    const next =
      pcg.state * 0x2360ed051fc65da44385df649fccf645n + 0x418ddadb3af71a82588133bc447873a9n;
    pcg.state = BigInt.asUintN(128, next);
    const [folded, turn] = [BigInt.asUintN(64, (pcg.state >> 64n) ^ pcg.state), pcg.state >> 122n];
    const bits = BigInt.asUintN(64, (folded >> turn) | (folded << (64n - turn)));
    const value = low + (high - low) * (Number(bits >> 11n) / 2 ** 53);
    return isWhole ? Math.trunc(value) + 0 : value;
  });
}

/** @type {(machine: Machine, views: View[]) => Promise<Data[]>} */
async function gatherAll(machine, views) {
  const all = [];
  for (const view of views) all.push(await gather(machine, view));
  return all;
}

/** @type {External} */
export async function verifyMemref(machine, name, ...views) {
  const [first, second] = views.map(
    ({ offset, sizes, strides }) => `${offset} ${sizes} ${strides}`,
  );
  if (first !== second) {
    note(machine, "these arrays differ in shape or layout.");
    return -1n;
  }
  const [[a, b], type] = [await gatherAll(machine, views), views[0].array.element.name];
  const [tolerance, round] = type === "f32" ? [Math.fround(1e-6), Math.fround] : [1e-12, Number];
  const wrong = [...a.keys()].filter((at) =>
    type === "f32" || type === "f64"
      ? !(
          Number.isFinite(b[at]) &&
          round(Math.abs(a[at] - b[at])) <= round(tolerance * Math.abs(b[at]))
        )
      : a[at] !== b[at],
  );
  const shown = wrong
    .slice(0, 10)
    .map((at) => `${asC(a[at], type)} != ${asC(b[at], type)} at ${at}`);
  if (wrong.length) note(machine, `elements differ: ${shown.join(", ")}.`);
  return BigInt(/C(32|64)$/.test(name) ? new Set(wrong.map((at) => at >> 1)).size : wrong.length);
}

/** As in IMEX, a NaN passes, and so does what only one array has. @type {External} */
export async function allClose(machine, _, ...views) {
  const [[a, b], f32] = [await gatherAll(machine, views), Math.fround];
  const room = (/** @type {number} */ at) => f32(f32(1e-4) + f32(f32(1e-3) * Math.abs(b[at])));
  return BigInt(![...a.keys()].some((at) => f32(Math.abs(a[at] - b[at])) > room(at)));
}

/** @type {External} */
export async function printAllClose(machine, name, ...views) {
  machine.print(`[ALLCLOSE: ${(await allClose(machine, name, ...views)) ? "TRUE" : "FALSE"}]\n`);
}

/** @type {External} */
export async function printMaxError(machine, _, ...views) {
  const [a, b] = await gatherAll(machine, views);
  for (const kind of ["absolute", "relative"]) {
    let [place, numbers] = [0, [0, Infinity, Infinity]];
    for (const [at, x] of a.entries()) {
      const scale = kind === "absolute" ? 1 : Math.max(Math.abs(x), Math.abs(b[at]));
      const error = Math.abs(x - b[at]) / scale;
      if (error > numbers[0]) [place, numbers] = [at, [error, x, b[at]]];
    }
    const [largest, i, j] = numbers.map((number) => asC(number, "f64"));
    machine.print(`Max ${kind} error ${largest} at idx=${place} (i=${i}, j=${j})\n`);
  }
}

/** It adds to its third matrix in f32, one term after another, and `round`s the sums. @type {External} */
export async function referenceProduct(machine, _, round, ...views) {
  const shapes = views.map(({ sizes }) => sizes);
  const [[rows, terms], [, columns]] = shapes;
  if (shapes.join(" ") !== `${rows},${terms} ${terms},${columns} ${rows},${columns}`) {
    throw new KernelpadError(
      `the shapes ${shapes.map(listed).join(", ")} are not those of a product. ` +
        "Pass MxK, KxN and MxN.",
    );
  }
  const [a, b, c] = await gatherAll(machine, views);
  const total = c.slice();
  for (let i = 0; i < rows; i++) {
    for (let k = 0; k < terms; k++) {
      const factor = a[i * terms + k];
      for (let j = 0; j < columns; j++) {
        total[i * columns + j] += Math.fround(factor * b[k * columns + j]);
      }
    }
  }
  await scatter(machine, views[2], total.map(round));
}

/** @type {External} */
export async function sortRow(machine, _, count, view) {
  if (view.sizes.length !== 1 || count < 0 || count > view.sizes[0]) {
    throw new KernelpadError(
      `an array of shape ${listed(view.sizes)} has no row of ${count} to sort.`,
    );
  }
  const part = { ...view, sizes: [Number(count)] };
  await scatter(machine, part, (await gather(machine, part)).toSorted());
}

/** Since 1970. It waits for the device, or it would time the queueing. @type {External} */
export async function clockSeconds(machine) {
  await machine.finish();
  return (performance.timeOrigin + performance.now()) / 1000;
}

/** @type {External} */
export async function clockNanoseconds(machine, name) {
  return BigInt(Math.trunc((await clockSeconds(machine, name)) * 1e9));
}

/** @type {External} */
export async function secondsSince(machine, name, start) {
  const seconds = (await clockSeconds(machine, name)) - start;
  note(machine, `this timer measured ${+seconds.toPrecision(3)} s.`);
  return seconds;
}
