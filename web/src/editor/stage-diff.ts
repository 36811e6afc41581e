// The difference that a pass makes, as rows of a unified diff.

import { diffArrays } from "diff";
import type { Listing } from "../protocol";

export interface Row {
  change: "kept" | "added" | "removed";
  text: string;
  /** The source lines that the row came from. */
  origins: number[];
}

/** Bounds the time that a diff takes; past it, everything shows as replaced. */
const MOST_EDITS = 3000;

export function rowsOf({ text, origins }: Listing, change: Row["change"] = "kept"): Row[] {
  const lines = text.replace(/\n$/, "").split("\n");
  return lines.map((line, index) => ({ change, text: line, origins: origins[index] ?? [] }));
}

/** A new op renumbers every unnamed value after it, and a new region indents its body: neither is a change. */
const essence = ({ text }: Row) => text.trim().replace(/(%|\^bb|\^)\d+/g, "$1");

export function diffRows(before: Listing, after: Listing): Row[] {
  const old = rowsOf(before, "removed");
  const fresh = rowsOf(after, "added");
  const runs = diffArrays(old.map(essence), fresh.map(essence), { maxEditLength: MOST_EDITS });
  if (!runs) return [...old, ...fresh];
  return runs.flatMap(({ added, removed, count }): Row[] => {
    if (added) return fresh.splice(0, count);
    const gone = old.splice(0, count);
    return removed ? gone : fresh.splice(0, count).map((row) => ({ ...row, change: "kept" }));
  });
}
