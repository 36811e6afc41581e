// Numbers as the page writes them.

export function count(amount: number, one: string, many = `${one}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}

export function bytes(amount: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), units.length - 1);
  return `${significant(amount / 1024 ** power, 4)} ${units[power]}`;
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
