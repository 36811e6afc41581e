// Drives static/models/gpt2.mlir as `kernelpad export` wrote it. This code computes nothing.

import type * as Module from "../../../py/kernelpad/export/module";
import type { ByteReader } from "./bytes";
import { FLOAT_BYTES, type Shapes, type Stretch } from "./checkpoint";

export type Exported = typeof Module;

/** The tokens that `@step` takes while it is reading. */
const BLOCK = 16;
/** The browser keeps a copy of each write until the GPU has taken it. */
const BYTES_IN_FLIGHT = 32 << 20;
/** Between looks at the text, the host prepares one step while the GPU runs another. */
const LOOK_MS = 30;

export function shapesOf({ signature }: Exported): Shapes {
  const arrays = signature.parameters.filter((each) => each.isArray);
  return new Map(arrays.map(({ name, shape }) => [name!, shape as number[]]));
}

export class Model {
  /** The most tokens in a text. */
  readonly context: number;
  readonly #names: string[];
  readonly arrays: Record<string, Module.DeviceArray<ArrayBufferView>> = {};

  /** Its weights are zeros until `upload`. */
  constructor(
    exported: Exported,
    readonly program: Module.Program,
  ) {
    for (const [name, shape] of shapesOf(exported)) {
      this.arrays[name] = program.array(name, { shape });
    }
    this.#names = exported.signature.parameters.map(({ name }) => name!);
    this.context = this.arrays.text.shape[0] - 1;
  }

  async upload(file: ByteReader, stretches: Stretch[], onProgress: (share: number) => void) {
    const size = stretches.at(-1)!.end;
    let settled = 0;
    for (const { start, end, to } of stretches) {
      await file.skipTo(start);
      for await (const piece of file.upTo(end)) {
        if (to) {
          const before = (file.position - piece.length - start) / FLOAT_BYTES;
          const floats = new Float32Array(piece.buffer, 0, piece.length / FLOAT_BYTES);
          await this.arrays[to.argument].write(floats, to.firstElement + before);
        }
        if (file.position - settled > BYTES_IN_FLIGHT) {
          await this.program.finish();
          settled = file.position;
        }
        onProgress(file.position / size);
      }
    }
    await this.program.finish();
  }

  /** Takes all but the last token into the cache. Yields the share that is done. */
  async *read(prompt: number[]): AsyncGenerator<number> {
    await this.arrays.text.write(Int32Array.from(prompt));
    for (let position = 0; position < prompt.length - 1; position += BLOCK) {
      yield position / prompt.length;
      await this.#step({ position, reading: true, temperature: 0, seed: 0 });
      await this.program.finish();
    }
  }

  /** Goes on from a prompt that it has `read`, for `most` tokens or until the text is full. */
  async *write(prompt: number[], temperature: number, most: number): AsyncGenerator<number> {
    const end = Math.min(this.context, prompt.length - 1 + most);
    let [position, steps] = [prompt.length - 1, 1];
    while (position < end) {
      const [first, begun] = [position, performance.now()];
      for (const seed of crypto.getRandomValues(new Int32Array(Math.min(steps, end - first)))) {
        await this.#step({ position: position++, reading: false, temperature, seed });
      }
      const { data } = await this.arrays.text.read();
      steps = Math.ceil((steps * LOOK_MS) / Math.max(performance.now() - begun, LOOK_MS / 2));
      yield* (data as Int32Array).subarray(first + 1, position + 1);
    }
  }

  /** Sends it, and does not wait for the GPU. */
  #step(scalars: Record<string, number | boolean>) {
    return this.program.keep(...this.#names.map((name) => this.arrays[name] ?? scalars[name]));
  }
}
