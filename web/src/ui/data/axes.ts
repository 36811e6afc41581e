// The tick labels round a plot and along its colour bar.

import { ticks } from "d3-array";
import { levelOf } from "../../colour-scale";
import type { Drawn } from "../../view";
import { el } from "../dom";
import { digitsFor, exactly, significant } from "../format";

export interface Tick {
  label: string;
  /** From the left or the top, 0 to 1. */
  place: number;
}

const PIXELS_PER_TICK = 64;
const tickCount = (pixels: number) => Math.max(pixels / PIXELS_PER_TICK, 2);

export function indexTicks(size: number, pixels: number): Tick[] {
  const spacing = Math.max(1, String(size).length / 4);
  return ticks(0, size - 1, tickCount(pixels / spacing))
    .filter(Number.isInteger)
    .map((index) => ({ label: String(index), place: (index + 0.5) / size }));
}

/** Round numbers in the range, or else its ends. */
function roundValues([low, high]: number[], pixels: number): number[] {
  // A field that runs from 0.0001 to 0.9999 should have its 0 and its 1.
  const slack = (high - low) / pixels;
  const about = (count: number) => [...new Set(ticks(low - slack, high + slack, count))];
  // One tick alone gives no scale.
  const tries = [about(tickCount(pixels)), about(2 * tickCount(pixels))];
  return tries.find(({ length }) => length > 1) ?? [low, high];
}

/** All in one notation, the shorter, and with the digits that tell them apart. */
function labelsOf(values: number[], range: number[]): string[] {
  if (values[0] === range[0] && values[1] === range[1]) return values.map(exactly);
  const digits = digitsFor([values[0], values.at(-1)!], (values[1] - values[0]) * 1.5);
  const usual = values.map((value) => significant(value, digits));
  const plain = usual.map((label) => String(Number(label)));
  return widthOf(plain) <= widthOf(usual) + 1 ? plain : usual;
}

const widthOf = (labels: string[]) => Math.max(0, ...labels.map(({ length }) => length));

/** Whole numbers that an f64 could not hold. */
function farTicks({ range, origin }: Drawn, pixels: number): [number, string][] {
  const near = Number(BigInt(origin) % 10n ** 15n);
  const [low, high] = range.map((end) => end + near);
  return (low < high ? roundValues([low, high], pixels) : [low])
    .filter(Number.isInteger)
    .map((value) => [value - near, String(BigInt(origin) + BigInt(value - near))]);
}

/** High values go to the top. `margin` is the share of the length left free at each end. */
export function valueTicks(drawn: Drawn, pixels: number, margin = 0): Tick[] {
  const { range } = drawn;
  const placeOf = (value: number) => margin + (1 - 2 * margin) * (1 - levelOf(value, range));
  if (drawn.origin !== 0)
    return farTicks(drawn, pixels).map(([value, label]) => ({ label, place: placeOf(value) }));
  if (range[0] === range[1]) return [{ label: exactly(range[0]), place: 0.5 }];
  const values = roundValues(range, pixels);
  return labelsOf(values, range).map((label, at) => ({ label, place: placeOf(values[at]) }));
}

/** Gives the length of the longest label. */
export function showTicks(axis: HTMLElement, marks: Tick[]): number {
  axis.replaceChildren(
    ...marks.map(({ label, place }) => {
      const tick = el("span", {}, label);
      tick.style.setProperty("--place", `${place * 100}%`);
      return tick;
    }),
  );
  return widthOf(marks.map(({ label }) => label));
}
