// Quantities, failures and titles as the page writes them.

import { significant } from "../../../py/kernelpad/display/numbers.js";

export * from "../../../py/kernelpad/display/numbers.js";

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

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

/** A program's name: its opening comment, else its first function. */
export function titleOf(source: string): string {
  const head = source.slice(0, 5000);
  const comment = /^\s*\/\/+ *(?!\s|\/|RUN|CHECK|REQUIRES)(.+)/.exec(head)?.[1];
  return (comment ?? /func\s+(@[\w$.]+)/.exec(head)?.[1] ?? "Untitled").trim().slice(0, 120);
}

/** The editor has one kind of line end, and the compiler's lines have to be its lines. */
export const withPlainLineEnds = (text: string) => text.replace(/\r\n?/g, "\n");
