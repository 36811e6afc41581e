// The array on show: its picture or table, and the choice of array and slice.

import { Figure, fitted, specialKeys } from "../../display/figure.js";
import { Marker, surfaceLabel } from "../../display/marker.js";
import { product } from "../../display/numbers.js";
import { drawOnCpu } from "../../display/on-cpu.js";
import { Plotter } from "../../display/plotter.js";
import { boxAt, labelOf, sizesOf, sliceOf } from "../../display/slice.js";
import { sliceControls } from "../../display/slice-controls.js";
import { showTable } from "../../display/table.js";
import { byId, say } from "./dom.js";
import { paint } from "./paint.js";
import { elementAt, placesOf, planeOf, scalarText } from "./values.js";

/** @import { Box, Placement, Slice, View, ViewSettings } from "../../display/types" */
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
};

/** A value is read with its whole array, which would make Play stutter under the pointer. */
const MOST_ELEMENTS_TO_PROBE = 1 << 20;

export class Stage {
  #room = { width: 0, height: 0 };
  /** @type {Slice | null} */
  #slice = null;
  /** @type {Plotter | null} */
  #plotter = null;
  /** What the list of arrays, and the controls of the slice, were made for. */
  #madeFor = { list: "", slice: "" };
  /** @type {[from: Cell, to: Cell][]} Those that are still to be painted. */
  #strokes = [];
  #marker;
  #wishes;
  #figure;
  #screen;
  #onChange;

