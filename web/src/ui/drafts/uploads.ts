// The bytes of uploaded arrays: at hand for a workspace's program, and in IndexedDB for drafts.

import { signal } from "@preact/signals-core";
import { randomId } from "../../random-id";
import type { Upload } from "../state/forms";

const DATABASE = "kernelpad";
const STORE = "uploads";

type State = "storing" | "stored" | "refused";

export class Uploads {
  /** By id. One that is missing here has not been offered to the browser yet. */
  readonly states = signal<Record<string, State>>({});
  readonly #held = new Map<string, Uint8Array>();
  #database: Promise<IDBDatabase> | undefined;

  add(file: string, bytes: Uint8Array): Upload {
    const id = randomId();
    this.#held.set(id, bytes);
    return { file, id, size: bytes.length };
  }

  /** Undefined until it is loaded, and if the browser no longer has it. */
  readonly bytesOf = ({ id }: Upload): Uint8Array | undefined => this.#held.get(id);

  async load(uploads: Upload[]): Promise<void> {
    for (const { id } of uploads.filter((upload) => !this.bytesOf(upload))) {
      const bytes = await this.#transact("readonly", (store) => store.get(id)).catch(() => null);
      if (!(bytes instanceof Uint8Array)) continue;
      this.#held.set(id, bytes);
      this.#note(id, "stored");
    }
  }

  /** With `anew`, also those that were stored before: another tab may have swept them away since. */
  store(uploads: Upload[], anew: boolean): void {
    for (const { id } of uploads) {
      if (!this.#held.has(id) || (id in this.states.peek() && !anew)) continue;
      this.#note(id, "storing");
      this.#transact("readwrite", (store) => store.put(this.#held.get(id), id)).then(
        () => this.#note(id, "stored"),
        () => this.#note(id, "refused"),
      );
    }
  }

  /** Frees the memory of all that can be loaded again, except for `kept`. */
  release(kept: Upload[]): void {
    for (const id of this.#held.keys())
      if (this.states.peek()[id] === "stored" && !kept.some((upload) => upload.id === id))
        this.#held.delete(id);
  }

  /** Deletes what no draft has any more. */
  async sweep(isWanted: (id: string) => boolean): Promise<void> {
    for (const id of await this.#transact("readonly", (store) => store.getAllKeys()))
      if (!isWanted(String(id))) await this.#transact("readwrite", (store) => store.delete(id));
  }

  #note(id: string, state: State): void {
    this.states.value = { ...this.states.peek(), [id]: state };
  }

  #connect(): Promise<IDBDatabase> {
    this.#database ??= new Promise((resolve, reject) => {
      const request = indexedDB.open(DATABASE, 1);
      request.onupgradeneeded = () => request.result.createObjectStore(STORE);
      request.onsuccess = () => {
        // As when the user clears the site's data.
        request.result.onclose = () => {
          this.#database = undefined;
        };
        resolve(request.result);
      };
      request.onerror = () => reject(request.error);
    });
    return this.#database;
  }

  async #transact<T>(
    mode: IDBTransactionMode,
    ask: (store: IDBObjectStore) => IDBRequest<T>,
  ): Promise<T> {
    const transaction = (await this.#connect()).transaction(STORE, mode);
    const request = ask(transaction.objectStore(STORE));
    // Then it goes through even if the page is closed now.
    transaction.commit();
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  }
}
