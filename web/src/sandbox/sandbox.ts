// Runs the user's Python where it can reach nothing: in a worker, within a frame that has an opaque
// origin and a policy that allows no request. docs/lab.md lists the guards.

import { signal } from "@preact/signals-core";
import { Stopped } from "../client";
import { keepOffline } from "../offline";
import { type Applied, appliedOf, failure, MOST_PRINTED, problemOf } from "./applied";
import { ANSWER, CRASHED, type Files, type Job, PRINTED } from "./messages";

export type { Applied, Job };

/** Set by the build: see `tools/sandbox.py`. Addresses are relative to this script. */
declare const SANDBOX_PAGE: string;
declare const SANDBOX_FILES: string;

const TIME_LIMIT_S = 30;
const START_LIMIT_S = 120;
/** Python can leave work behind that outlasts its job, and an idle Pyodide holds much memory. */
const IDLE_LIMIT_S = 180;

const TOO_LONG = `Python was ended after ${TIME_LIMIT_S} seconds. Look for a loop that never ends, or a pattern that matches what it makes.`;
const UNREADABLE = "Python was ended, because its answer was too large or not a pipeline's result.";

async function download(path: string): Promise<Response> {
  const response = await fetch(new URL(path, import.meta.url));
  if (!response.ok) throw new Error(`HTTP ${response.status} for ${response.url}`);
  return response;
}

/** One Pyodide, from its frame's making to its removal. */
class Cell {
  readonly #frame = document.createElement("iframe");
  readonly #channel = new MessageChannel();
  #end!: (error: Error) => void;
  readonly #ended = new Promise<never>((_, reject) => {
    this.#end = reject;
  });
  #listener: ((message: string) => void) | null = null;
  isOpen = true;

  constructor() {
    this.#ended.catch(() => {}); // Whoever waits for an answer hears of it.
    this.#channel.port1.onmessage = ({ data }) =>
      this.#listener ? this.#listener(data) : this.close(new Error(UNREADABLE));
  }

  async start(): Promise<void> {
    const [script, ...binaries] = SANDBOX_FILES.split(" ").map(download);
    const fetched = Promise.all([
      script.then((response) => response.text()),
      ...binaries.map(async (response) => (await response).arrayBuffer()),
    ]);
    const [code, wasm, ...archives] = await Promise.race([this.#ended, fetched]);
    void keepOffline("sandbox", "lab");

    const loaded = new Promise((resolve) => this.#frame.addEventListener("load", resolve));
    this.#frame.sandbox.value = "allow-scripts";
    Object.assign(this.#frame, { hidden: true, srcdoc: SANDBOX_PAGE });
    document.body.append(this.#frame);
    await Promise.race([this.#ended, loaded]);
    this.#frame.contentWindow!.postMessage(code, "*", [this.#channel.port2]);
    await this.ask({ wasm, archives }, START_LIMIT_S, "it took too long");
  }

  ask(request: Files | Job, seconds: number, late: string, printed?: (text: string) => void) {
    const limit = setTimeout(() => this.close(new Error(late)), seconds * 1000);
    const answer = new Promise<string>((resolve) => {
      this.#listener = (message) => {
        const [kind, rest] = [message[0], message.slice(1)];
        if (kind === PRINTED) return printed?.(rest);
        this.#listener = null;
        if (kind === ANSWER) return resolve(rest);
        this.close(
          new Error(kind === CRASHED ? `Python crashed: ${rest.slice(0, 500)}` : UNREADABLE),
        );
      };
    });
    this.#channel.port1.postMessage(request);
    return Promise.race([this.#ended, answer]).finally(() => clearTimeout(limit));
  }

  /** The worker ends with its frame. */
  close(reason: Error): void {
    this.isOpen = false;
    this.#channel.port1.close();
    this.#frame.remove();
    this.#end(reason);
  }
}

export class Sandbox {
  readonly state = signal<"idle" | "loading" | "running">("idle");
  /** What the newest job has printed so far. It stays if the job is stopped. */
  readonly printed = signal("");

  #cell: Cell | null = null;
  #queue: Promise<unknown> = Promise.resolve();
  #stops = 0;
  #idle: ReturnType<typeof setTimeout> | undefined;

  /** False after a job that had to be ended. */
  get isAlive(): boolean {
    return this.#cell?.isOpen ?? false;
  }

  /**
   * Only for Python that the reader has asked to run, by a button that says so. Jobs take turns.
   * Rejects only with `Stopped`: any other failure is the answer's `problem`.
   */
  run(job: Job): Promise<Applied> {
    const stops = this.#stops;
    const done = this.#queue.then(() =>
      stops === this.#stops ? this.#perform(job) : Promise.reject(new Stopped()),
    );
    this.#queue = Promise.allSettled([done]);
    return done;
  }

  /** Ends all jobs, and whatever they left behind. The next starts a new Pyodide. */
  stop(): void {
    this.#stops++;
    this.#cell?.close(new Stopped());
  }

  async #perform(job: Job): Promise<Applied> {
    clearTimeout(this.#idle);
    this.printed.value = "";
    try {
      const cell = await this.#started();
      this.state.value = "running";
      const applied = read(await cell.ask(job, TIME_LIMIT_S, TOO_LONG, this.#print));
      this.printed.value = applied.printed;
      this.#idle = setTimeout(() => cell.close(new Stopped()), IDLE_LIMIT_S * 1000);
      return applied;
    } catch (error) {
      this.#cell?.close(error as Error);
      if (error instanceof Stopped) throw error;
      return failure(problemOf((error as Error).message), this.printed.peek());
    } finally {
      this.state.value = "idle";
    }
  }

  readonly #print = (text: string): void => {
    this.printed.value = (this.printed.peek() + text).slice(0, MOST_PRINTED);
  };

  async #started(): Promise<Cell> {
    if (this.#cell?.isOpen) return this.#cell;
    this.state.value = "loading";
    const cell = new Cell();
    this.#cell = cell;
    await cell.start().catch((error: Error) => {
      throw error instanceof Stopped ? error : new Error(`Python did not load (${error.message}).`);
    });
    return cell;
  }
}

function read(answer: string): Applied {
  try {
    return appliedOf(JSON.parse(answer));
  } catch {
    throw new Error(UNREADABLE);
  }
}
