// The bytes of uploaded arrays: at hand for the program on the page, and in IndexedDB for drafts.

import { signal } from "@preact/signals-core";
import type { Upload } from "../state/forms";

const DATABASE = "kernelpad";
const STORE = "uploads";

const held = new Map<string, Uint8Array>();
/** By id. One that is missing here has not been offered to the browser yet. */
export const uploadStates = signal<Record<string, "storing" | "stored" | "refused">>({});

let database: Promise<IDBDatabase> | undefined;

function connect(): Promise<IDBDatabase> {
  database ??= new Promise((resolve, reject) => {
    const request = indexedDB.open(DATABASE, 1);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    request.onsuccess = () => {
      // As when the user clears the site's data.
      request.result.onclose = () => {
        database = undefined;
      };
      resolve(request.result);
    };
    request.onerror = () => reject(request.error);
  });
  return database;
}

async function transact<T>(
  mode: IDBTransactionMode,
  ask: (store: IDBObjectStore) => IDBRequest<T>,
): Promise<T> {
  const transaction = (await connect()).transaction(STORE, mode);
  const request = ask(transaction.objectStore(STORE));
  // Then it goes through even if the page is closed now.
  transaction.commit();
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

function note(id: string, state: (typeof uploadStates.value)[string]): void {
  uploadStates.value = { ...uploadStates.peek(), [id]: state };
}

export const newId = (): string => crypto.getRandomValues(new Uint32Array(2)).join("-");

export function addUpload(file: string, bytes: Uint8Array): Upload {
  const id = newId();
  held.set(id, bytes);
  return { file, id, size: bytes.length };
}

/** Undefined until it is loaded, and if the browser no longer has it. */
export const bytesOf = ({ id }: Upload): Uint8Array | undefined => held.get(id);

export async function loadUploads(uploads: Upload[]): Promise<void> {
  for (const { id } of uploads.filter((upload) => !bytesOf(upload))) {
    const bytes = await transact("readonly", (store) => store.get(id)).catch(() => null);
    if (!(bytes instanceof Uint8Array)) continue;
    held.set(id, bytes);
    note(id, "stored");
  }
}

/** With `anew`, also those that were stored before: another tab may have swept them away since. */
export function storeUploads(uploads: Upload[], anew: boolean): void {
  for (const { id } of uploads) {
    if (!held.has(id) || (id in uploadStates.peek() && !anew)) continue;
    note(id, "storing");
    transact("readwrite", (store) => store.put(held.get(id), id)).then(
      () => note(id, "stored"),
      () => note(id, "refused"),
    );
  }
}

/** Frees the memory of all that can be loaded again, except for `kept`. */
export function releaseUploads(kept: Upload[]): void {
  for (const id of held.keys())
    if (uploadStates.peek()[id] === "stored" && !kept.some((upload) => upload.id === id))
      held.delete(id);
}

/** Deletes what no draft has any more. */
export async function sweepUploads(isWanted: (id: string) => boolean): Promise<void> {
  for (const id of await transact("readonly", (store) => store.getAllKeys()))
    if (!isWanted(String(id))) await transact("readwrite", (store) => store.delete(id));
}
