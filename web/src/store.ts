// The browser's storage, which may be full or blocked, and which other tabs and other releases write
// to as well. An entry is a JSON object under a key of its own, so tabs never write over each other's.

import { isObject } from "./link";

export const VERSION = 1;

export type Stored =
  | { is: "missing" | "blocked" }
  /** Of a version that this release does not know. It is never written over or removed. */
  | { is: "foreign" }
  | { is: "damaged"; text: string }
  | { is: "sound"; text: string; fields: Record<string, unknown> };

/** Why a change was not made. */
export type Refusal = "full" | "blocked" | "foreign";

export class Store {
  /** `area` is a name, because merely reading `localStorage` throws where it is blocked. */
  constructor(
    private readonly prefix: string,
    private readonly area: "localStorage" | "sessionStorage" = "localStorage",
  ) {}

  /** Of all entries, sound or not. Null where storage is blocked. */
  ids(): string[] | null {
    try {
      const keys = Object.keys(window[this.area]).filter((key) => key.startsWith(this.prefix));
      return keys.map((key) => key.slice(this.prefix.length));
    } catch {
      return null;
    }
  }

  read(id: string): Stored {
    const text = this.readText(id);
    if (typeof text !== "string") return { is: text === null ? "missing" : "blocked" };
    const json = parseJson(text);
    if (!isObject(json) || json.version === undefined) return { is: "damaged", text };
    const { version, ...fields } = json;
    return version === VERSION ? { is: "sound", text, fields } : { is: "foreign" };
  }

  /** Null removes the entry. */
  write(id: string, fields: object | null): Refusal | null {
    if (this.read(id).is === "foreign") return "foreign";
    return this.writeText(id, fields && JSON.stringify({ version: VERSION, ...fields }));
  }

  /** As it is stored. Null if it is missing, and undefined where storage is blocked. */
  readText(id: string): string | null | undefined {
    try {
      return window[this.area].getItem(this.prefix + id);
    } catch {
      return undefined;
    }
  }

  /** For a bare word, which has no version. */
  writeText(id: string, text: string | null): Refusal | null {
    try {
      if (text === null) window[this.area].removeItem(this.prefix + id);
      else window[this.area].setItem(this.prefix + id, text);
      return null;
    } catch (error) {
      const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
      return isFull ? "full" : "blocked";
    }
  }
}

export function explain(refusal: Refusal): string {
  return refusal === "foreign"
    ? "A newer Kernelpad has saved its own in that place."
    : `This browser's storage is ${refusal}.`;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
