// Numbers as a page writes them.

/**
 * @param {number} amount
 * @param {string} one
 */
export function count(amount, one, many = `${one}s`) {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}

/** @param {number} value */
export function significant(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

/**
 * How many significant digits tell apart numbers in `range` that are `step` apart.
 * @param {readonly number[]} range
 */
export function digitsFor([low, high], step = high - low) {
  /** @param {number} size */
  const order = (size) => Math.floor(Math.log10(size) + 1e-9);
  const digits = order(Math.max(Math.abs(low), Math.abs(high))) - order(step) + 1;
  return Math.min(Math.max(digits || 1, 1), 17);
}

/**
 * A whole number is written out where that is no longer than its exponent form.
 * @param {number} value
 * @param {number} digits
 */
export function compact(value, digits) {
  const text = significant(value, digits);
  const whole = Number(text);
  return Number.isSafeInteger(whole) && String(whole).length <= text.length ? String(whole) : text;
}

/**
 * With as few digits as give the same number back, as an f32 if it is one.
 * @param {number} value
 */
export function exactly(value) {
  const narrow =
    Math.fround(value) === value && !Number.isSafeInteger(value) ? Math.fround : Number;
  let digits = 1;
  while (digits < 17 && narrow(Number(value.toPrecision(digits))) !== value) digits++;
  return compact(value, digits);
}

/** @param {readonly number[]} sizes */
export const dimensions = (sizes) => sizes.join("×");

/** @param {readonly number[]} sizes */
export const product = (sizes) => sizes.reduce((total, size) => total * size, 1);

/**
 * The round step, 1, 2 or 5 times a power of ten, that cuts a range into about `count` parts.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
export function tickStep(low, high, count) {
  const rough = Math.abs(high - low) / count;
  const power = Math.floor(Math.log10(rough));
  const share = rough / 10 ** power;
  const factor = [1, 2, 5].find((_, at) => share ** 2 < [2, 10, 50][at]) ?? 10;
  return Number(`${factor}e${power}`);
}

/**
 * About `count` round numbers from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 */
export function ticks(low, high, count) {
  if (low === high) return [low];
  const step = tickStep(low, high, count);
  if (!(step > 0)) return [];
  const [digit, power] = step.toExponential().split("e").map(Number);
  // By way of its digits, so that the third tenth is 0.3.
  /** @param {number} at */
  const tick = (at) => Number(`${at * digit}e${power}`);
  const [first, last] = [low, high].map((end) => Math.round(end / step));
  return Array.from({ length: last - first + 1 }, (_, at) => tick(first + at)).filter(
    (value) => low <= value && value <= high,
  );
}
