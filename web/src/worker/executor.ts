// Carries out the command batches that `py/kernelpad/runtime/device.py` defines. It creates, binds,
// dispatches and copies, and knows nothing of programs.

import { Failures, GpuError } from "./failures";
import { Pacer } from "./pacer";
import { readBack } from "./readback";
import { createTimers, type Lap, type Timers } from "./timers";

export type Command =
  | ["buffer", id: number, bytes: number]
  | ["destroy", id: number]
  | ["write", buffer: number, offset: number, blob: number]
  | ["clear", buffer: number]
  | ["copy", source: number, offset: number, target: number, offset: number, bytes: number]
  | ["pipeline", id: number, ...Shader]
  | ["group", id: number, pipeline: number, buffers: [buffer: number, bytes: number][]]
  | ["launch", id: number, pipeline: number, group: number, offsets: number[], ...Grid]
  | ["run", launches: number[], timer: number | null];

type Grid = [x: number, y: number, z: number];
type Shader = [
  code: string,
  entryPoint: string,
  constants: Record<string, number>,
  bindings: GPUBufferBindingType[],
];

/** Bytes that belong to someone else, who lends them for the length of one call. */
export type Lend = (use: (bytes: Uint8Array<ArrayBuffer>) => void) => void;

interface Pipeline {
  compute: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

interface Launch {
  compute: GPUComputePipeline;
  group: GPUBindGroup;
  offsets: number[];
  grid: Grid;
}

/** Bounds the staging memory of a download. */
const READ_CHUNK_BYTES = 32 << 20;

export class Executor {
  readonly failures: Failures;
  readonly pacer: Pacer;
  /** Counts up for ever. */
  dispatches = 0;
  readonly #timers: Timers;
  readonly #resources = new Map<number, GPUBuffer | Pipeline | GPUBindGroup | Launch>();
  #encoder: GPUCommandEncoder | null = null;
  #doomed: GPUBuffer[] = [];

  constructor(
    readonly device: GPUDevice,
    isSoftware = true,
  ) {
    this.failures = new Failures(device);
    this.pacer = new Pacer(device.queue, isSoftware);
    this.#timers = createTimers(device, () => this.#flush());
  }

  async submit(commands: Command[], blobs: (index: number) => Lend): Promise<void> {
    this.failures.watch(() => {
      try {
        for (const command of commands) this.#execute(command, blobs);
      } finally {
        this.#flush();
      }
    });
    await this.pacer.submitted();
    await this.failures.throwKnown();
  }

  async read(id: number, offset: number, size: number, into: Lend): Promise<void> {
    for (let start = 0; start < size; start += READ_CHUNK_BYTES) {
      const length = Math.min(READ_CHUNK_BYTES, size - start);
      const copyOut = (bytes: ArrayBuffer) =>
        into((target) => target.set(new Uint8Array(bytes, 0, length), start));
      const words = 4 * Math.ceil(length / 4);
      await this.#confirmed(() =>
        readBack(this.device, this.buffer(id), offset + start, words, copyOut),
      );
    }
  }

  async wait(): Promise<void> {
    if (this.pacer.pace !== "abandon") await this.pacer.drain();
    await this.failures.throwKnown();
  }

  async finish(): Promise<Lap[]> {
    if (this.pacer.pace !== "exact") return this.failures.throwKnown().then(() => []);
    const [laps] = await this.#confirmed(() =>
      Promise.all([this.#timers.collect(), this.pacer.drain()]),
    );
    return laps;
  }

  /** Drops the errors and times that an abandoned run left behind. */
  reset(): void {
    this.#timers.collect().catch(() => {});
    this.failures.forget();
  }

  buffer(id: number): GPUBuffer {
    return this.#get(id);
  }

  /** The result of `work`, unless WebGPU objects to it or to anything before it. */
  async #confirmed<T>(work: () => Promise<T>): Promise<T> {
    const result = this.failures.watch(work);
    await Promise.allSettled([result]);
    await this.failures.throwAny();
    return result;
  }

  #execute(command: Command, blobs: (index: number) => Lend): void {
    switch (command[0]) {
      case "buffer": {
        const [, id, size] = command;
        const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
        const usage = STORAGE | UNIFORM | COPY_SRC | COPY_DST;
        this.#resources.set(id, this.device.createBuffer({ size, usage }));
        break;
      }
      case "destroy": {
        const resource = this.#resources.get(command[1]);
        if (resource instanceof GPUBuffer) this.#doomed.push(resource);
        this.#resources.delete(command[1]);
        break;
      }
      case "write": {
        const [, id, offset, blob] = command;
        // A write goes straight to the queue, and would overtake what is only encoded.
        this.#flush();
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
        const [, id, ...shader] = command;
        this.#resources.set(id, this.#createPipeline(id, ...shader));
        break;
      }
      case "group": {
        const [, id, pipeline, buffers] = command;
        const entries = buffers.map(([buffer, size], binding) => ({
          binding,
          resource: { buffer: this.buffer(buffer), size },
        }));
        const { layout } = this.#get<Pipeline>(pipeline);
        this.#resources.set(id, this.device.createBindGroup({ layout, entries }));
        break;
      }
      case "launch": {
        const [, id, pipeline, group, offsets, ...grid] = command;
        const { compute } = this.#get<Pipeline>(pipeline);
        this.#resources.set(id, { compute, group: this.#get(group), offsets, grid });
        break;
      }
      case "run": {
        const [, ids, timer] = command;
        const launches = ids.map((id) => this.#get<Launch>(id));
        if (timer === null) this.#dispatch(launches, {});
        else this.#timers.time(timer, (descriptor) => this.#dispatch(launches, descriptor));
        break;
      }
      default:
        throw new GpuError(`Unknown device command ${command[0]}.`);
    }
  }

  #createPipeline(id: number, ...[code, entryPoint, constants, bindings]: Shader): Pipeline {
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
        visibility: GPUShaderStage.COMPUTE,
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

  #dispatch(launches: Launch[], descriptor: GPUComputePassDescriptor): void {
    const pass = this.#encode().beginComputePass(descriptor);
    let previous: Launch | undefined;
    for (const launch of launches) {
      if (launch.compute !== previous?.compute) pass.setPipeline(launch.compute);
      if (launch !== previous) pass.setBindGroup(0, launch.group, launch.offsets);
      pass.dispatchWorkgroups(...launch.grid);
      previous = launch;
    }
    pass.end();
    this.dispatches += launches.length;
  }

  #encode(): GPUCommandEncoder {
    this.#encoder ??= this.device.createCommandEncoder();
    return this.#encoder;
  }

  #flush(): void {
    if (this.#encoder) this.device.queue.submit([this.#encoder.finish()]);
    this.#encoder = null;
    for (const buffer of this.#doomed.splice(0)) buffer.destroy();
  }

  #get<Resource>(id: number): Resource {
    if (!this.#resources.has(id))
      throw this.failures.lost ?? new GpuError(`No GPU resource ${id}.`);
    return this.#resources.get(id) as Resource;
  }
}
