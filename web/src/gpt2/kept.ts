// Keeps the model's files for the next visit, in the origin's private file system.

import { fromFile, type Sources, TOKENIZER, WEIGHTS } from "./sources";

const FOLDER = "kernelpad-gpt2";

async function fileOf(name: string, create = false): Promise<FileSystemFileHandle> {
  const root = await navigator.storage.getDirectory();
  return (await root.getDirectoryHandle(FOLDER, { create })).getFileHandle(name, { create });
}

/** Null if there are none, or if the browser lends no storage. */
export async function keptFiles(): Promise<Sources | null> {
  const read = async (name: string) => (await fileOf(name)).getFile();
  const files = await Promise.all([read(WEIGHTS), read(TOKENIZER)]).catch(() => null);
  if (!files?.every((file) => file.size)) return null; // A first copy that was never finished.
  const remedy = "Remove the copy that this browser keeps, and get the files again.";
  const [weights, tokenizer] = files.map((file) => fromFile(file, remedy));
  return { weights, tokenizer };
}

export async function removeKept(): Promise<void> {
  const root = await navigator.storage.getDirectory();
  await root.removeEntry(FOLDER, { recursive: true }).catch((error: Error) => {
    if (error.name !== "NotFoundError") throw error;
  });
}

/**
 * Copies the weights as they stream past. The browser swaps a file in only when it is closed, so
 * until `finish` the kept files are the old ones. A failure, as of a full disk, only ends the copy.
 */
export class Copy {
  #file: Promise<FileSystemWritableFileStream | null> = fileOf(WEIGHTS, true)
    .then((file) => file.createWritable())
    .catch(() => null);

  readonly tap = new TransformStream<Uint8Array<ArrayBuffer>, Uint8Array<ArrayBuffer>>({
    transform: async (chunk, controller) => {
      await (await this.#file)?.write(chunk).catch(() => this.discard());
      controller.enqueue(chunk);
    },
  });

  /** True if both files are now kept. */
  async finish(tokenizer: string): Promise<boolean> {
    const weights = await this.#file;
    if (!weights) return false;
    try {
      const second = await (await fileOf(TOKENIZER, true)).createWritable();
      await second.write(tokenizer);
      await weights.close();
      await second.close();
      return true;
    } catch {
      return false;
    }
  }

  /** Does nothing to a finished copy. */
  async discard(): Promise<void> {
    const file = this.#file;
    this.#file = Promise.resolve(null);
    await (await file)?.abort().catch(() => {});
  }
}
