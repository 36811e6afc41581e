// The state of a program on a device. It outlives a call, so that the next finds it warm.

/** @import { Allocation, At, Description, Plan, Shader, Value } from "./types" */

import { KernelpadError } from "./errors.js";
import { Pool } from "./pool.js";
import { now } from "./speeds.js";

const PAUSE_SECONDS = 0.03;
const MAX_OUTPUT = 64 << 20;
const MAX_DEPTH = 100_000;

export class Machine {
  /** Of the op that is running. */
  line = 0;
  /** @type {At} */
  at = (line) => {
    this.line = line || this.line;
    return this;
  };
  /** @type {Plan} */
  plan = {};
  /** @type {Map<string, number>} */
  pipelines = new Map();
  /** What is made once for the program, and once for each call. @type {Map<unknown, Value>} */
  lasting = new Map();
  /** @type {Map<unknown, Value>} */
  passing = new Map();
  /** The arrays whose device buffers go back to the pool when the call ends. @type {Set<Allocation>} */
  temporaries = new Set();
  launches = 0;
  depth = 0;
  stdout = "";
  /** @type {string[]} */
  notes = [];
  /** Rejects if a kernel has reported a fault. */
  checkFaults = async () => {};
  /** Leaves a failure that has no caller to reject for the next to hear. @param {Value} error */
  postpone = (error) => this.queue.executor.failures.expect(Promise.resolve(error.cause ?? error));
  /** Aborts the running call. */
  signal = new AbortController().signal;
  #deadline = 0;

  /**
   * @param {Description} gpu @param {Record<number, Shader>} copiers
   * @param {Uint8Array | undefined} data @param {(text: string) => void} [onPrint]
   */
  constructor({ device, queue, name }, copiers, data, onPrint) {
    this.limits = device.limits;
    this.largest = Math.min(this.limits.maxBufferSize, this.limits.maxStorageBufferBindingSize);
    this.isLarge = /nvidia|geforce|\bamd\b|radeon/.test(name);
    this.queue = queue;
    this.pool = new Pool(queue);
    this.copiers = copiers;
    this.data = data;
    this.onPrint = onPrint;
  }

  /** @param {AbortSignal} signal */
  begin(signal) {
    [this.signal, this.stdout, this.notes, this.depth] = [signal, "", [], 0];
    this.#deadline = now() + PAUSE_SECONDS;
    this.pool.begin();
  }

  /** @param {string} text */
  print(text) {
    if (this.stdout.length + text.length > MAX_OUTPUT) {
      throw new KernelpadError(
        "the output is over the limit of 67,108,864 characters. Print less.",
      );
    }
    this.stdout += text;
    this.onPrint?.(text);
  }

  /** Lets the page have a turn, now and then. Unlike a timer, a message is prompt in a hidden tab. */
  async pause() {
    if (now() > this.#deadline) {
      const { port1, port2 } = new MessageChannel();
      await new Promise((resolve) => {
        port1.onmessage = resolve;
        port2.postMessage(0);
      });
      port1.close();
      this.#deadline = now() + PAUSE_SECONDS;
    }
    this.signal.throwIfAborted();
  }

  async finish() {
    await this.queue.wait();
    await this.checkFaults();
  }
}

/** @type {<T>(made: WeakMap<Value, Value>, key: unknown, make: () => T) => T} */
export function once(made, key, make) {
  if (!made.has(key)) made.set(key, make());
  return made.get(key);
}

/** @type {(machine: Machine, callee: (at: At, ...args: Value[]) => Promise<Value[]>, ...args: Value[]) => Promise<Value[]>} */
export async function callFunction(machine, callee, ...args) {
  if (++machine.depth > MAX_DEPTH) {
    throw new KernelpadError(
      "calls are nested too deeply, past the limit of 100,000. Does the recursion ever end?",
    );
  }
  await machine.pause(); // Which also unwinds the stack.
  const results = await callee(machine.at, ...args);
  machine.depth--;
  return results;
}

/** @type {(line: number, step: bigint) => void} */
export function checkStep(line, step) {
  if (step > 0n) return;
  throw new KernelpadError(`this loop has a step of ${step}. Steps must be positive.`, line);
}
