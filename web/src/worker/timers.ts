// Times compute passes: by the GPU's timestamps where the adapter has them, else by the wall clock.

import { readBack } from "../../../py/kernelpad/export/device/readback.js";

/** A timer's id, and the milliseconds of one of its passes. */
export type Lap = [timer: number, ms: number];

export interface Timers {
  /** Has `encode` record one pass with the given descriptor, and times that pass. */
  time(timer: number, encode: (descriptor: GPUComputePassDescriptor) => void): void;
  /** Waits for the passes timed since the last call, all of which must be submitted. */
  collect(): Promise<Lap[]>;
}

export function createTimers(device: GPUDevice, flush: () => void): Timers {
  return device.features.has("timestamp-query")
    ? new TimestampTimers(device)
    : new WallTimers(device.queue, flush);
}

const PASSES_PER_SET = 256;
const BYTES_PER_PASS = 2 * BigInt64Array.BYTES_PER_ELEMENT;

class TimestampTimers implements Timers {
  #sets: GPUQuerySet[] = [];
  #timers: number[] = [];

  constructor(private readonly device: GPUDevice) {}

  time(timer: number, encode: (descriptor: GPUComputePassDescriptor) => void): void {
    const slot = this.#timers.length % PASSES_PER_SET;
    if (slot === 0) {
      this.#sets.push(this.device.createQuerySet({ type: "timestamp", count: 2 * PASSES_PER_SET }));
    }
    this.#timers.push(timer);
    encode({
      timestampWrites: {
        querySet: this.#sets.at(-1)!,
        beginningOfPassWriteIndex: 2 * slot,
        endOfPassWriteIndex: 2 * slot + 1,
      },
    });
  }

  async collect(): Promise<Lap[]> {
    const sets = this.#sets.splice(0);
    const timers = this.#timers.splice(0);
    if (timers.length === 0) return [];
    const resolved = this.device.createBuffer({
      size: timers.length * BYTES_PER_PASS,
      usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC,
    });
    const encoder = this.device.createCommandEncoder();
    for (const [index, set] of sets.entries()) {
      const first = index * PASSES_PER_SET;
      const passes = Math.min(PASSES_PER_SET, timers.length - first);
      encoder.resolveQuerySet(set, 0, 2 * passes, resolved, first * BYTES_PER_PASS);
    }
    this.device.queue.submit([encoder.finish()]);
    try {
      return await readBack(this.device, resolved, 0, resolved.size, (bytes) => {
        const ns = new BigInt64Array(bytes);
        // A GPU may reset its counter between two timestamps.
        return timers.map((timer, i) => [
          timer,
          Math.max(0, Number(ns[2 * i + 1] - ns[2 * i]) / 1e6),
        ]);
      });
    } finally {
      for (const resource of [resolved, ...sets]) resource.destroy();
    }
  }
}

class WallTimers implements Timers {
  #laps: Promise<Lap>[] = [];

  constructor(
    private readonly queue: GPUQueue,
    private readonly flush: () => void,
  ) {}

  time(timer: number, encode: (descriptor: GPUComputePassDescriptor) => void): void {
    const start = this.#whenIdle();
    encode({});
    const times = Promise.all([start, this.#whenIdle()]);
    this.#laps.push(times.then(([from, to]) => [timer, to - from]));
  }

  collect(): Promise<Lap[]> {
    return Promise.all(this.#laps.splice(0));
  }

  #whenIdle(): Promise<number> {
    this.flush();
    const now = () => performance.now();
    return this.queue.onSubmittedWorkDone().then(now, now);
  }
}
