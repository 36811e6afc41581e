// The executor of exported modules, with what only the page needs: it has the device to itself, it
// times passes, and it stops runs halfway.

import { Executor as Shared } from "../../../py/kernelpad/export/device/executor.js";
import { type GpuError, gpuError } from "../../../py/kernelpad/export/device/failures.js";
import { createTimers, type Lap, type Timers } from "./timers";

export type { Command, Lend } from "../../../py/kernelpad/export/device/commands";
export { GpuError } from "../../../py/kernelpad/export/device/failures.js";
export type { Pace } from "../../../py/kernelpad/export/device/pacer.js";

export class Executor extends Shared {
  readonly #timers: Timers;

  constructor(device: GPUDevice, isSoftware = true) {
    super(device, isSoftware, "Run again to get a new one, or reload the page.");
    this.#timers = createTimers(device, () => this.flush());
    // Safari 26 has no `onuncapturederror`, and sends one event for each `addEventListener`.
    const report = ({ error }: GPUUncapturedErrorEvent) => {
      this.failures.expect(Promise.resolve(gpuError(error, error instanceof GPUOutOfMemoryError)));
      device.addEventListener("uncapturederror", report);
    };
    device.addEventListener("uncapturederror", report);
  }

  override run(ids: number[], timer: number | null): void {
    if (timer === null) super.run(ids, null);
    else this.#timers.time(timer, (descriptor) => super.run(ids, null, descriptor));
  }

  async finish(): Promise<Lap[]> {
    if (this.pacer.pace !== "exact") return this.failures.throwKnown().then(() => []);
    const [laps] = await this.confirmed(() =>
      Promise.all([this.#timers.collect(), this.pacer.drain()]),
    );
    return laps;
  }

  /** The result of `work`, unless WebGPU objects to it. Other work's errors are left for its owner. */
  async judge<T>(work: () => Promise<T>): Promise<T> {
    const { failures } = this;
    const verdict = Promise.withResolvers<GpuError | null>();
    const result = failures.scoped(work, verdict.resolve);
    const [error] = await Promise.all([verdict.promise, result.catch(() => {})]);
    if (failures.lost ?? error) throw failures.lost ?? error;
    return result;
  }

  /** Drops the errors and times that an abandoned run left behind. */
  reset(): void {
    this.#timers.collect().catch(() => {});
    this.failures.forget();
  }
}
