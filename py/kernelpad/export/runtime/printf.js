// C's `printf`, with its exact rounding.

/** @import { Value } from "./types" */

import { signAndExponent } from "./elements.js";

const CONVERSION = /%([-+ #0]*)(\d{0,3})(?:\.(\d{0,3}))?(hh?|ll?|[zjtL])?(.?)/gs;

/** The digits of `size` times a power of ten, rounded to even. @type {(size: number, power: number) => string} */
function scaledDigits(size, power) {
  const exponent = Math.max(signAndExponent(size)[1], -1022) - 52;
  const [two, ten] = [2n ** BigInt(Math.abs(exponent)), 10n ** BigInt(Math.abs(power))];
  const above = BigInt(size / 2 ** exponent) * (exponent > 0 ? two : 1n) * (power > 0 ? ten : 1n);
  const below = (exponent > 0 ? 1n : two) * (power > 0 ? 1n : ten);
  const [whole, twice] = [above / below, 2n * (above % below)];
  return `${whole + (twice > below || (twice === below && whole % 2n) ? 1n : 0n)}`;
}

/** @type {(digits: string, decimals: number, keepsPoint: boolean) => string} */
function withPoint(digits, decimals, keepsPoint) {
  const all = digits.padStart(decimals + 1, "0");
  const at = all.length - decimals;
  return all.slice(0, at) + (decimals || keepsPoint ? "." : "") + all.slice(at);
}

/** As %f, %e or %g, without a sign. @type {(size: number, letter: string, precision: number, isFull: boolean) => string} */
export function floatText(size, letter, precision, isFull) {
  if (!Number.isFinite(size)) return size > 0 ? "inf" : "nan";
  if (letter === "f") return withPoint(scaledDigits(size, precision), precision, isFull);
  const decimals = letter === "e" ? precision : Math.max(0, precision - 1);
  let exponent = Number(size.toExponential(100).split("e")[1]);
  let digits = scaledDigits(size, decimals - exponent);
  if (digits.length > decimals + 1) [digits, exponent] = [digits.slice(0, -1), exponent + 1];
  const isPlain = letter === "g" && exponent >= -4 && exponent <= decimals;
  let text = withPoint(digits, isPlain ? decimals - exponent : decimals, isFull);
  if (letter === "g" && !isFull && text.includes(".")) text = text.replace(/\.?0*$/, "");
  if (isPlain) return text;
  return `${text}e${exponent < 0 ? "-" : "+"}${`${Math.abs(exponent)}`.padStart(2, "0")}`;
}

/** @type {(format: string, values: Value[], types: string[]) => string} */
export function formatValues(format, values, types) {
  let next = 0;
  return format.split("\0")[0].replace(CONVERSION, (_, flags, width, precision, length, letter) => {
    if (letter === "%") return "%";
    const [value, type, lower] = [values[next], types[next++], letter.toLowerCase()];
    let [text, prefix, isNegative, takesZeros] = ["", "", false, flags.includes("0")];
    if (letter === "c") {
      [text, takesZeros] = [String.fromCharCode(Number(value & 255n)), false];
    } else if (typeof value === "number") {
      text = floatText(Math.abs(value), lower, Number(precision ?? 6), flags.includes("#"));
      isNegative = value < 0 || Object.is(value, -0);
      takesZeros &&= Number.isFinite(value);
    } else {
      const own = /64|index/.test(type) ? 64 : 32;
      const bits = length?.[0] === "h" ? 16 / length.length : own;
      const whole = ("di".includes(letter) ? BigInt.asIntN : BigInt.asUintN)(bits, value);
      const radix = lower === "x" ? 16 : lower === "o" ? 8 : 10;
      isNegative = whole < 0n;
      text = (isNegative ? -whole : whole).toString(radix).padStart(Number(precision ?? 0), "0");
      if (radix !== 10 && flags.includes("#")) prefix = `0${lower}`;
    }
    const plus = letter === "c" ? "" : (["+", " "].find((flag) => flags.includes(flag)) ?? "");
    prefix = (isNegative ? "-" : plus) + prefix;
    if (flags.includes("-")) text = (prefix + text).padEnd(width);
    else if (takesZeros) text = prefix + text.padStart(width - prefix.length, "0");
    else text = (prefix + text).padStart(width);
    return letter === lower ? text : text.toUpperCase();
  });
}
