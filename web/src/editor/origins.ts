// Which lines of a listing and of the source belong together.

import type { Listing } from "../protocol";

export type Origins = Pick<Listing, "origins" | "standIns">;

export const NO_ORIGINS: Origins = { origins: [] };

/** The source lines that the listing lacks, and that these stand for. */
export function foldedInto({ standIns = {} }: Origins, sourceLines: number[]): number[] {
  const own = new Set(sourceLines);
  return Object.entries(standIns).flatMap(([line, others]) =>
    others.some((other) => own.has(other)) ? [Number(line)] : [],
  );
}

/** All the source lines that a line of the listing computes. */
export function sourceLinesOf(listing: Origins, line: number | null): number[] {
  const own = (line && listing.origins[line - 1]) || [];
  return [...own, ...foldedInto(listing, own)];
}

/** Its lines that compute `sourceLines`, and those that come straight from `folded`. */
export function linesFor(
  { origins, standIns = {} }: Origins,
  sourceLines: number[],
  folded: number[] = [],
): number[] {
  const wanted = new Set([...sourceLines.flatMap((line) => standIns[line] ?? line), ...folded]);
  if (wanted.size === 0) return [];
  return origins.flatMap((from, at) => (from.some((line) => wanted.has(line)) ? [at + 1] : []));
}
