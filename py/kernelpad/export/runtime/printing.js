// Writes values as `mlir-runner` does, so that a file's own CHECK lines hold.

/** @import { Data, Machine, Value, View } from "./types" */

import { gather } from "./copies.js";
import { signAndExponent } from "./elements.js";
import { KernelpadError, listed } from "./errors.js";
import { product } from "./layout.js";
import { floatText } from "./printf.js";
import { addressOf } from "./views.js";

/** As C's %g, or in decimal. MLIR prints an index as unsigned. @type {(value: Value, type: string) => string} */
export function asC(value, type) {
  if (!type.includes("f")) return `${type === "index" ? BigInt.asUintN(64, value) : value}`;
  return (signAndExponent(value)[0] ? "-" : "") + floatText(Math.abs(value), "g", 6, false);
}

/** @param {Value} code */
export const character = (code) => String.fromCharCode(Number(BigInt(code) & 255n));

/** As `xdsl-run` prints a number. @type {(value: Value, type: string) => string} */
export function asPython(value, type) {
  if (!type.includes("f")) return `${value}`;
  const [size, sign] = [Math.abs(value), value < 0 || Object.is(value, -0) ? "-" : ""];
  if (!Number.isFinite(size)) return sign + (size > 0 ? "inf" : "nan");
  if (size && (size < 1e-4 || size >= 1e16)) {
    return sign + size.toExponential().replace(/(e.)(\d)$/, "$10$2");
  }
  return `${sign}${size}${size % 1 ? "" : ".0"}`;
}

/**
 * Brackets around each axis. `item` is given the number of an element, and `gap` a depth.
 * @type {(sizes: number[], item: (at: number) => string, gap: (depth: number) => string) => string}
 */
function nested(sizes, item, gap) {
  let next = 0;
  /** @type {(depth: number) => string} */
  const axis = (depth) =>
    depth === sizes.length
      ? item(next++)
      : `[${Array.from({ length: sizes[depth] }, () => axis(depth + 1)).join(gap(depth))}]`;
  return axis(0);
}

/** @type {(machine: Machine, view: View) => Promise<string>} */
export async function asPythonList(machine, view) {
  const values = await gather(machine, view);
  const item = (/** @type {number} */ at) => asPython(values[at], view.array.element.name);
  return nested(view.sizes, item, () => ", ");
}

/**
 * Each element of the memref is so many of the array's last axes, which `text` writes.
 * @type {(machine: Machine, name: string, view: View, axes: number,
 *   text: (parts: Data) => string) => Promise<void>}
 */
async function printArray(machine, name, view, axes, text) {
  const rank = view.sizes.length - axes;
  const [sizes, parts] = [view.sizes.slice(0, rank), product(view.sizes.slice(rank))];
  const [offset, ...strides] = [view.offset, ...view.strides.slice(0, rank)].map((count) =>
    Math.floor(count / parts),
  );
  machine.print(
    `${/\dd|Vector/.test(name) ? "" : "Unranked "}Memref base@ = ` +
      `0x${addressOf(machine, view).toString(16)} rank = ${rank} offset = ${offset} ` +
      `sizes = ${listed(sizes)} strides = ${listed(strides)}`,
  );
  if (name.includes("Shape")) return machine.print("\n");
  if (product(view.sizes) > 16 << 20) {
    throw new KernelpadError(
      `printing ${product(view.sizes).toLocaleString("en")} elements is over the limit of ` +
        "67,108,864 characters of output. Print a subview.",
    );
  }
  const values = await gather(machine, view);
  const data = nested(
    rank ? sizes : [1],
    (at) => text(values.subarray(at * parts, (at + 1) * parts)),
    (depth) => (depth === rank - 1 ? `, ${" ".repeat(rank)}` : `, \n${" ".repeat(depth + 1)}`),
  );
  machine.print(` data = \n${data}\n`);
}

/** @type {(machine: Machine, name: string, view: View) => Promise<void>} */
export function printMemref(machine, name, view) {
  const type = view.array.element.name;
  if (/C(32|64)$/.test(name)) {
    return printArray(machine, name, view, 1, ([re, im]) => `(${asC(re, type)},${asC(im, type)})`);
  }
  return printArray(machine, name, view, 0, ([x]) => (type === "i8" ? character(x) : asC(x, type)));
}

/** @type {(machine: Machine, name: string, view: View) => Promise<void>} */
export function printMatrices(machine, name, view) {
  if (`${view.sizes.slice(2)}` !== "4,4") {
    throw new KernelpadError(
      "this helper prints a memref<?x?xvector<4x4xf32>>. Use printMemrefF32.",
    );
  }
  return printArray(machine, name, view, 2, (matrix) => {
    const [a, b, c, d] = [0, 4, 8, 12].map((at) =>
      Array.from(matrix.subarray(at, at + 4), (x) => asC(x, "f32")).join(", "),
    );
    return `((${a}),   (${b}),   (${c}),  (${d}))`;
  });
}
