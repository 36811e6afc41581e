// The cell under the pointer or the keyboard's marker: shows its value, and hands strokes to the brush.

import { effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { boxAt, sizesOf } from "../../../../py/kernelpad/display/slice.js";
import type { Slice } from "../../../../py/kernelpad/display/types";
import { el } from "../dom";
import { messageOf } from "../format";
import type { Workspace } from "../workspace";
import type { Brush } from "./brush";
import { coalesced, whenValuesChange } from "./refresh";
import type { Shown } from "./shown";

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

class Marker {
  /** An index for each shown axis. */
  readonly cell = signal<number[] | null>(null);

  constructor(
    readonly surface: HTMLElement,
    private readonly plotted: ReadonlySignal<Slice | null>,
  ) {}

  get sizes(): number[] {
    const slice = this.plotted.peek();
    return slice ? sizesOf(slice) : [];
  }

  get middle(): number[] {
    return this.sizes.map((size) => size >> 1);
  }

  within(wanted: number[]): number[] {
    return this.sizes.map((size, axis) => Math.min(Math.max(wanted[axis], 0), size - 1));
  }

  cellUnder({ clientX, clientY }: PointerEvent): number[] {
    const { left, top, width, height } = this.surface.getBoundingClientRect();
    const shares = [(clientY - top) / height, (clientX - left) / width].slice(-this.sizes.length);
    return this.within(this.sizes.map((size, axis) => Math.floor(shares[axis] * size)));
  }
}

async function readValue(
  { dom, backend }: Workspace,
  shown: Slice | null,
  at: number[] | null,
): Promise<void> {
  const readout = dom.byId("readout");
  if (!shown || !at) return readout.replaceChildren();
  const box = boxAt(shown, at, []);
  const [value] = await backend.client.read({ array: shown.array.id, box });
  readout.textContent = `${shown.array.name}[${box.start.join(", ")}] = ${value}`;
}

function isDrag(from: PointerEvent, to: PointerEvent): boolean {
  const [across, down] = [to.clientX - from.clientX, to.clientY - from.clientY];
  // A finger that goes up or down is about to scroll the page.
  if (to.pointerType === "touch")
    return Math.abs(across) >= Math.max(LEAST_DRAG.touch, Math.abs(down));
  return Math.hypot(across, down) >= LEAST_DRAG.mouse;
}

function followPointer(marker: Marker, paintStroke: Brush): void {
  const { surface, cell } = marker;
  /** Until it turns into a drag. */
  let press: PointerEvent | null = null;
  surface.onpointerdown = (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    cell.value = marker.cellUnder(event);
    press = event;
  };
  surface.onpointermove = (event) => {
    const [from, to] = [cell.peek(), marker.cellUnder(event)];
    const hasMoved = String(from) !== String(to);
    if (hasMoved) cell.value = to;
    if (!surface.hasPointerCapture(event.pointerId)) return;
    if (press && isDrag(press, event)) {
      const start = marker.cellUnder(press);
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

function followKeys(marker: Marker, paintStroke: Brush): void {
  const { surface, cell } = marker;
  surface.onfocus = () => {
    cell.value ??= marker.middle;
  };
  surface.onblur = () => {
    cell.value = null;
  };
  surface.onkeydown = (event) => {
    const at = cell.peek() ?? marker.middle;
    const arrow = ARROWS[event.key]?.slice(-at.length);
    if (arrow)
      cell.value = marker.within(
        at.map((index, axis) => index + arrow[axis] * (event.shiftKey ? SHIFT_STRIDE : 1)),
      );
    else if (event.key === " ") paintStroke(at, at);
    else return;
    event.preventDefault();
  };
}

export function setUpProbe(workspace: Workspace, { plotted }: Shown, brush: Brush): void {
  const { dom, runner } = workspace;
  const surface = dom.byId("plot-surface");
  Object.assign(surface, { role: "application", tabIndex: 0, ariaLabel: "Plot" });
  const ring = surface.appendChild(el("div", { id: "plot-marker" }));
  const marker = new Marker(surface, plotted);
  const { cell } = marker;
  followPointer(marker, brush);
  followKeys(marker, brush);

  const read = () => readValue(workspace, plotted.peek(), cell.peek());
  const refresh = coalesced(read, (error) => {
    dom.byId("readout").textContent = messageOf(error);
  });
  plotted.subscribe(() => {
    cell.value = null;
  });
  cell.subscribe(refresh);
  whenValuesChange(workspace, refresh);

  effect(() => {
    ring.hidden = !cell.value;
    const places =
      cell.value?.map((index, axis) => `${(100 * (index + 0.5)) / marker.sizes[axis]}%`) ?? [];
    ring.style.left = places.at(-1) ?? "";
    ring.style.top = places.at(-2) ?? "";
    dom.byId("readout").ariaLive = runner.activity.value === "playing" ? "off" : "polite";
  });
}
