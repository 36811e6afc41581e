// Takes the two files to a model that is ready to write, or says what is wrong with them.

import { ByteReader, CutShort } from "./bytes";
import { stretchesOf, WrongFile } from "./checkpoint";
import type { Copy } from "./kept";
import { type Exported, Model, shapesOf } from "./model";
import type { Source, Sources } from "./sources";
import { Vocabulary } from "./vocabulary";

/** Set by the build; relative to this script. */
declare const MODEL_SCRIPT: string;

export interface Loaded {
  model: Model;
  vocabulary: Vocabulary;
  isKept: boolean;
}

interface Options {
  signal: AbortSignal;
  /** Null for files that are kept already. */
  copy: Copy | null;
  /** Called when the files look right, before the weights take their room on the GPU. */
  onAccepted(): void;
  onProgress(share: number): void;
}

export async function load({ weights, tokenizer }: Sources, options: Options): Promise<Loaded> {
  const { signal, copy } = options;
  const exported: Exported = await import(new URL(MODEL_SCRIPT, import.meta.url).href);
  const shapes = shapesOf(exported);
  // First, so that a browser without WebGPU downloads nothing.
  const program = await exported.load();
  let file: ByteReader | undefined;
  try {
    const json = await blaming(tokenizer, async () => textOf(await opened(tokenizer, signal)));
    const words = shapes.get("logits")![0];
    const vocabulary = await blaming(tokenizer, async () => new Vocabulary(json, words));
    const model = await blaming(weights, async () => {
      const stream = await opened(weights, signal);
      file = new ByteReader(copy ? stream.pipeThrough(copy.tap) : stream);
      const stretches = await stretchesOf(file, shapes);
      options.onAccepted();
      const model = new Model(exported, program);
      await model.upload(file, stretches, options.onProgress);
      await file.skipRest();
      return model;
    });
    return { model, vocabulary, isKept: copy ? await copy.finish(json) : true };
  } catch (error) {
    program.dispose();
    throw error;
  } finally {
    file?.close();
    await copy?.discard();
  }
}

/** However its bytes break off, its reader gets a `CutShort`. */
async function opened(source: Source, signal: AbortSignal) {
  const chunks = (await source.open(signal)).getReader();
  return new ReadableStream<Uint8Array<ArrayBuffer>>({
    async pull(controller) {
      const { done, value } = await chunks.read().catch(() => Promise.reject(new CutShort()));
      signal.throwIfAborted();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => chunks.cancel(),
  });
}

async function textOf(stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<string> {
  let text = "";
  const write = (part: string) => {
    text += part;
  };
  await stream.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  return text;
}

async function blaming<T>({ name, remedy }: Source, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof CutShort) throw new Error(`${name} is cut short. ${remedy}`);
    if (!(error instanceof WrongFile)) throw error;
    throw new Error(`${name} is not a file of GPT-2 (124M): ${error.message}. ${remedy}`);
  }
}
