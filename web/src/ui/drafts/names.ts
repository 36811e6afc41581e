// What a program is called: in the list of drafts, above the editor and in downloads.

import { titleOf } from "../format";
import type { Kept } from "./drafts";

export interface Names {
  /** The user's own. */
  name?: string;
  /** Of the files that its text and its Python were opened from. */
  file?: string;
  pythonFile?: string;
}

export const LONGEST_NAME = 120;

const HEAD = 20_000;
const COMMENT = /\/\/.*/g;
const OP = /^\s*(?:%[^=\n]*=\s*)?"?([a-z]\w*\.[\w.]+)/gm;
/** Nearly every program has these. */
const PLUMBING =
  /^(?:func|builtin|cf|scf|affine|memref|tensor)\.|\.(?:generic|launch)$|constant$|yield$|return$|terminator$|_id$|_dim$|cast$|load$|store$|module$|fill$/;

export function namesIn({ name, file, pythonFile }: Names): Names {
  const text = (stored: unknown) => (typeof stored === "string" && stored ? stored : undefined);
  return { name: text(name), file: text(file), pythonFile: text(pythonFile) };
}

/** The ops that say most about a program, and its first array. */
function sketch(code: string): string {
  const ops = [...code.matchAll(OP)].map(([, op]) => op).filter((op) => !PLUMBING.test(op));
  const telling = [...new Set(ops)].slice(0, 3);
  const shape = /(?:tensor|memref)<((?:[\d?]+x)+\w+)/.exec(code)?.[1].replace(/(?<=[\d?])x/g, "×");
  const names = telling.map((op) => op.slice(op.indexOf(".") + 1)).join(", ");
  return [names, shape].filter(Boolean).join(" on ");
}

/** Most programs are called `@main`, so those are told by what they hold. */
export function nameOfDraft({ name, file, program: { source } }: Kept): string {
  const title = name ?? file ?? titleOf(source);
  if (name || file || (title !== "@main" && title !== "Untitled")) return title;
  const code = source.slice(0, HEAD).replace(COMMENT, "");
  const own = /\bmodule\s+@(?:jit_)?(?!_*lambda|module\b|kernels\b)([\w$.]+)/.exec(code)?.[1];
  const called = own ? `@${own}` : title;
  const about = sketch(code) || (title === "Untitled" ? code.trim().split("\n", 1)[0] : "");
  return (about ? `${called}: ${about}` : called).slice(0, LONGEST_NAME);
}

/** For a download, without an ending. Undefined if the program has no name of its own. */
export function stemOf({ name, file }: Names): string | undefined {
  const stem = name?.replace(/\.mlir$/i, "") ?? file?.replace(/\.\w+$/, "");
  return stem?.replace(/[^\p{L}\p{N} _.()+-]+/gu, "-").replace(/^[-. ]+|[-. ]+$/g, "") || undefined;
}

/** Its first line that tells it from `other`. */
export function firstDifference(source: string, other: string): string {
  const others = new Set(other.split("\n").map((line) => line.trim()));
  const lines = source.split("\n").map((line) => line.trim());
  return (lines.find((line) => line && !others.has(line)) ?? "").slice(0, LONGEST_NAME);
}
