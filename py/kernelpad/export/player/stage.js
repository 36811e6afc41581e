// The arrays on show: their pictures, or a table.

import { product } from "../../display/numbers.js";
import { slicesOf } from "../../display/opening.js";
import { Painter } from "../../display/painter.js";
import { present } from "../../display/screen.js";
import { takesPaint } from "../../display/slice.js";
import { showTable } from "../../display/table.js";
import { Viewer } from "../../display/viewer.js";
import { byId, say } from "./dom.js";
import { paint } from "./paint.js";
import { elementAt, placesOf, planeOf, scalarText } from "./values.js";

/** @import { Box, Placement, Slice, Source, ViewSettings } from "../../display/types" */
/** @import { Cell } from "../../display/marker.js" */
/** @import { Calls } from "./calls.js" */
/** @import { DeviceArray } from "./types" */

/** @type {Record<string, Pick<Placement, "element" | "packed">>} Others are drawn on the CPU. */
const DRAWN_ON_GPU = {
  f32: { element: "f32", packed: null },
  f16: { element: "f32", packed: "f16" },
  bf16: { element: "f32", packed: "bf16" },
  i32: { element: "i32", packed: null },
  i16: { element: "i32", packed: "i16" },
  i8: { element: "i32", packed: "i8" },
  ui16: { element: "i32", packed: "ui16" },
  ui8: { element: "i32", packed: "ui8" },
};

/** A value is read with its whole array, which for a larger one would make Play stutter. */
const MOST_ELEMENTS_TO_PROBE = 1 << 20;

export class Stage {
  isPlaying = false;
  viewer;
  #painters = [new Painter(), new Painter()];
  /** @type {Map<Slice, [from: Cell, to: Cell][]>} Those that are still to be painted. */
  #strokes = new Map();
  #picked = 0;
  #view;

  /**
   * @param {ViewSettings} view
   * @param {() => void} onChange Hears that it has to be shown again.
   */
  constructor(view, onChange) {
    this.#view = view;
    this.viewer = new Viewer(byId, {
      change: (changed, picked) => {
        [this.#view, this.#picked] = [changed, picked];
        onChange();
      },
      redraw: onChange,
      point: onChange,
      canPaint: takesPaint,
      brush: (slice, from, to) => {
        this.#strokes.set(slice, [...(this.#strokes.get(slice) ?? []), [from, to]]);
        onChange();
      },
    });
    const scroller = byId("table-scroller");
    scroller.onscroll = onChange;
    new ResizeObserver(onChange).observe(scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", onChange);
  }

  /** @param {Calls} calls */
  async show(calls) {
    const held = Object.fromEntries(calls.arrays.map((array) => [array.id, array.held]));
    const arrays = calls.arrays.map(({ held: _, ...info }) => info);
    const [view, slices] = [this.#view, slicesOf(arrays, this.#view)];
    this.viewer.show({ arrays, view, slices, picked: slices.length > 1 ? this.#picked : 0 });
    const [slice] = slices;
    const isEmpty = !slice || product(slice.array.shape) === 0;
    byId("choices").hidden = !slice;
    byId("table-scroller").hidden = isEmpty || slice.kind !== "table";
    for (const id of ["save-picture", "record"]) byId(id).ariaDisabled = `${byId("plot").hidden}`;
    const why = slice ? "This array has no elements." : "The picture comes with the next call.";
    byId("nothing").textContent = isEmpty ? why : "";
    const strokes = [...this.#strokes].filter(([{ array }]) => held[array.id]);
    this.#strokes.clear();
    if (isEmpty) return;
    try {
      for (const [painted, lines] of strokes) {
        calls.isPainted = true;
        await paint(held[painted.array.id], painted, lines);
      }
      /** @type {(request: { array: string, box: Box }) => Promise<string[]>} */
      const read = ({ array, box }) => textsIn(held[array], box);
      await (slice.kind === "table"
        ? showTable(byId("table-scroller"), slice, read)
        : this.#plot(sourceOf(held, calls.program.device), calls.count));
      const isLarge = slices.some(({ array }) => product(array.shape) > MOST_ELEMENTS_TO_PROBE);
      say("readout", isLarge && this.isPlaying ? "" : await this.viewer.readout(read));
    } catch (error) {
      // The program may have freed it, say. That is no failure of the call's.
      this.viewer.label([]);
      byId("table-scroller").replaceChildren();
      byId("nothing").textContent = /** @type {Error} */ (error).message;
    }
  }

  /**
   * @param {Source} source
   * @param {number} calls
   */
  async #plot(source, calls) {
    const moment = calls <= 1 ? "start" : this.isPlaying ? "playing" : "still";
    const all = [];
    for (const [at, view] of this.viewer.views().entries()) {
      const { picture, drawn } = await this.#painters[at].paint(view, source, moment);
      present(picture, this.viewer.figures[at].canvas.getContext("bitmaprenderer"));
      all.push(await drawn);
    }
    if (all.length > 0) this.viewer.label(all);
  }
}

/**
 * @param {Record<string, DeviceArray>} arrays
 * @param {GPUDevice} device
 * @returns {Source}
 */
function sourceOf(arrays, device) {
  return {
    async place(id) {
      const { element, shape } = arrays[id];
      const isBindable = 4 * product(shape) < device.limits.maxStorageBufferBindingSize;
      if (!isBindable || !(element in DRAWN_ON_GPU)) return null;
      return { ...DRAWN_ON_GPU[element], ...(await arrays[id].gpu()), shape, device };
    },
    async plane({ array, axes, index }) {
      const { element, shape } = arrays[array];
      const start = index.map((at, axis) => (axes.includes(axis) ? 0 : at));
      const size = shape.map((length, axis) => (axes.includes(axis) ? length : 1));
      const { data } = await arrays[array].read();
      const columns = shape[axes[axes.length - 1]];
      return { ...planeOf(data, element, placesOf(shape, { start, size }, axes)), columns };
    },
    judge: (work) => work(),
  };
}

/**
 * In row-major order.
 * @param {DeviceArray} held
 * @param {Box} box
 */
async function textsIn(held, box) {
  const [{ data }, { shape, element }] = [await held.read(), held];
  return Array.from(placesOf(shape, box), (at) =>
    scalarText(elementAt(data, element, at), element),
  );
}
