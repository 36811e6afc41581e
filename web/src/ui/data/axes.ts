// The tick labels round a plot and along its colour bar.

import { ticks } from "d3-array";
import { el } from "../dom";
import { significant } from "../format";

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

/** High values go to the top. `margin` is the share of the length left free at each end. */
export function valueTicks([low, high]: [number, number], pixels: number, margin = 0): Tick[] {
  if (low === high) return [{ label: significant(low, 6), place: 0.5 }];
  // A field that runs from 0.0001 to 0.9999 should have its 0 and its 1.
  const slack = (high - low) / pixels;
  const about = (count: number) => ticks(low - slack, high + slack, count);
  const sparse = about(tickCount(pixels));
  // One tick alone gives no scale.
  return (sparse.length > 1 ? sparse : about(2 * tickCount(pixels))).map((value) => ({
    label: significant(value, 7),
    place: margin + ((1 - 2 * margin) * (high - value)) / (high - low),
  }));
}

export function showTicks(axis: HTMLElement, marks: Tick[]): void {
  axis.replaceChildren(
    ...marks.map(({ label, place }) => {
      const tick = el("span", {}, label);
      tick.style.setProperty("--place", `${place * 100}%`);
      return tick;
    }),
  );
}
