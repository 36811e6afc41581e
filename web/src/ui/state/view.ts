// What is on show: the `view` of links and drafts, described in docs/playground.md.

import { PLOT_KINDS } from "../../../../py/kernelpad/display/slice.js";
import type { ViewSettings } from "../../../../py/kernelpad/display/types";

const text = (value: unknown) => (typeof value === "string" ? value : undefined);

function indices(value: unknown): number[] | undefined {
  return Array.isArray(value) && value.every((item) => Number.isSafeInteger(item) && item >= 0)
    ? value
    : undefined;
}

function range(value: unknown): [number, number] | undefined {
  if (!Array.isArray(value) || value.length !== 2 || !value.every(Number.isFinite))
    return undefined;
  return value[0] < value[1] ? [value[0], value[1]] : undefined;
}

export function checkedView(stored: Record<string, unknown> = {}): ViewSettings {
  return {
    array: text(stored.array),
    kind: PLOT_KINDS.find((kind) => kind === stored.kind),
    axes: indices(stored.axes),
    index: indices(stored.index),
    range: range(stored.range),
    pass: text(stored.pass),
  };
}
