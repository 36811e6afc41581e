// Share links: `#v1.` + base64url of raw-deflated JSON. The format is in docs/links.md.

import type { Input, Options, Triple } from "./protocol";

/** With only `bind`, the argument starts as its default. A shape that `follows` was not typed. */
export type LinkedInput = (Input | object) & { bind?: string; follows?: boolean };

export interface Shared extends Omit<Options, "staged"> {
  source: string;
  /** The user's passes. It is code, which only `sandbox/` runs, and only when the reader asks. */
  python?: string;
  entry?: string;
  /** By position. An uploaded array does not fit a link: `encodeLink` leaves `null` for it. */
  inputs?: (LinkedInput | null)[];
  grid?: Triple;
  block?: Triple;
  /** The page's own state. Its fields come from a stranger, so its reader checks them. */
  view?: Record<string, unknown>;
}

const VERSION = 1;
const MAX_JSON_BYTES = 4 << 20;
/** Deflate expands at most about a thousandfold, so one slice cannot overshoot the limit by much. */
const SLICE_BYTES = 4096;

const PROBLEMS = {
  truncated: "This link is cut short. Ask for it again, and copy all of it.",
  damaged: "This link is damaged. Ask for it again.",
  oversized: `A link has a limit of ${MAX_JSON_BYTES >> 20} MB. Share the file instead.`,
  future: "This link was made by a newer Kernelpad. Update the page, then open it again.",
};

/** Its message is for the user. */
export class LinkError extends Error {
  constructor(readonly problem: keyof typeof PROBLEMS) {
    super(PROBLEMS[problem]);
  }
}

/** Gives the fragment, with its `#`. */
export function encodeLink(shared: Shared): Promise<string> {
  const inputs = shared.inputs?.map((input) => (input && "npy" in input ? null : input));
  return encodeFragment("v", VERSION, { ...shared, inputs });
}

/** Takes `location.hash`. Gives `null` for a fragment that is not a share link. */
export function decodeLink(fragment: string): Promise<Shared | null> {
  return decodeFragment(fragment, "v", VERSION, checked);
}

/** The options among `stored` that differ from their defaults. Unknown values are left out. */
export function optionsOf(stored: { [name in keyof Options]?: unknown }): Options {
  const part = Number.isSafeInteger(stored.part) ? (stored.part as number) : 0;
  return {
    ...(stored.float === "strict" && { float: "strict" }),
    ...(stored.f64 === "f32" && { f64: "f32" }),
    ...(part > 0 && { part }),
    ...(isWritten(stored.passes) && { passes: stored.passes }),
  };
}

export const isWritten = (text: unknown): text is string =>
  typeof text === "string" && text.trim() !== "";

export async function encodeFragment(
  prefix: string,
  version: number,
  content: object,
): Promise<string> {
  const json = new Blob([JSON.stringify(content)]);
  if (json.size > MAX_JSON_BYTES) throw new LinkError("oversized");
  const deflated = json.stream().pipeThrough(new CompressionStream("deflate-raw"));
  const bytes = new Uint8Array(await new Response(deflated).arrayBuffer());
  return `#${prefix}${version}.${toBase64Url(bytes)}`;
}

// `Uint8Array` has its own base64 only from Safari 18.2 and Chrome 140.
function toBase64Url(bytes: Uint8Array): string {
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function fromBase64Url(text: string): Uint8Array<ArrayBuffer> {
  if (/[+/]/.test(text)) throw new LinkError("damaged");
  const bytes = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
}

/** Gives `null` for a fragment with another prefix. `check` throws if the content is wrong. */
export async function decodeFragment<T>(
  fragment: string,
  prefix: string,
  version: number,
  check: (json: unknown) => T,
): Promise<T | null> {
  const match = new RegExp(`^#${prefix}(\\d+)\\.(.*)$`, "s").exec(fragment);
  if (!match) return null;
  const [, found, payload] = match;
  if (Number(found) > version) throw new LinkError("future");
  if (Number(found) !== version) throw new LinkError("damaged");
  // No whole base64 text has this length.
  if (payload.length % 4 === 1) {
    await decodeFragment(fragment.slice(0, -1), prefix, version, check);
    throw new LinkError("damaged");
  }
  try {
    const json = await inflate(fromBase64Url(payload));
    return check(JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(json)));
  } catch (error) {
    throw error instanceof LinkError ? error : new LinkError("damaged");
  }
}

async function inflate(deflated: Uint8Array<ArrayBuffer>): Promise<ArrayBuffer> {
  const { readable, writable } = new DecompressionStream("deflate-raw");
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  const collect = new WritableStream<Uint8Array<ArrayBuffer>>({
    write(chunk) {
      size += chunk.length;
      if (size > MAX_JSON_BYTES) throw new LinkError("oversized");
      chunks.push(chunk);
    },
  });
  const feed = async () => {
    const writer = writable.getWriter();
    for (let start = 0; start < deflated.length; start += SLICE_BYTES) {
      await writer.write(deflated.subarray(start, start + SLICE_BYTES));
    }
    // Every byte was good deflate, so all that can be wrong is that its end is missing.
    await writer.close().catch(() => Promise.reject(new LinkError("truncated")));
  };
  const [fed, collected] = await Promise.allSettled([feed(), readable.pipeTo(collect)]);
  if (size > MAX_JSON_BYTES) throw new LinkError("oversized");
  if (fed.status === "rejected") throw fed.reason;
  if (collected.status === "rejected") throw collected.reason;
  return new Blob(chunks).arrayBuffer();
}

/** Unknown fields are dropped, so that version 1 can grow. `null` stands for a missing field. */
function checked(json: unknown): Shared {
  if (!isObject(json) || typeof json.source !== "string") throw new LinkError("damaged");
  const fields = {
    passes: isText,
    python: isText,
    entry: isText,
    inputs: isInputs,
    grid: isTriple,
    block: isTriple,
    view: isObject,
  };
  const shared: Shared = { source: json.source, ...optionsOf(json) };
  for (const [name, isValid] of Object.entries(fields)) {
    if (json[name] === undefined || json[name] === null) continue;
    if (!isValid(json[name])) throw new LinkError("damaged");
    Object.assign(shared, { [name]: json[name] });
  }
  return shared;
}

function isText(json: unknown): boolean {
  return typeof json === "string";
}

export function isObject(json: unknown): json is Record<string, unknown> {
  return typeof json === "object" && json !== null && !Array.isArray(json);
}

function isIntegers(json: unknown): json is number[] {
  return Array.isArray(json) && json.every(Number.isSafeInteger);
}

export function isTriple(json: unknown): boolean {
  return isIntegers(json) && json.length === 3;
}

function isInputs(json: unknown): boolean {
  return Array.isArray(json) && json.every((input) => input === null || isInput(input));
}

function isInput(json: unknown): boolean {
  if (!isObject(json) || "npy" in json) return false;
  if (!isText(json.bind ?? "")) return false;
  if ("value" in json) return isText(json.value);
  if (json.preset === undefined) return isText(json.bind);
  return (
    ["zeros", "noise", "ramp", "blob", "picture"].includes(json.preset as string) &&
    (json.seed === undefined || Number.isSafeInteger(json.seed)) &&
    (json.shape === undefined || isIntegers(json.shape))
  );
}