  /**
   * @param {ViewSettings} view
   * @param {() => void} onChange Hears that it has to be shown again.
   */
  constructor(view, onChange) {
    this.#wishes = view;
    this.#onChange = onChange;
    this.#figure = new Figure(byId("plot"), (room) => {
      this.#room = room;
      onChange();
    });
    this.#screen = this.#figure.canvas.getContext("bitmaprenderer");
    this.#marker = new Marker(
      this.#figure.surface,
      () => this.#slice,
      onChange,
      (from, to) => {
        this.#strokes.push([from, to]);
        onChange();
      },
    );
    const [select, scroller] = [byId("array"), byId("table-scroller")];
    /** @type {Map<string | undefined, ViewSettings>} A range, say, suits only the array it was for. */
    const views = new Map();
    select.onchange = () => {
      const array = /** @type {HTMLSelectElement} */ (select).value;
      views.set(this.#slice?.array.id, this.#wishes);
      this.#wishes = { ...views.get(array), array };
      onChange();
    };
    scroller.onscroll = onChange;
    new ResizeObserver(onChange).observe(scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", onChange);
  }

  /** @param {Calls} calls */
  async show(calls) {
    const { arrays, program } = calls;
    const infos = arrays.map(({ held: _, ...info }) => info);
    const wanted = sliceOf(infos, this.#wishes);
    // The figure tells one picture from the next by its slice's identity.
    if (JSON.stringify(wanted) !== JSON.stringify(this.#slice)) {
      this.#slice = wanted;
      this.#strokes = [];
      this.#marker.moveTo(null);
    }
    const slice = this.#slice;
    const held = arrays.find(({ id }) => id === slice?.array.id)?.held;
    const isEmpty = !held || product(held.shape) === 0;
    this.#showChoices(infos, slice);
    byId("plot").hidden = isEmpty || slice?.kind === "table";
    byId("table-scroller").hidden = isEmpty || slice?.kind !== "table";
    byId("special-keys").hidden = byId("plot").hidden;
    const why = held ? "This array has no elements." : "The picture comes with the next call.";
    byId("nothing").textContent = isEmpty ? why : "";
    if (!slice || isEmpty) return;
    // A result is the program's word.
    const [strokes, canPaint] = [this.#strokes.splice(0), slice.array.id.startsWith("arg")];
    this.#figure.surface.ariaLabel = surfaceLabel(canPaint);
    try {
      if (canPaint && strokes.length > 0) {
        calls.isPainted = true;
        await paint(held, slice, strokes);
      }
      await (slice.kind === "table"
        ? showTable(byId("table-scroller"), slice, ({ box }) => textsIn(held, box))
        : this.#plot(slice, held, program.device));
      say("readout", await readout(slice, held, this.#marker.cell));
    } catch (error) {
      // The program may have freed it, say. That is no failure of the call's.
      this.#figure.frame.hidden = true;
      byId("table-scroller").replaceChildren();
      byId("nothing").textContent = /** @type {Error} */ (error).message;
    }
  }

  /**
   * Not at each frame, for a control must not be replaced while it is in use.
   * @param {Slice["array"][]} arrays
   * @param {Slice | null} slice
   */
  #showChoices(arrays, slice) {
    const before = this.#madeFor;
    this.#madeFor = {
      list: JSON.stringify([arrays, slice?.array.id]),
      slice: JSON.stringify([slice?.array, slice?.axes]),
    };
    byId("array").hidden = !slice;
    if (before.list !== this.#madeFor.list) {
      const options = arrays.map(
        (each) => new Option(labelOf(each), each.id, false, each.id === slice?.array.id),
      );
      byId("array").replaceChildren(...options);
    }
    if (before.slice === this.#madeFor.slice) return;
    /** @param {ViewSettings} wishes */
    const change = (wishes) => {
      this.#wishes = { ...this.#wishes, ...wishes };
      this.#onChange();
    };
    const focused = document.activeElement?.id;
    byId("slices").replaceChildren(
      ...(slice ? sliceControls(slice, () => this.#slice, change) : []),
    );
    if (focused) document.getElementById(focused)?.focus();
  }

  /**
   * @param {Slice} slice
   * @param {DeviceArray} held
   * @param {GPUDevice} device
   */
  async #plot(slice, held, device) {
    const size = fitted(slice, this.#room);
    if (size.width < 1 || size.height < 1) return;
    const figure = this.#figure;
    const view = figure.viewOf(slice, size, this.#wishes.range ?? "auto");
    const isBindable = 4 * product(held.shape) < device.limits.maxStorageBufferBindingSize;
    const { picture, drawn } = await (isBindable && held.element in DRAWN_ON_GPU
      ? this.#drawOnGpu(held, view, device)
      : drawFromCopy(slice, held, view));
    Object.assign(figure.canvas, { width: picture.width, height: picture.height });
    this.#screen?.transferFromImageBitmap(picture);
    figure.label(slice, size, drawn);
    figure.frame.hidden = false;
    byId("special-keys").replaceChildren(...specialKeys(drawn));
  }

  /**
   * @param {DeviceArray} held
   * @param {View} view
   * @param {GPUDevice} device
   */
  async #drawOnGpu(held, view, device) {
    const { buffer, offset, strides } = await held.gpu();
    const placement = { ...DRAWN_ON_GPU[held.element], offset, strides, shape: held.shape };
    if (this.#plotter?.device !== device) this.#plotter = new Plotter(device);
    const picture = this.#plotter.draw(buffer, placement, view);
    return { picture, drawn: await this.#plotter.lastDrawn(placement, view) };
  }
}

/**
 * @param {Slice} slice
 * @param {DeviceArray} held
 * @param {View} view
 */
async function drawFromCopy(slice, held, view) {
  const sizes = sizesOf(slice);
  const places = placesOf(held.shape, boxAt(slice, [0, 0], sizes), slice.axes);
  const { values, origin } = planeOf((await held.read()).data, held.element, places);
  return drawOnCpu(values, sizes[sizes.length - 1], origin, view);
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

/**
 * @param {Slice} slice
 * @param {DeviceArray} held
 * @param {Cell | null} cell
 */
async function readout(slice, held, cell) {
  if (!cell || product(held.shape) > MOST_ELEMENTS_TO_PROBE) return "";
  const box = boxAt(slice, cell, []);
  return `${slice.array.name}[${box.start.join(", ")}] = ${await textsIn(held, box)}`;
}
