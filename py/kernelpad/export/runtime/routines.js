// Runs serial host code in WebAssembly: arrays in, records of prints and faults out, arrays back.
// `executable/serial.py` gives the addresses and the layout.

/** @import { Allocation, At, Machine, Value, View } from "./types" */
/**
 * A type is "i" or "f", an array's rank, or in an event "a" for the name of an array.
 * @typedef {[types: string, happen: (at: At, ...values: Value[]) => void]} Event
 * @typedef {{ code: string, log: number, heap: number, names: string[], events: Event[] }} Serial
 */

import { fromBase64 } from "./constants.js";
import { KernelpadError } from "./errors.js";
import { roundUp } from "./layout.js";
import { once } from "./machine.js";
import { toHost } from "./memory.js";
import { bytesOf } from "./queue.js";

const FREE_AT = 8;
const GLOBALS_AT = 24 + 8 * 960;
const ARRAY_HEADER = 16;
const PAUSED = 1;
const RESUME = -1;
/** A module has no limit like `--memory`. Running out of addresses is a fault of its own. */
const AMPLE_ROOM = 1n << 62n;

/** Reads and writes a memory's words in turn. */
class Words {
  /** @param {WebAssembly.Memory} memory @param {number} at */
  constructor(memory, at) {
    this.view = new DataView(memory.buffer);
    this.at = at;
  }

  /** @type {(type: string) => Value} */
  take(type) {
    this.at += 8;
    return this.view[type === "f" ? "getFloat64" : "getBigInt64"](this.at - 8, true);
  }

  /** Any float as an f64. @param {Value} value */
  put(value) {
    if (typeof value === "number") this.view.setFloat64(this.at, value, true);
    else this.view.setBigInt64(this.at, value ?? 0n, true);
    this.at += 8;
  }
}

/**
 * `globals` has the view of each that the routine uses, by its number.
 * @type {(machine: Machine, serial: Serial, routine: number, args: Value[],
 *   results: (string | number)[], globals?: Record<number, View>) => Promise<Value[]>}
 */
export async function runRoutine(machine, serial, routine, args, results, globals = {}) {
  const compiled = await once(machine.lasting, serial, () =>
    WebAssembly.compile(fromBase64(serial.code)),
  );
  // An instance goes when the call ends, for its memory cannot shrink.
  const instance = await once(machine.passing, serial, () => WebAssembly.instantiate(compiled));
  const { memory, run } = /** @type {Value} */ (instance.exports);
  const arrays = [...new Set([...args, ...Object.values(globals)].flatMap((v) => v?.array ?? []))];
  const [places, end] = await putArrays(machine, memory, arrays, serial.heap);
  const placeOf = (/** @type {View} */ view) => BigInt(places[arrays.indexOf(view.array)]);
  const words = new Words(memory, FREE_AT);
  for (const value of [BigInt(end), AMPLE_ROOM, ...args]) {
    const rest = value?.array ? [value.offset, ...value.sizes, ...value.strides] : null;
    for (const word of rest ? [placeOf(value), ...rest.map(BigInt)] : [value]) words.put(word);
  }
  for (const [number, view] of Object.entries(globals)) {
    new Words(memory, GLOBALS_AT + 8 * Number(number)).put(placeOf(view));
  }
  try {
    for (let status = run(routine); ; status = run(RESUME)) {
      playLog(machine, memory, serial, arrays);
      if (status !== PAUSED) break;
      await machine.pause();
    }
  } finally {
    takeArrays(memory, arrays, places);
  }
  const given = new Words(memory, FREE_AT + 16);
  const numbers = (/** @type {number} */ length) =>
    Array.from({ length }, () => Number(given.take("i")));
  return results.map((type) => {
    if (typeof type === "string") return given.take(type);
    const [place, offset] = numbers(2);
    const array = arrays[places.indexOf(place)];
    return { array, offset, sizes: numbers(type), strides: numbers(type) };
  });
}

/** Gives the address of each, and where they end. @type {(machine: Machine, memory: WebAssembly.Memory, arrays: Allocation[], end: number) => Promise<[number[], number]>} */
async function putArrays(machine, memory, arrays, end) {
  const places = [];
  for (const array of arrays) {
    await toHost(machine, array);
    places.push(end);
    end += ARRAY_HEADER + roundUp(array.data.byteLength, ARRAY_HEADER);
  }
  try {
    memory.grow(Math.max(0, Math.ceil((end - memory.buffer.byteLength) / 65536)));
  } catch {
    throw new KernelpadError("this is over the limit of the memory there is. Use smaller arrays.");
  }
  for (const [number, array] of arrays.entries()) {
    const header = new DataView(memory.buffer, places[number]);
    header.setUint8(0, array.isConstant ? 2 : 1);
    header.setUint8(1, Number(machine.passing.get(array) === "shifted"));
    header.setInt32(4, number, true);
    header.setBigInt64(8, BigInt(array.count), true);
    new Uint8Array(memory.buffer, places[number] + ARRAY_HEADER).set(bytesOf(array.data));
  }
  return [places, end];
}

/** A store has cleared the first byte of its array's header. @type {(memory: WebAssembly.Memory, arrays: Allocation[], places: number[]) => void} */
function takeArrays({ buffer }, arrays, places) {
  for (const [number, array] of arrays.entries()) {
    const bytes = new Uint8Array(buffer, places[number], ARRAY_HEADER + array.data.byteLength);
    if (bytes[0]) continue;
    bytesOf(array.data).set(bytes.subarray(ARRAY_HEADER));
    array.changed(false);
  }
}

/** @type {(machine: Machine, memory: WebAssembly.Memory, serial: Serial, arrays: Allocation[]) => void} */
function playLog({ at }, memory, { log, events, names }, arrays) {
  const [words, end] = [new Words(memory, log), new Words(memory, 0).take("i")];
  const nameOf = (/** @type {number} */ n) => (n < 0 ? names[~n] : arrays[n].name);
  while (words.at < end) {
    const [types, happen] = events[words.take("i")];
    const values = [...types].map((type) => words.take(type));
    happen(at, ...values.map((value, i) => (types[i] === "a" ? nameOf(Number(value)) : value)));
  }
}
