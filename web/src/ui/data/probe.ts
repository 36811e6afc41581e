// The cell under the pointer or the keyboard's marker: shows its value, and hands strokes to the brush.

import { effect, signal } from "@preact/signals-core";
import { byId } from "../dom";
import { messageOf } from "../format";
import { activity } from "../state/runner";
import { client } from "../state/worker";
import { paintStroke } from "./brush";
import { plotted } from "./plot";
import { coalesced, whenValuesChange } from "./refresh";
import { boxAt, sizesOf } from "./slice";

/** As `[rows, columns]`. */
const ARROWS: Record<string, number[]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};
const SHIFT_STRIDE = 10;
/** A press that moves less than this, in pixels, is a click. */
const LEAST_DRAG = { mouse: 5, touch: 12 };

/** An index for each shown axis. */
const cell = signal<number[] | null>(null);

const sizes = () => (plotted.peek() ? sizesOf(plotted.peek()!) : []);
const within = (wanted: number[]) =>
  sizes().map((size, axis) => Math.min(Math.max(wanted[axis], 0), size - 1));
const middle = () => sizes().map((size) => size >> 1);

function cellUnder(event: PointerEvent, surface: HTMLElement): number[] {
  const { left, top, width, height } = surface.getBoundingClientRect();
  const shares = [(event.clientY - top) / height, (event.clientX - left) / width].slice(
    -sizes().length,
  );
  return within(sizes().map((size, axis) => Math.floor(shares[axis] * size)));
}

async function readValue(): Promise<void> {
  const [shown, at] = [plotted.peek(), cell.peek()];
  const readout = byId("readout");
  if (!shown || !at) return readout.replaceChildren();
  const box = boxAt(shown, at, []);
  const [value] = await client.read({ array: shown.array.id, box });
  readout.textContent = `${shown.array.name}[${box.start.join(", ")}] = ${value}`;
}

function isDrag(from: PointerEvent, to: PointerEvent): boolean {
  const [across, down] = [to.clientX - from.clientX, to.clientY - from.clientY];
  // A finger that goes up or down is about to scroll the page.
  if (to.pointerType === "touch")
    return Math.abs(across) >= Math.max(LEAST_DRAG.touch, Math.abs(down));
  return Math.hypot(across, down) >= LEAST_DRAG.mouse;
}

function followPointer(surface: HTMLElement): void {
  /** Until it turns into a drag. */
  let press: PointerEvent | null = null;
  surface.onpointerdown = (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    cell.value = cellUnder(event, surface);
    press = event;
  };
  surface.onpointermove = (event) => {
    const [from, to] = [cell.peek(), cellUnder(event, surface)];
    const hasMoved = String(from) !== String(to);
    if (hasMoved) cell.value = to;
    if (!surface.hasPointerCapture(event.pointerId)) return;
    if (press && isDrag(press, event)) {
      const start = cellUnder(press, surface);
      press = null;
      paintStroke(start, start);
      paintStroke(start, to);
    } else if (!press && hasMoved) {
      paintStroke(from ?? to, to);
    }
  };
  surface.onpointerleave = ({ pointerType }) => {
    if (pointerType !== "touch") cell.value = null;
  };
}

function followKeys(surface: HTMLElement): void {
  surface.onfocus = () => {
    cell.value ??= middle();
  };
  surface.onblur = () => {
    cell.value = null;
  };
  surface.onkeydown = (event) => {
    const at = cell.peek() ?? middle();
    const arrow = ARROWS[event.key]?.slice(-at.length);
    if (arrow)
      cell.value = within(
        at.map((index, axis) => index + arrow[axis] * (event.shiftKey ? SHIFT_STRIDE : 1)),
      );
    else if (event.key === " ") paintStroke(at, at);
    else return;
    event.preventDefault();
  };
}

export function setUpProbe(): void {
  const surface = byId("plot-surface");
  followPointer(surface);
  followKeys(surface);

  const refresh = coalesced(readValue, (error) => {
    byId("readout").textContent = messageOf(error);
  });
  plotted.subscribe(() => {
    cell.value = null;
  });
  cell.subscribe(refresh);
  whenValuesChange(refresh);

  effect(() => {
    const marker = byId("plot-marker");
    marker.hidden = !cell.value;
    const places =
      cell.value?.map((index, axis) => `${(100 * (index + 0.5)) / sizes()[axis]}%`) ?? [];
    marker.style.left = places.at(-1) ?? "";
    marker.style.top = places.at(-2) ?? "";
    byId("readout").ariaLive = activity.value === "playing" ? "off" : "polite";
  });
}
