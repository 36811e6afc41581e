/** @import { Data, Given, Machine, Parameter, Stated, View } from "./types" */
/** Does some work once all that was asked before has ended. @typedef {<T>(work: () => Promise<T>) => Promise<T>} InTurn */

import { borrow, checkBuffer, sizesFor } from "./arguments.js";
import { copyView } from "./copies.js";
import { distance, position } from "./layout.js";
import { download, encoded, release, toDevice, toHost } from "./memory.js";
import { checkData, heldData, statedData, statedShape } from "./stated.js";

/** Frees the arrays that nobody can dispose of any more. */
const forgotten = new FinalizationRegistry((/** @type {() => void} */ free) => free());

/** Apart from the array, which it must not keep alive. @type {(machine: Machine, inTurn: InTurn, view: View) => () => void} */
const disposer =
  (machine, inTurn, { array }) =>
  () =>
    void inTurn(async () => {
      if (array.id) machine.temporaries.add(array);
      release(machine, array);
      machine.pool.trim();
    }).catch(machine.postpone);

/** An array that stays on the GPU between calls. */
export class DeviceArray {
  #machine;
  #inTurn;
  #view;
  #stated;
  #free;

  /** @param {Machine} machine @param {InTurn} inTurn @param {View} view @param {Stated} stated */
  constructor(machine, inTurn, view, stated) {
    this.#machine = machine;
    this.#inTurn = inTurn;
    this.#view = view;
    this.#stated = stated;
    this.#free = disposer(machine, inTurn, view);
    this.shape = statedShape(stated, view.sizes);
    this.element = stated.element;
    view.array.isKept = true;
    machine.temporaries.delete(view.array);
    forgotten.register(this, this.#free, this);
  }

  /** As an argument. @type {(machine: Machine, value: DeviceArray, parameter: Parameter) => Given} */
  static check(machine, value, parameter) {
    const [{ array }, name] = [value.#view, `%${parameter.name}`];
    const [own, wanted] = [value, parameter].map(({ element }) => element.replace(/^[su]i/, "i"));
    if (value.#machine !== machine) throw new TypeError(`${name} is another program's array.`);
    if (array.isFreed) throw new TypeError(`${name} is an array that was disposed of.`);
    if (own !== wanted) throw new TypeError(`${name} holds ${wanted}, and the array given ${own}.`);
    const sizes = sizesFor(parameter, value.shape);
    return { parameter, element: array.element, sizes, source: array };
  }

  /** @type {<T>(work: (machine: Machine, view: View) => Promise<T>) => Promise<T>} */
  #onDevice(work) {
    return this.#inTurn(async () => {
      if (this.#view.array.isFreed) throw new TypeError("This array was disposed of.");
      await toDevice(this.#machine, this.#view.array);
      return work(this.#machine, this.#view);
    });
  }

  read() {
    return this.#onDevice(async (machine, { array }) => {
      const data = new array.element.Host(array.count);
      await download(machine, array, data);
      return { shape: [...this.shape], data: statedData(this.#stated, data) };
    });
  }

  /** From element `first` on, in row-major order. It is done with `data` at once. @param {Data} data */
  write(data, first = 0) {
    const { array } = this.#view;
    const { layout, width, count, element } = array;
    checkData(this.#stated, data, element);
    if (!Number.isInteger(first) || first < 0 || first + data.length > count) {
      throw new RangeError(`${data.length} elements from ${first} on do not fit among ${count}.`);
    }
    if (!data.length) return Promise.resolve();
    const held = heldData(this.#stated, data, element);
    const [from, to] = [position(layout, first), position(layout, first + data.length - 1) + 1];
    // Part of a word cannot be written alone.
    const isWords = ((from * width) | (to * width)) % 4 === 0;
    const copy = isWords ? encoded(array, from, to, held, first) : held.slice();
    return this.#onDevice(async (machine) => {
      if (isWords) machine.queue.write(array.id, from * width, copy);
      else {
        await toHost(machine, array);
        array.data.set(copy, first);
        array.changed(false);
        await toDevice(machine, array);
      }
      array.dropHostCopy();
    });
  }

  /** Its own buffer, and where it lies there, in elements. */
  gpu() {
    return this.#onDevice(async ({ queue }, { array, strides }) => {
      await queue.flush();
      array.dropHostCopy();
      return {
        buffer: queue.executor.buffer(array.id),
        offset: array.layout.lead,
        strides: strides.map((stride) => distance(array.layout, stride)),
      };
    });
  }

  /** Dense and row-major. @param {GPUBuffer} buffer */
  copyTo(buffer) {
    return this.#onDevice(async (machine, view) => {
      const { name, element, count, width } = view.array;
      checkBuffer("copyTo", buffer, count * width);
      await copyView(machine, view, borrow(machine, name, element, view.sizes, buffer));
    });
  }

  dispose() {
    if (forgotten.unregister(this)) this.#free();
  }
}
