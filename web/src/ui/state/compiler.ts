// Compiles in the background as the user types, and on demand for a run.

import { batch, effect, signal } from "@preact/signals-core";
import { Stopped } from "../../client";
import type { Compiled, Diagnostic } from "../../protocol";
import { messageOf } from "../format";
import { accepted, generation, latest, settings, source } from "./program";
import { bind } from "./settings";
import { client } from "./worker";

/** True from the compiler's first answer on. */
export const started = signal(false);

export function diagnosticOf(error: unknown): Diagnostic {
  return { severity: "error", line: null, column: null, message: messageOf(error) };
}

async function ask(text: string): Promise<Compiled> {
  try {
    // Requests go one at a time, so none is superseded.
    return (await client.compile({ source: text }))!;
  } catch (error) {
    if (error instanceof Stopped) return ask(text);
    const wgsl = { text: "", origins: [] };
    return { ok: false, diagnostics: [diagnosticOf(error)], wgsl, entries: [], defaultEntry: null };
  }
}

async function compileAndPublish(text: string, program: number): Promise<Compiled> {
  const known = latest.peek();
  if (known?.source === text) return known.result;
  const result = await ask(text);
  batch(() => {
    started.value = true;
    if (program !== generation.peek()) return;
    latest.value = { source: text, result };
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
  const [text, program] = [source.peek(), generation.peek()];
  return inTurn(() => compileAndPublish(text, program));
}

/** At once after each edit. Of the edits made while the compiler is busy, only the last counts. */
export function compileAsTyped(): void {
  effect(() => {
    const [text, program] = [source.value, generation.value];
    const stillWanted = () => text === source.peek() && program === generation.peek();
    inTurn(async () => stillWanted() && compileAndPublish(text, program));
  });
}
