// How the host and the device hold each type of element.

/** @import { Element } from "./types" */

import { checkIndex } from "./errors.js";

/** @type {Element} */
export const I1 = { name: "i1", Host: Uint8Array, Stored: Int32Array };
/** @type {Element} */
export const I8 = { name: "i8", Host: Int8Array, Stored: Int8Array };
/** @type {Element} */
export const I16 = { name: "i16", Host: Int16Array, Stored: Int16Array };
/** @type {Element} */
export const I32 = { name: "i32", Host: Int32Array, Stored: Int32Array };
/** @type {Element} */
export const I64 = { name: "i64", Host: BigInt64Array, Stored: BigInt64Array };
/** @type {Element} */
export const INDEX = {
  name: "index",
  Host: BigInt64Array,
  Stored: Int32Array,
  encode: checkIndex,
  decode: BigInt,
};
/** @type {Element} */
export const F32 = { name: "f32", Host: Float32Array, Stored: Float32Array };
/** @type {Element} */
export const F64 = { name: "f64", Host: Float64Array, Stored: Float64Array };
/** @type {Element} */
export const F64_AS_F32 = { ...F64, Stored: Float32Array };
export const F16 = halfFloat("f16", 10);
export const BF16 = halfFloat("bf16", 7);

/** @type {(element: Element) => boolean} */
export const isFloat = ({ name }) => name.includes("f");

/** @type {(element: Element) => number} */
export const widthOf = ({ Stored }) => Stored.BYTES_PER_ELEMENT;

const floatBits = new DataView(new ArrayBuffer(8));

/** A NaN has a sign too. @param {number} value */
export function signAndExponent(value) {
  floatBits.setFloat64(0, value);
  return [floatBits.getUint8(0) >> 7, ((floatBits.getUint16(0) >> 4) & 2047) - 1023];
}

/** Of 16 bits, so many of which follow the point. @type {(name: string, fraction: number) => Element} */
function halfFloat(name, fraction) {
  const [one, bias] = [1 << fraction, (1 << (14 - fraction)) - 1];
  const infinity = 0x8000 - one;
  /** @param {number} value */
  const encode = (value) => {
    const [sign, exact] = signAndExponent(value);
    const exponent = Math.max(exact, 1 - bias);
    // To add 2^52 rounds to a whole number, and ties to an even one.
    const units = Math.abs(value) / 2 ** (exponent - fraction) + 2 ** 52 - 2 ** 52;
    const bits = Math.min(infinity, (exponent + bias - 1) * one + units);
    return (sign << 15) | (Number.isNaN(value) ? infinity + one / 2 : bits);
  };
  /** @param {number} bits */
  const decode = (bits) => {
    const [size, sign] = [bits & 0x7fff, bits >> 15 ? -1 : 1];
    if (size >= infinity) return size > infinity ? NaN : sign * Infinity;
    const exponent = Math.max(1, size >> fraction);
    return sign * (size - (exponent - 1) * one) * 2 ** (exponent - bias - fraction);
  };
  const round = (/** @type {number} */ value) => decode(encode(value));
  return { name, Host: Float32Array, Stored: Uint16Array, encode, decode, round };
}
