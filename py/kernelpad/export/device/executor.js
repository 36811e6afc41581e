// Carries out batches of commands, for the page and for exported modules. It creates, binds,
// dispatches and copies, and knows nothing of programs.

/** @import { Command, Launch, Lend, Pipeline, Source } from "./commands" */

import { Failures, GpuError } from "./failures.js";
import { COMPUTE_STAGE, COPY_DST, COPY_SRC, STORAGE, UNIFORM } from "./flags.js";
import { Pacer } from "./pacer.js";
import { readBack } from "./readback.js";

/** Bounds the staging memory of a download. */
const READ_CHUNK_BYTES = 32 << 20;

export class Executor {
  /** Counts up for ever. */
  dispatches = 0;
  /** By id. @type {Map<number, any>} */
  resources = new Map();
  /** @type {GPUCommandEncoder | null} */
  #encoder = null;
  /** @type {GPUBuffer[]} */
  #doomed = [];

  /** @param {GPUDevice} device @param {boolean} isSoftware @param {string} remedy If it is lost. */
  constructor(device, isSoftware, remedy) {
    this.device = device;
    this.failures = new Failures(device, remedy);
    this.pacer = new Pacer(device.queue, isSoftware);
  }

  /** @type {(commands: Command[], blobs: (index: number) => Lend) => Promise<void>} */
  async submit(commands, blobs) {
    this.failures.watch(() => {
      try {
        for (const command of commands) this.#execute(command, blobs);
      } finally {
        this.flush();
      }
    });
    await this.pacer.submitted();
    await this.failures.throwKnown();
  }

  /** @type {(id: number, offset: number, size: number, into: Lend) => Promise<void>} */
  async read(id, offset, size, into) {
    for (let start = 0; start < size; start += READ_CHUNK_BYTES) {
      const length = Math.min(READ_CHUNK_BYTES, size - start);
      const words = 4 * Math.ceil(length / 4);
      await this.confirmed(() =>
        readBack(this.device, this.buffer(id), offset + start, words, (bytes) =>
          into((target) => target.set(new Uint8Array(bytes, 0, length), start)),
        ),
      );
    }
  }

  async wait() {
    if (this.pacer.pace !== "abandon") await this.pacer.drain();
    await this.failures.throwKnown();
  }

  /** @type {(id: number) => GPUBuffer} */
  buffer(id) {
    return this.#get(id);
  }

  /**
   * The result of `work`, unless WebGPU objects to it or to anything before it.
   * @type {<T>(work: () => Promise<T>) => Promise<T>}
   */
  async confirmed(work) {
    const result = this.failures.watch(work);
    await Promise.allSettled([result]);
    await this.failures.throwAny();
    return result;
  }

  /** @type {(command: Command, blobs: (index: number) => Lend) => void} */
  #execute(command, blobs) {
    switch (command[0]) {
      case "buffer": {
        const [, id, size] = command;
        const usage = STORAGE | UNIFORM | COPY_SRC | COPY_DST;
        this.resources.set(id, this.device.createBuffer({ size, usage }));
        break;
      }
      case "destroy": {
        const resource = this.resources.get(command[1]);
        if (resource?.destroy) this.#doomed.push(resource);
        this.resources.delete(command[1]);
        break;
      }
      case "write": {
        const [, id, offset, blob] = command;
        // A write goes straight to the queue, and would overtake what is only encoded.
        this.flush();
        blobs(blob)((bytes) => this.device.queue.writeBuffer(this.buffer(id), offset, bytes));
        break;
      }
      case "clear":
        this.#encode().clearBuffer(this.buffer(command[1]));
        break;
      case "copy": {
        const [, source, from, target, to, size] = command;
        this.#encode().copyBufferToBuffer(this.buffer(source), from, this.buffer(target), to, size);
        break;
      }
      case "pipeline": {
        const [, id, ...source] = command;
        this.resources.set(id, this.#createPipeline(id, ...source));
        break;
      }
      case "group": {
        const [, id, pipeline, buffers] = command;
        const entries = buffers.map(([buffer, size], binding) => ({
          binding,
          resource: { buffer: this.buffer(buffer), size },
        }));
        const { layout } = this.#get(pipeline);
        this.resources.set(id, this.device.createBindGroup({ layout, entries }));
        break;
      }
      case "launch": {
        const [, id, pipeline, group, offsets, ...grid] = command;
        const { compute } = this.#get(pipeline);
        this.resources.set(id, { compute, group: this.#get(group), offsets, grid });
        break;
      }
      case "run":
        this.run(command[1], command[2]);
        break;
      default:
        throw new GpuError(`Unknown device command ${command[0]}.`);
    }
  }

  /** @type {(id: number, ...source: Source) => Pipeline} */
  #createPipeline(id, code, entryPoint, constants, bindings) {
    const module = this.device.createShaderModule({ code });
    this.failures.expect(
      module.getCompilationInfo().then(({ messages }) => {
        const error = messages.find(({ type }) => type === "error");
        return error ? new GpuError(error.message, id, error.lineNum || undefined) : null;
      }),
    );
    const layout = this.device.createBindGroupLayout({
      entries: bindings.map((type, binding) => ({
        binding,
        visibility: COMPUTE_STAGE,
        buffer: { type, hasDynamicOffset: type === "uniform" },
      })),
    });
    const create = () =>
      this.device.createComputePipeline({
        layout: this.device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        compute: { module, entryPoint, constants },
      });
    return { layout, compute: this.failures.watch(create, id) };
  }

  /**
   * In one compute pass. Only a subclass has timers.
   * @type {(ids: number[], timer: number | null, descriptor?: GPUComputePassDescriptor) => void}
   */
  run(ids, _timer, descriptor = {}) {
    /** @type {Launch[]} */
    const launches = ids.map((id) => this.#get(id));
    const pass = this.#encode().beginComputePass(descriptor);
    /** @type {Launch | undefined} */
    let previous;
    for (const launch of launches) {
      if (launch.compute !== previous?.compute) pass.setPipeline(launch.compute);
      if (launch !== previous) pass.setBindGroup(0, launch.group, launch.offsets);
      pass.dispatchWorkgroups(...launch.grid);
      previous = launch;
    }
    pass.end();
    this.dispatches += launches.length;
  }

  #encode() {
    this.#encoder ??= this.device.createCommandEncoder();
    return this.#encoder;
  }

  flush() {
    if (this.#encoder) this.device.queue.submit([this.#encoder.finish()]);
    this.#encoder = null;
    for (const buffer of this.#doomed.splice(0)) buffer.destroy();
  }

  /** @param {number} id */
  #get(id) {
    if (!this.resources.has(id)) throw this.failures.lost ?? new GpuError(`No GPU resource ${id}.`);
    return this.resources.get(id);
  }
}
