// Numbers between the page's text and the module's types.

import { exactly } from "../../display/numbers.js";

/** @import { Box, ScalarParameter } from "../../display/types" */
/** @import { Elements, Input, Scalar } from "./types" */

/** @type {Record<string, new (bytes: ArrayBuffer) => Elements>} By NumPy's names. */
const TYPED_ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

/** @param {NonNullable<Input["array"]>} array */
export async function unpacked({ dtype, data }) {
  if (data === undefined) return undefined;
  const text = atob(data);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new TYPED_ARRAYS[dtype](await new Response(stream).arrayBuffer());
}

/** @param {string} text */
const parseFloating = (text) => Number(text.replaceAll(" ", "").replace(/inf/i, "Infinity"));

/**
 * @param {ScalarParameter} parameter
 * @param {string} text As its field has checked it. An integer in hex gives the bits.
 * @returns {Scalar}
 */
export function parseScalar({ domain, type }, text) {
  if (domain === "boolean") return text === "1" || text === "true";
  if (domain === "float") return parseFloating(text);
  if (domain === "complex") {
    const parts = text
      .replace(/j$/i, "")
      .split(/(?<=[\d.fn]) *(?=[-+])/i)
      .map(parseFloating);
    return parts.length === 2 ? parts : /j$/i.test(text) ? [0, parts[0]] : [parts[0], 0];
  }
  const [whole, bits] = [BigInt(text), Number(/\d+/.exec(type) ?? 64)];
  const isSignedBits = /x/i.test(text) && !type.startsWith("u") && whole >> BigInt(bits) === 0n;
  return isSignedBits ? BigInt.asIntN(bits, whole) : whole;
}

/**
 * A count of calls wraps round.
 * @param {ScalarParameter} parameter
 * @param {number} value Of the clock or the pointer.
 * @returns {Scalar}
 */
export function liveScalar({ domain, type }, value) {
  if (domain !== "integer") return domain === "boolean" ? value !== 0 : value;
  const wrap = type.startsWith("u") ? BigInt.asUintN : BigInt.asIntN;
  return wrap(Number(/\d+/.exec(type) ?? 64), BigInt(value));
}

/** @param {string} element */
export const isComplex = (element) => element.startsWith("complex");

/**
 * @param {Scalar} value
 * @param {string} element
 * @returns {string}
 */
export function scalarText(value, element) {
  if (Array.isArray(value)) {
    const [real, imaginary] = value.map((part) => scalarText(part, element));
    return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
  }
  if (/i1$/.test(element)) return String(Boolean(value));
  if (typeof value !== "number" || !element.includes("f")) return String(value);
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf").toLowerCase();
  const text = element.includes("f64") ? String(value) : exactly(value);
  return /[.e]/.test(text) ? text : `${Object.is(value, -0) ? "-" : ""}${text}.0`;
}

/**
 * The places in a row-major array of a box's elements.
 * @param {number[]} shape
 * @param {Box} box
 * @param {number[]} axes The order in which to go through it, the slowest first.
 */
export function placesOf(shape, { start, size }, axes = [...shape.keys()]) {
  const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));
  let places = Float64Array.of(start.reduce((sum, at, axis) => sum + at * strides[axis], 0));
  for (const axis of axes) {
    const [before, length] = [places, size[axis]];
    places = new Float64Array(before.length * length).map(
      (_, at) => before[Math.floor(at / length)] + (at % length) * strides[axis],
    );
  }
  return places;
}

/**
 * @param {Elements} data
 * @param {string} element
 * @param {number} place
 * @returns {Scalar}
 */
export const elementAt = (data, element, place) =>
  isComplex(element) ? [data[2 * place], data[2 * place + 1]].map(Number) : data[place];

/**
 * As `plane_bytes` in page/values.py: magnitudes, and huge integers counted from an origin.
 * @param {Elements} data
 * @param {string} element
 * @param {Float64Array} places
 */
export function planeOf(data, element, places) {
  const first = data[places[0]];
  /** @param {bigint} from */
  const counted = (from) => places.map((place) => Number(BigInt(data[place]) - from));
  if (typeof first === "bigint" && !Number.isSafeInteger(Number(first))) {
    const origin = (first >> 11n) << 11n;
    const values = counted(origin);
    if (values.every((value) => Math.abs(value) < 2 ** 52))
      return { values, origin: Number(origin) };
  }
  const values = places.map((place) => {
    const value = elementAt(data, element, place);
    return Array.isArray(value) ? Math.hypot(...value) : Number(value);
  });
  return { values, origin: 0 };
}
