// Between the values that a program's text states and those that its code holds. That has every
// integer signed and sign-extended, and a complex number as two floats.

/** @import { Data, Element, Parameter, Stated, Value } from "./types" */

import { isFloat } from "./elements.js";

/** @param {Stated} stated */
export const isComplex = ({ element }) => element.startsWith("complex");

/** @type {(stated: Stated, sizes: number[]) => number[]} */
export const statedShape = (stated, sizes) => sizes.slice(0, isComplex(stated) ? -1 : undefined);

/** @param {Stated} stated */
const isUnsigned = ({ element, held }) => element.startsWith("ui") && held !== "i1";

/** @param {Stated} stated */
const bitsOf = ({ element }) => Number(element.split("i").at(-1)) || 64;

/** @param {unknown} value */
export function shown(value) {
  if (typeof value === "string") return JSON.stringify(value);
  return Object(value) === value ? (value?.constructor?.name ?? "Object") : String(value);
}

/** @type {(parameter: Stated, value: Value, element: Element) => Value} */
function heldNumber(parameter, value, element) {
  const said = `%${parameter.name} holds ${parameter.element}`;
  if (isFloat(element)) {
    if (typeof value !== "number") throw new TypeError(`${said}; ${shown(value)} will not do.`);
    const [stored] = element.round ? [element.round(value)] : element.Stored.of(value);
    if (Number.isFinite(stored) || !Number.isFinite(value)) {
      return element.name === "f64" ? value : stored;
    }
  } else {
    if (!["bigint", "boolean"].includes(typeof value) && !Number.isSafeInteger(value)) {
      throw new TypeError(`${said}, so it needs a safe integer or a bigint, not ${shown(value)}.`);
    }
    const [bits, whole] = [bitsOf(parameter), BigInt(value)];
    const fit = isUnsigned(parameter) || bits === 1 ? BigInt.asUintN : BigInt.asIntN;
    if (fit(bits, whole) === whole) return bits === 1 ? whole : BigInt.asIntN(bits, whole);
  }
  throw new RangeError(`${said}, which ${value} does not fit.`);
}

/** Its real part, and then any imaginary one. @type {(parameter: Parameter, value: Value, element: Element) => Value[]} */
export function heldScalar(parameter, value, element) {
  /** @param {Value} number */
  const partsOf = (number) => {
    const pair = Array.isArray(number) && number.length === 2 ? number : [number, 0];
    return (isComplex(parameter) ? pair : [number]).map((x) => heldNumber(parameter, x, element));
  };
  const { name, fixed } = parameter;
  const parts = partsOf(value);
  if (fixed === undefined || `${parts}` === `${partsOf(fixed)}`) return parts;
  throw new RangeError(
    `%${name} was fixed at ${fixed} when this was exported, so it cannot be ${value}. ` +
      "Export it again without that.",
  );
}

/** @type {(result: Stated, value: Value) => Value} */
export function statedScalar(result, value) {
  if (typeof value !== "bigint") return value ?? null;
  if (result.held === "i1") return value === 1n;
  const whole = isUnsigned(result) ? BigInt.asUintN(bitsOf(result), value) : value;
  return result.held === "i64" || !Number.isSafeInteger(Number(whole)) ? whole : Number(whole);
}

/** @type {(Signed: Data) => Data} */
const unsignedTwin = ({ name }) => Reflect.get(globalThis, name.replace("Int", "Uint"));

/** Either sign will do, for the bits are the same. @type {(parameter: Stated, data: Data, element: Element) => void} */
export function checkData(parameter, data, { Host }) {
  const Twin = unsignedTwin(Host);
  if (data instanceof Host || data instanceof Twin) return;
  throw new TypeError(
    `%${parameter.name} holds ${parameter.element}, so it needs ` +
      `${(isUnsigned(parameter) ? Twin : Host).name} data, not ${shown(data)}.`,
  );
}

/** The same memory, unless its elements must change. @type {(parameter: Stated, data: Data, element: Element) => Data} */
export function heldData(parameter, data, element) {
  const { Host, Stored } = element;
  const isExact = isFloat(element)
    ? Host === Stored
    : bitsOf(parameter) === 8 * Host.BYTES_PER_ELEMENT;
  if (isExact) return new Host(data.buffer, data.byteOffset, data.length);
  const item = Host === BigInt64Array ? BigInt : Number;
  return Host.from(data, (/** @type {Value} */ x) => item(heldNumber(parameter, x, element)));
}

/** The same memory, unless its elements must change. @type {(stated: Stated, data: Data) => Data} */
export function statedData(stated, data) {
  if (!isUnsigned(stated)) return data;
  const twin = new (unsignedTwin(data.constructor))(data.buffer, data.byteOffset, data.length);
  const [bits, item] = [bitsOf(stated), data instanceof BigInt64Array ? BigInt : Number];
  if (bits === 8 * data.BYTES_PER_ELEMENT) return twin;
  return twin.map((/** @type {Value} */ x) => item(BigInt.asUintN(bits, BigInt(x))));
}
