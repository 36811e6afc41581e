// Compiles in the background as the user types, and on demand for a run.

import { batch, effect, signal } from "@preact/signals-core";
import { type Client, Stopped } from "../../client";
import {
  type Compiled,
  type Diagnostic,
  NOT_LOADED,
  type Options,
  OWN_FAULT,
} from "../../protocol";
import type { Uploads } from "../drafts/uploads";
import { messageOf } from "../format";
import { uploadsIn } from "./forms";
import type { Compilation, Program, Recipe } from "./program";
import type { Python } from "./python";
import { bind } from "./settings";

export function diagnosticOf(error: unknown): Diagnostic {
  return { severity: "error", line: null, column: null, message: messageOf(error) };
}

function refusal(diagnostic: Diagnostic): Compiled {
  const nothing = { explanations: [], entries: [], parts: [], homes: [] };
  const wgsl = { text: "", origins: [] };
  return { ok: false, diagnostics: [diagnostic], wgsl, defaultEntry: null, part: null, ...nothing };
}

async function ask(client: Client, text: string, asked: Options): Promise<Compiled> {
  try {
    // Requests go one at a time, so none is superseded.
    return (await client.compile({ source: text, ...asked }))!;
  } catch (error) {
    return error instanceof Stopped ? ask(client, text, asked) : refusal(diagnosticOf(error));
  }
}

export class Compiler {
  /** True from the compiler's first answer on. */
  readonly started = signal(false);
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly program: Program,
    private readonly client: Client,
    private readonly uploads: Uploads,
    private readonly python: Python,
  ) {}

  /** Compiles the text as it is now, whatever is typed meanwhile. */
  compileNow(): Promise<Compiled> {
    const { source, recipe, generation } = this.program;
    const [text, asked, ofProgram] = [source.peek(), recipe.peek(), generation.peek()];
    return this.#inTurn(() => this.#compileAndPublish(text, asked, ofProgram));
  }

  /** At once after each edit. Of the edits made while the compiler is busy, only the last counts. */
  compileAsTyped(): void {
    const { source, recipe, generation } = this.program;
    effect(() => {
      const [text, asked, ofProgram] = [source.value, recipe.value, generation.value];
      const stillWanted = () =>
        text === source.peek() && asked === recipe.peek() && ofProgram === generation.peek();
      this.#inTurn(async () => stillWanted() && this.#compileAndPublish(text, asked, ofProgram));
    });
  }

  async #compileAndPublish(text: string, asked: Recipe, ofProgram: number): Promise<Compiled> {
    const { latest, accepted, settings, generation } = this.program;
    const known = latest.peek();
    // A crash or a failed download may have had another cause than this text, so Run tries again.
    const crashed = known?.result.diagnostics.some(({ message }) =>
      [OWN_FAULT, NOT_LOADED].some((words) => message.startsWith(words)),
    );
    if (known?.source === text && known.recipe === asked && !crashed) return known.result;
    // With a draft's uploads at hand, whatever follows a compile can make the arrays at once.
    const [compilation] = await Promise.all([
      this.#compile(text, asked),
      this.uploads.load(uploadsIn(settings.peek().forms)),
    ]);
    const { result } = compilation;
    batch(() => {
      this.started.value = true;
      if (ofProgram !== generation.peek()) return;
      latest.value = compilation;
      if (!result.ok) return;
      accepted.value = latest.value;
      settings.value = bind(settings.peek(), result);
    });
    return result;
  }

  async #compile(source: string, recipe: Recipe): Promise<Compilation> {
    const { options, press } = recipe;
    const applied = options.passes || press ? await this.python.follow(source, recipe) : undefined;
    const known = { source, recipe, options, applied };
    if (!options.passes) return { ...known, result: await ask(this.client, source, options) };
    const { staged, problem } = applied!;
    if (!staged) return { ...known, result: refusal(problem!) };
    const result = await ask(this.client, source, { ...options, staged });
    return {
      ...known,
      options: { ...options, staged },
      result: { ...result, made: { staged, press } },
    };
  }

  #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(job);
    this.#queue = Promise.allSettled([done]);
    return done;
  }
}
