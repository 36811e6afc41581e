// What is on show: the `view` of links and drafts, described in docs/playground.md.

import { PLOT_KINDS } from "../../../../py/kernelpad/display/kinds.js";
import type { ViewSettings, Wishes } from "../../../../py/kernelpad/display/types";
import { isObject } from "../../link";

const text = (value: unknown) => (typeof value === "string" ? value : undefined);

function indices(value: unknown): number[] | undefined {
  return Array.isArray(value) && value.every((item) => Number.isSafeInteger(item) && item >= 0)
    ? value
    : undefined;
}

const pair = (value: unknown): [number, number] | undefined =>
  Array.isArray(value) && value.length === 2 && value.every(Number.isFinite)
    ? [value[0], value[1]]
    : undefined;

function range(value: unknown): Wishes["range"] {
  const ends = pair(value);
  return value === "auto" ? value : ends && ends[0] < ends[1] ? ends : undefined;
}

function checkedWishes(stored: Record<string, unknown>): Wishes {
  return {
    array: text(stored.array),
    kind: PLOT_KINDS.find((kind) => kind === stored.kind),
    axes: indices(stored.axes),
    index: indices(stored.index),
    range: range(stored.range),
    channel: stored.channel === false ? false : indices([stored.channel])?.[0],
    turn: pair(stored.turn),
    partner: text(stored.partner),
    over: text(stored.over),
  };
}

export function checkedView(stored: Record<string, unknown> = {}): ViewSettings {
  const { beside } = stored;
  return {
    ...checkedWishes(stored),
    beside: isObject(beside) ? checkedWishes(beside) : beside === false ? false : undefined,
    pass: text(stored.pass),
  };
}
