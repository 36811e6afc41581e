// Calls `kernelpad.page.door.Page` in Pyodide.

import type { PyodideAPI } from "pyodide";
import { type Compiler, NOT_LOADED } from "../protocol";
import bridgeSource from "./bridge.py";
import { emit } from "./emit";
import { installNumpy, installPart, modulesOf, type Part, startPyodide } from "./loader";

export type Query =
  "compile" | "stages" | "references" | "operations" | "pythonLines" | "passes" | "applyPipeline";
export type Action = Exclude<keyof Compiler, Query>;
type Request<M extends keyof Compiler> = Parameters<Compiler[M]>[0];
type Reply = [error: string | undefined, value: unknown];

/** See `bridge.py`. */
interface Bridge {
  ask(method: Query, request: string): Reply | string;
  do(method: Action, request: string, blobs: Uint8Array[]): PromiseLike<Reply | string>;
  admit(modules: string[]): void;
  cancel(): PromiseLike<void>;
}

export class Python {
  #numpy: Promise<void> | null = null;
  readonly #parts = new Map<Part, Promise<void>>();
  #cancels = 0;
  #running: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly pyodide: PyodideAPI,
    private readonly bridge: Bridge,
  ) {}

  static async start(connect: () => Promise<object>): Promise<Python> {
    const pyodide = await startPyodide();
    const printed = (text: string) => emit("printed", text);
    const absent = [...modulesOf("readers"), ...modulesOf("lab")];
    return new Python(pyodide, pyodide.runPython(bridgeSource)(connect, absent, printed));
  }

  async ask<M extends Query>(method: M, request: Request<M>): Promise<ReturnType<Compiler[M]>> {
    const reply = this.bridge.ask(method, JSON.stringify(request));
    if (typeof reply !== "string") return unwrap(reply);
    await this.#loadModule(reply);
    return this.ask(method, request);
  }

  /** The lab's part of xDSL builds on the readers'. */
  #loadModule(name: string): Promise<unknown> {
    const parts: Part[] = modulesOf("lab").includes(name) ? ["readers", "lab"] : ["readers"];
    return Promise.all(parts.map((part) => this.#install(part))).then(
      () => this.bridge.admit(parts.flatMap(modulesOf)),
      (error: Error) => {
        throw new Error(`${NOT_LOADED} (${error.message}). Run it to try again.`);
      },
    );
  }

  /** After a failed download, the next call tries again. */
  #install(part: Part): Promise<void> {
    const installed = this.#parts.get(part) ?? installPart(this.pyodide, part);
    this.#parts.set(part, installed);
    installed.catch(() => this.#parts.delete(part));
    return installed;
  }

  /** Must have resolved before `do`. After a failed download, the next call tries again. */
  loadNumpy(): Promise<void> {
    this.#numpy ??= installNumpy(this.pyodide).catch((error: Error) => {
      this.#numpy = null;
      throw new Error(`NumPy, which runs need, did not load (${error.message}). Try again.`);
    });
    return this.#numpy;
  }

  /** One at a time. */
  async do<M extends Action>(
    method: M,
    request: Request<M>,
    blobs: Uint8Array[] = [],
  ): Promise<ReturnType<Compiler[M]>> {
    const cancels = this.#cancels;
    const running = Promise.resolve(this.bridge.do(method, JSON.stringify(request), blobs));
    this.#running = running;
    const reply = await running;
    if (typeof reply !== "string") return unwrap(reply);
    await this.#loadModule(reply);
    if (cancels !== this.#cancels) throw new Error("Stopped.");
    return this.do(method, request, blobs);
  }

  /** Makes the current `do` reject where it next awaits, and waits until it has cleaned up. */
  async cancel(): Promise<void> {
    this.#cancels++;
    await this.bridge.cancel();
    await this.#running;
  }
}

function unwrap<T>([error, value]: Reply): T {
  if (error !== undefined) throw new Error(error);
  return typeof value === "string" ? JSON.parse(value) : (value as T);
}
