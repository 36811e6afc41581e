// Numbers as the page writes them.

export function count(amount: number, one: string, many = `${one}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}

export function bytes(amount: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), units.length - 1);
  return `${significant(amount / 1024 ** power, 4)} ${units[power]}`;
}

/** In powers of 1000, as rates are given. */
export function metric(amount: number, unit: string): string {
  const rounded = Number(amount.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), 5);
  return `${significant(rounded / 1000 ** power)}\u00a0${" kMGTP"[power].trim()}${unit}`;
}

export function percent(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

export function duration(ms: number): string {
  if (ms >= 1000) return `${significant(ms / 1000)} s`;
  return ms >= 1 ? `${significant(ms)} ms` : `${significant(ms * 1000)} µs`;
}

export function significant(value: number, digits = 3): string {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

/** How many significant digits tell apart numbers in `range` that are `step` apart. */
export function digitsFor([low, high]: readonly number[], step = high - low): number {
  const order = (size: number) => Math.floor(Math.log10(size) + 1e-9);
  const digits = order(Math.max(Math.abs(low), Math.abs(high))) - order(step) + 1;
  return Math.min(Math.max(digits || 1, 1), 17);
}

/** A whole number is written out where that is no longer than its exponent form. */
export function compact(value: number, digits: number): string {
  const text = significant(value, digits);
  const whole = Number(text);
  return Number.isSafeInteger(whole) && String(whole).length <= text.length ? String(whole) : text;
}

/** With as few digits as give the same number back, as an f32 if it is one. */
export function exactly(value: number): string {
  const narrow =
    Math.fround(value) === value && !Number.isSafeInteger(value) ? Math.fround : Number;
  let digits = 1;
  while (digits < 17 && narrow(Number(value.toPrecision(digits))) !== value) digits++;
  return compact(value, digits);
}

export const dimensions = (sizes: readonly number[]): string => sizes.join("×");

export const product = (sizes: readonly number[]): number =>
  sizes.reduce((total, size) => total * size, 1);

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

/** A program's name: its opening comment, else its first function. */
export function titleOf(source: string): string {
  const head = source.slice(0, 5000);
  const comment = /^\s*\/\/+ *(?!\s|\/|RUN|CHECK|REQUIRES)(.+)/.exec(head)?.[1];
  return (comment ?? /func\s+(@[\w$.]+)/.exec(head)?.[1] ?? "Untitled").trim().slice(0, 120);
}
