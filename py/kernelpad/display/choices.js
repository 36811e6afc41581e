// The controls that choose what the picked picture shows: its array, its kind and its slice.

import { KIND_NAMES, kindsFor } from "./kinds.js";
import { isPicturable } from "./opening.js";
import { labelOf } from "./slice.js";
import { sliceControls } from "./slice-controls.js";

/** @import { ArrayInfo, PlotKind, Slice, Wishes } from "./types" */

export class Choices {
  /** @type {Map<HTMLElement, string>} What each control's contents were made for. */
  #madeFor = new Map();
  /** @type {Slice | null} */
  #slice = null;
  #array;
  #kind;
  #slices;
  #change;

  /**
   * @param {(id: string) => HTMLElement} byId
   * @param {(wishes: Wishes) => void} change
   */
  constructor(byId, change) {
    this.#array = /** @type {HTMLSelectElement} */ (byId("array"));
    this.#kind = /** @type {HTMLSelectElement} */ (byId("kind"));
    this.#slices = byId("slices");
    this.#change = change;
    this.#array.onchange = () => change({ array: this.#array.value });
    this.#kind.onchange = () => change({ kind: /** @type {PlotKind} */ (this.#kind.value) });
  }

  /**
   * @param {ArrayInfo[]} arrays
   * @param {Slice | null} slice
   * @param {boolean} isPaired Then there are only pictures to choose from.
   * @param {number} picked
   */
  show(arrays, slice, isPaired, picked) {
    this.#slice = slice;
    const listed = isPaired ? arrays.filter(isPicturable) : arrays;
    this.#fill(this.#array, listed, () => listed.map((each) => new Option(labelOf(each), each.id)));
    this.#array.value = slice?.array.id ?? "";

    const possible = slice ? kindsFor(slice.array, arrays) : [];
    const kinds = possible.filter((kind) => !isPaired || kind !== "table");
    this.#fill(this.#kind, kinds, () => kinds.map((kind) => new Option(KIND_NAMES[kind], kind)));
    this.#kind.value = slice?.kind ?? "";

    // Not the index: a slider must not be replaced while it is dragged.
    const { array, kind, axes, channel, partner, under } = slice ?? {};
    const layout = [arrays, picked, array, kind, axes, channel, partner, under?.array];
    this.#fill(this.#slices, layout, () =>
      slice ? sliceControls(slice, arrays, () => this.#slice, this.#change) : [],
    );
    this.#slices.hidden = this.#slices.childElementCount === 0;
  }

  /**
   * Only when `cause` has changed, for a control must not be replaced while it is in use.
   * @param {HTMLElement} host
   * @param {unknown} cause
   * @param {() => HTMLElement[]} make
   */
  #fill(host, cause, make) {
    if (this.#madeFor.get(host) === JSON.stringify(cause)) return;
    this.#madeFor.set(host, JSON.stringify(cause));
    const focused = host.querySelector(":focus")?.id;
    host.replaceChildren(...make());
    if (focused) /** @type {HTMLElement | null} */ (host.querySelector(`#${focused}`))?.focus();
  }
}
