// Collects the errors that WebGPU reports late, so that each one reaches the user.

/** @typedef {Promise<GpuError | null>} Report */

export class GpuError extends Error {
  /** @param {string} message @param {number} [pipeline] @param {number} [shaderLine] */
  constructor(message, pipeline, shaderLine) {
    super(message);
    this.pipeline = pipeline;
    this.shaderLine = shaderLine;
  }
}

/** @type {GPUErrorFilter[]} */
const SCOPES = ["validation", "internal", "out-of-memory"];

export class Failures {
  /** Set for good once the device is lost. @type {GpuError | null} */
  lost = null;
  /** Never rejects, and holds the earliest error: later ones mostly follow from it. @type {Report} */
  #verdict = Promise.resolve(null);
  /** Replaced by `forget`, so that reports from before it mark nothing. */
  #known = { failed: false };

  /** @param {GPUDevice} device @param {string} remedy For when it is lost. */
  constructor(device, remedy) {
    this.device = device;
    device.lost.then(({ message, reason }) => {
      const cause = message.trim().replace(/\.$/, "") || reason;
      this.lost = new GpuError(`The GPU device was lost (${cause}). ${remedy}`);
    });
  }

  /**
   * Does `work`, and notes what WebGPU later says against it, as a fault of `pipeline` if given.
   * @type {<T>(work: () => T, pipeline?: number) => T}
   */
  watch(work, pipeline) {
    return this.scoped(work, (report) => this.expect(report), pipeline);
  }

  /** @param {Report} report */
  expect(report) {
    const settled = report.catch((error) => new GpuError(error.message));
    const known = this.#known;
    this.#verdict = this.#verdict.then(async (earlier) => {
      const error = earlier ?? (await settled);
      known.failed = error !== null;
      return error;
    });
  }

  /** Throws what is known to have failed, without waiting for reports that are still out. */
  async throwKnown() {
    if (this.#known.failed || this.lost) await this.throwAny();
  }

  /** Throws if anything since the last throw has failed. */
  async throwAny() {
    const verdict = this.#verdict;
    this.forget();
    const error = await verdict;
    if (this.lost ?? error) throw this.lost ?? error;
  }

  forget() {
    this.#verdict = Promise.resolve(null);
    this.#known = { failed: false };
  }

  /** @type {<T>(work: () => T, onReport: (report: Report) => void, pipeline?: number) => T} */
  scoped(work, onReport, pipeline) {
    for (const scope of SCOPES) this.device.pushErrorScope(scope);
    try {
      return work();
    } finally {
      // The innermost scope is out-of-memory, which is the cause when it comes with others.
      const errors = Promise.all(SCOPES.map(() => this.device.popErrorScope()));
      onReport(errors.then((found) => gpuError(found.find(Boolean), !!found[0], pipeline)));
    }
  }
}

/**
 * @type {(error: GPUError | null | undefined, isOutOfMemory: boolean, pipeline?: number)
 *   => GpuError | null}
 */
export function gpuError(error, isOutOfMemory, pipeline) {
  if (!error) return null;
  const cause = isOutOfMemory ? "The GPU is out of memory" : "WebGPU error";
  return new GpuError(`${cause}: ${error.message.trim()}`, pipeline);
}
