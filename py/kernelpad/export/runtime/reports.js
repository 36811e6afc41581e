// The buffers in which kernels tell of faults, failed assertions and output.

/** @import { Binding, Element, Machine, Message, Stray, Value } from "./types" */

import { scratchOf } from "./bindings.js";
import { I32, isFloat } from "./elements.js";
import { DIVISION_BY_ZERO, KernelpadError, listed } from "./errors.js";
import { flatLayout } from "./layout.js";
import { once } from "./machine.js";
import { Allocation, readSpan } from "./memory.js";
import { formatValues } from "./printf.js";

/** The words that get a line, and what each means. A cause comes before what may follow from it. @type {[number, string][]} */
const FAULT_KINDS = [
  [3, "this loop has a step of zero or less. Steps must be positive."],
  [
    4,
    "this loop ran past the limit on one thread's time in a while loop, so it may never end. " +
      "Check its condition, or spread the work over more launches.",
  ],
  [
    0,
    "this loop was cut short: Mesa's software driver has a limit of 65535 iterations for each " +
      "thread. If it does end, run it on a GPU, or spread the work over more threads.",
  ],
  [
    1,
    "an index here went over the limit of the GPU's 32 bits, or was negative and read as " +
      "unsigned. Keep it smaller, use a signed op, or compute in i32 if it should wrap.",
  ],
  [
    2,
    "this device's subgroups are not as it reported them. Above this loop, write: " +
      "// kernelpad.schedule: default",
  ],
];
/** After those come a claim, the key of a stray access, and three words for each of its axes. */
const FAULT_WORDS = FAULT_KINDS.length + 2 + 3 * 32;
const LOG_WORDS = 4 << 20;
const HEADER_WORDS = 8;

/** @type {Required<Binding>["provide"]} */
export async function bindFaults(machine, { shader }) {
  const { faults, strays } = once(machine.lasting, bindFaults, () => watchFaults(machine));
  for (const [key, stray] of shader.strays ?? []) strays.set(key, stray);
  faults.isChanged = true;
  return faults;
}

/** @param {Machine} machine */
function watchFaults(machine) {
  const faults = new Allocation(I32, flatLayout(FAULT_WORDS), "faults");
  /** @type {Map<number, Stray>} */
  const strays = new Map();
  faults.isKept = true;
  machine.checkFaults = async () => {
    if (!faults.isChanged || !faults.id) return;
    faults.isChanged = false;
    const words = new Int32Array(FAULT_WORDS);
    await machine.queue.read(faults.id, 0, words);
    if (!words.some(Boolean)) return;
    machine.queue.add("clear", faults.id);
    const [key, ...record] = words.subarray(FAULT_KINDS.length + 1);
    const stray = strays.get(key);
    if (stray) throw new KernelpadError(describeStray(stray, record), stray.line);
    for (const [word, message] of FAULT_KINDS) {
      if (words[word]) throw new KernelpadError(message, words[word]);
    }
  };
  return { faults, strays };
}

/** @type {(stray: Stray, record: number[]) => string} */
function describeStray({ kind, array, rank }, record) {
  if (kind === "zero") return DIVISION_BY_ZERO;
  const axes = Array.from({ length: rank }, (_, axis) => record.slice(3 * axis));
  const index = axes.map(([low, high]) => (BigInt(high) << 32n) | BigInt(low >>> 0));
  const cause =
    `the index ${listed(index)} is out of bounds for ${array ? `%${array}` : "this array"}, ` +
    `whose shape is ${listed(axes.map(([, , size]) => size))} here`;
  return kind === "index"
    ? `${cause}. Guard the access, or check the loop's bounds.`
    : `${cause}: the view reaches outside its allocation. Check its offsets, sizes and strides.`;
}

/** @type {Required<Binding>["provide"]} */
export async function bindLog(machine, { shader: { messages }, after }) {
  const log = scratchOf(machine, LOG_WORDS, "the log");
  if (messages) after.push(() => printLog(machine, log, messages));
  return log;
}

/** In an order that does not depend on the device. @type {(machine: Machine, log: Allocation, messages: Message[]) => Promise<void>} */
async function printLog(machine, log, messages) {
  const count = (await readSpan(machine, log, 0, 1))[0] >>> 0;
  if (!count) return;
  /** @type {Int32Array} */
  const words = await readSpan(machine, log, 1, Math.min(count + 1, LOG_WORDS));
  machine.queue.add("clear", log.id);
  const records = [];
  // A record that did not fit was not written, and ends the log.
  for (let at = 0; words[at]; ) {
    const [message, who] = [messages[words[at] - 1], words.subarray(at + 1, at + HEADER_WORDS)];
    at += HEADER_WORDS;
    const values = message.types.map((type) => {
      const bits = words.slice(at, at + (type.name.endsWith("64") ? 2 : 1));
      at += bits.length;
      return loggedValue(bits, type);
    });
    records.push({ who, message, values });
  }
  records.sort((a, b) => a.who.reduce((order, word, at) => order || word - b.who[at], 0));
  for (const { who, message, values } of records) {
    const [bz, by, bx, , z, y, x] = who;
    if (message.isAssertion) {
      const thread = `thread (${x}, ${y}, ${z}) of block (${bx}, ${by}, ${bz})`;
      throw new KernelpadError(`assertion failed in ${thread}: ${message.text}`, message.line);
    }
    const types = message.types.map(({ name }) => name);
    machine.print(formatValues(message.text, values, types));
  }
  if (count < LOG_WORDS) return;
  throw new KernelpadError(
    "this launch printed more than the limit of 16 MiB, at 32 bytes a message and 4 or 8 a value. " +
      "Print from fewer threads.",
  );
}

/** @type {(words: Int32Array, type: Element) => Value} */
function loggedValue({ buffer }, type) {
  const [stored] = new type.Stored(buffer);
  return isFloat(type) ? (type.decode?.(stored) ?? stored) : BigInt(stored);
}
