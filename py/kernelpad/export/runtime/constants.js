// A program's globals, and the file that holds the large ones.

/** @import { Global, Machine, View } from "./types" */

import { KernelpadError } from "./errors.js";
import { layoutSize } from "./layout.js";
import { once } from "./machine.js";
import { allocate, download, encoded } from "./memory.js";
import { bytesOf } from "./queue.js";
import { writesConstant } from "./views.js";

/** @param {string} text */
export function fromBase64(text) {
  const codes = atob(text);
  return new Uint8Array(codes.length).map((_, at) => codes.charCodeAt(at));
}

/** Constants last, and the others start anew in each call. @type {(machine: Machine, declared: Global) => View} */
export function globalView(machine, declared) {
  const { name, element, shape, isConstant, contents } = declared;
  // Variants of a program may lay it out differently.
  const made = isConstant ? once(machine.lasting, machine.plan, () => new Map()) : machine.passing;
  return once(made, declared, () => {
    if (contents === null) {
      throw new KernelpadError(
        `${name} is declared but not defined. Give it a value, or = uninitialized.`,
      );
    }
    const view = allocate(machine, name, element, shape);
    const [{ array }, { Host }] = [view, element];
    const bytes =
      typeof contents === "string"
        ? fromBase64(contents)
        : /** @type {Uint8Array} */ (machine.data).subarray(contents[0], contents[0] + contents[1]);
    const values = new Host(bytes.buffer, bytes.byteOffset, bytes.length / Host.BYTES_PER_ELEMENT);
    if (values.length === 1) array.hostData().fill(values[0]);
    else if (values.length) array.data = isConstant ? values : values.slice();
    array.onHost = !!array.data;
    array.isConstant = array.isKept = isConstant;
    if (isConstant) array.guard = (line) => requireUnchanged(machine, view, line);
    return view;
  });
}

/** A kernel's store may never run, so it is a fault only if it shows. @type {(machine: Machine, view: View, line?: number) => Promise<void>} */
async function requireUnchanged(machine, { array }, line) {
  const found = new array.element.Host(array.count);
  array.hostData();
  [array.onHost, array.onDevice] = [true, false];
  await download(machine, array, found);
  const stored = (/** @type {unknown} */ data) =>
    bytesOf(encoded(array, 0, layoutSize(array.layout), data, 0));
  const [before, after] = [array.data, found].map(stored);
  array.onDevice = before.every((byte, at) => byte === after[at]);
  if (!array.onDevice) throw new KernelpadError(writesConstant(array.name), line);
}

/**
 * The file ends with its `mark`, by which another export's is told from it.
 * @type {(url: () => URL, size: number, mark: number[])
 *   => (given?: ArrayBuffer | ArrayBufferView) => Promise<Uint8Array>}
 */
export const dataFile = (url, size, mark) => async (given) => {
  const found = given ?? (await readFile(url()));
  const bytes = ArrayBuffer.isView(found) ? bytesOf(found) : new Uint8Array(found);
  const isOwn = bytes.length === size && `${bytes.subarray(-mark.length)}` === `${mark}`;
  if (isOwn) return bytes.byteOffset % 8 ? bytes.slice() : bytes;
  throw new KernelpadError(
    `This program's constants take ${size} bytes, and ${given ? "the data given" : url()} has ` +
      `${bytes.length === size ? "others" : bytes.length}. Use the file that was exported with the module.`,
  );
};

/** @param {URL} url */
async function readFile(url) {
  try {
    // Node's `fetch` reads no files, and an import of its module would upset bundlers.
    const node = url.protocol === "file:" && Reflect.get(globalThis, "process");
    if (node) return await node.getBuiltinModule("node:fs/promises").readFile(url);
    const response = await fetch(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.arrayBuffer();
  } catch (cause) {
    throw new KernelpadError(
      `Cannot read this program's constants from ${url} (${cause}). Put the file there, or pass ` +
        "its bytes to load({ data }).",
    );
  }
}
