// Compiles in the background as the user types, and on demand for a run.

import { batch, effect, signal } from "@preact/signals-core";
import { Stopped } from "../../client";
import { type Compiled, type Diagnostic, type Options, OWN_FAULT } from "../../protocol";
import { loadUploads } from "../drafts/uploads";
import { messageOf } from "../format";
import { uploadsIn } from "./forms";
import { accepted, generation, latest, options, settings, source } from "./program";
import { bind } from "./settings";
import { client } from "./worker";

/** True from the compiler's first answer on. */
export const started = signal(false);

export function diagnosticOf(error: unknown): Diagnostic {
  return { severity: "error", line: null, column: null, message: messageOf(error) };
}

async function ask(text: string, asked: Options): Promise<Compiled> {
  try {
    // Requests go one at a time, so none is superseded.
    return (await client.compile({ source: text, ...asked }))!;
  } catch (error) {
    if (error instanceof Stopped) return ask(text, asked);
    const wgsl = { text: "", origins: [] };
    const nothing = {
      wgsl,
      explanations: [],
      entries: [],
      defaultEntry: null,
      parts: [],
      part: null,
      homes: [],
    };
    return { ok: false, diagnostics: [diagnosticOf(error)], ...nothing };
  }
}

async function compileAndPublish(text: string, asked: Options, program: number): Promise<Compiled> {
  const known = latest.peek();
  // A crash may have had another cause than this text, so Run tries again.
  const crashed = known?.result.diagnostics.some(({ message }) => message.startsWith(OWN_FAULT));
  if (known?.source === text && known.options === asked && !crashed) return known.result;
  // With a draft's uploads at hand, whatever follows a compile can make the arrays at once.
  const [result] = await Promise.all([
    ask(text, asked),
    loadUploads(uploadsIn(settings.peek().forms)),
  ]);
  batch(() => {
    started.value = true;
    if (program !== generation.peek()) return;
    latest.value = { source: text, options: asked, result };
    if (!result.ok) return;
    accepted.value = latest.value;
    settings.value = bind(settings.peek(), result);
  });
  return result;
}

let queue: Promise<unknown> = Promise.resolve();

function inTurn<T>(job: () => Promise<T>): Promise<T> {
  const done = queue.then(job);
  queue = Promise.allSettled([done]);
  return done;
}

/** Compiles the text as it is now, whatever is typed meanwhile. */
export function compileNow(): Promise<Compiled> {
  const [text, asked, program] = [source.peek(), options.peek(), generation.peek()];
  return inTurn(() => compileAndPublish(text, asked, program));
}

/** At once after each edit. Of the edits made while the compiler is busy, only the last counts. */
export function compileAsTyped(): void {
  effect(() => {
    const [text, asked, program] = [source.value, options.value, generation.value];
    const stillWanted = () =>
      text === source.peek() && asked === options.peek() && program === generation.peek();
    inTurn(async () => stillWanted() && compileAndPublish(text, asked, program));
  });
}
