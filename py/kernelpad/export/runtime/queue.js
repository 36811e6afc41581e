// Gathers commands into batches, so that a time loop costs a few submits.

/** @import { Executor } from "../device/executor.js" */
/** @import { Work } from "./speeds.js" */
/** @import { Data, Speed, Value } from "./types" */

import { IdsByList } from "./ids.js";
import { roundUp } from "./layout.js";
import { BATCH_SECONDS, LONG_SECONDS, now, Speeds, secondsOf } from "./speeds.js";

const BATCH_COMMANDS = 1024;
const FIRST_BATCH = 48;
const BATCH_BYTES = 32 << 20;
const ARENA_BYTES = 2 << 20;
const MOST_PREPARED = 1 << 13;

/** @param {Data} data */
export const bytesOf = (data) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

export class Queue {
  /** The batch must be sent when this reaches 1. */
  load = 0;
  /** Launches and bind groups, until the arena is full. */
  prepared = new IdsByList();
  #ids = 0;
  /** Of the dispatches and copies in the batch. */
  #count = 0;
  /** @type {Value[]} */
  #commands = [];
  /** @type {Data[]} */
  #blobs = [];
  /** The launches of the open compute pass. @type {number[] | null} */
  #pass = null;
  /** @type {Work} */
  #work = new Map();
  /** Small values ride in one buffer, for a write of their own would end the compute pass. */
  arena = this.create("buffer", ARENA_BYTES);
  #staged = new Uint8Array(ARENA_BYTES);
  #sent = 0;
  #used = 0;

  /** @param {Executor} executor */
  constructor(executor) {
    this.executor = executor;
    this.speeds = new Speeds(executor.pacer.isSoftware);
  }

  newId() {
    return ++this.#ids;
  }

  /** @type {(kind: string, ...details: unknown[]) => number} */
  create(kind, ...details) {
    this.#commands.push([kind, this.newId(), ...details]);
    return this.#ids;
  }

  /** As `create`, for what `prepared` is to hold. @type {(key: Value[], kind: string, ...details: unknown[]) => number} */
  prepare(key, kind, ...details) {
    this.prepared.set(key, this.create(kind, ...details));
    return this.#ids;
  }

  /** @param {Value[]} command */
  add(...command) {
    this.#pass = null;
    this.#commands.push(command);
    if (command[0] === "copy") this.#charge(this.speeds.of(-1, false), 8 * command[5] + 1);
    else this.load += 1 / BATCH_COMMANDS;
  }

  /** `data` must not change afterwards. @type {(id: number, offset: number, data: Data) => void} */
  write(id, offset, data) {
    this.add("write", id, offset, this.#blobs.push(bytesOf(data)) - 1);
    this.load += data.byteLength / BATCH_BYTES;
  }

  /** Gives its offset in the arena. @type {(data: Data, alignment: number) => number} */
  stage(data, alignment) {
    const offset = roundUp(this.#used, alignment);
    this.#staged.set(bytesOf(data), offset);
    this.#used = offset + data.byteLength;
    return offset;
  }

  /** @type {(launch: number, speed: Speed, ops: number) => void} */
  dispatch(launch, speed, ops) {
    this.#pass ??= [];
    if (this.#pass.push(launch) === 1) this.#commands.push(["run", this.#pass, null]);
    this.#charge(speed, ops);
  }

  /** A guess is put to the test at once. @type {(speed: Speed, ops: number) => void} */
  #charge(speed, ops) {
    this.#count++;
    this.#work.set(speed, (this.#work.get(speed) ?? 0) + ops);
    const least = speed.isGuessed && !speed.isMeasured ? 1 : 1 / BATCH_COMMANDS;
    this.load += Math.max(least, (speed.seconds * ops) / BATCH_SECONDS);
  }

  get #isCrowded() {
    return this.#used > ARENA_BYTES - (1 << 16) || this.prepared.ids.length > MOST_PREPARED;
  }

  /** An idle device is soon given something, so that it works while the rest is encoded. */
  get isFull() {
    const isAwaited = !this.executor.pacer.running && this.#count >= FIRST_BATCH;
    return this.load >= 1 || this.#isCrowded || isAwaited;
  }

  forgetPrepared() {
    for (const id of this.prepared.ids) this.add("destroy", id);
    this.prepared = new IdsByList();
  }

  async flush() {
    const fresh = this.#staged.subarray(this.#sent, this.#used);
    if (this.#isCrowded) this.forgetPrepared();
    if (!this.prepared.ids.length) this.#used = 0;
    const [commands, blobs, work] = [this.#commands, this.#blobs, this.#work];
    const [pipelines, ...rest] = inOrder(commands);
    if (fresh.length) rest[0].push(["write", this.arena, this.#sent, blobs.push(fresh) - 1]);
    [this.#commands, this.#blobs, this.#work, this.#pass] = [[], [], new Map(), null];
    [this.#sent, this.load, this.#count] = [this.#used, 0, 0];
    const unmeasured = [...work].filter(([speed]) => !speed.isMeasured);
    const mustWait =
      secondsOf(work) > LONG_SECONDS + BATCH_SECONDS ||
      secondsOf(unmeasured) >= BATCH_SECONDS / 2 ||
      unmeasured.some(([speed]) => speed.isGuessed);
    try {
      // Apart, or compiling would pass for the time of the kernels.
      if (pipelines.length) await this.#submit(pipelines, [], new Map(), true);
    } finally {
      if (commands.length) await this.#submit(rest.flat(), blobs, work, mustWait);
    }
  }

  /** Until the device has done everything, and has said whether it objects. */
  async wait() {
    await this.flush();
    await this.#timed(this.executor.wait());
    await this.executor.failures.throwAny();
  }

  /** Of what has been flushed. @type {(id: number, offset: number, into: Data) => Promise<void>} */
  read(id, offset, into) {
    return this.#timed(
      this.executor.read(id, offset, into.byteLength, (use) => use(bytesOf(into))),
    );
  }

  /** @type {(commands: Value[], blobs: Data[], work: Work, mustWait: boolean) => Promise<void>} */
  async #submit(commands, blobs, work, mustWait) {
    this.speeds.running.push([now(), work]);
    await this.#timed(this.executor.submit(commands, (at) => (use) => use(blobs[at])));
    if (mustWait) await this.#timed(this.executor.wait());
  }

  /** @param {Promise<void>} call */
  async #timed(call) {
    const since = now();
    await call;
    this.speeds.heard(this.executor.pacer.running, since);
  }
}

/** Each kind of resource before those that refer to it, and all before the work. @param {Value[]} commands */
function inOrder(commands) {
  const kinds = ["pipeline", "buffer", "group", "launch"];
  /** @type {Value[][]} */
  const parts = [[], [], [], [], []];
  for (const command of commands) parts.at(kinds.indexOf(command[0]))?.push(command);
  return parts;
}
