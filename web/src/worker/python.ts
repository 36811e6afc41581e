// Calls `kernelpad.page.door.Page` in Pyodide.

import type { PyodideAPI } from "pyodide";
import type { Compiler } from "../protocol";
import bridgeSource from "./bridge.py";
import { installNumpy, startPyodide } from "./loader";

export type Query = "compile" | "stages" | "references" | "operations";
export type Action = Exclude<keyof Compiler, Query>;
type Request<M extends keyof Compiler> = Parameters<Compiler[M]>[0];
type Reply = [error: string | undefined, value: string | Uint8Array];

/** See `bridge.py`. */
interface Bridge {
  ask(method: Query, request: string): Reply;
  do(method: Action, request: string, blobs: Uint8Array[]): PromiseLike<Reply>;
  cancel(): PromiseLike<void>;
}

export class Python {
  #numpy: Promise<void> | null = null;
  #running: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly pyodide: PyodideAPI,
    private readonly bridge: Bridge,
  ) {}

  static async start(connect: () => Promise<object>): Promise<Python> {
    const pyodide = await startPyodide();
    return new Python(pyodide, pyodide.runPython(bridgeSource)(connect));
  }

  ask<M extends Query>(method: M, request: Request<M>): ReturnType<Compiler[M]> {
    return unwrap(this.bridge.ask(method, JSON.stringify(request)));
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
    const reply = Promise.resolve(this.bridge.do(method, JSON.stringify(request), blobs));
    this.#running = reply;
    return unwrap(await reply);
  }

  /** Makes the current `do` reject where it next awaits, and waits until it has cleaned up. */
  async cancel(): Promise<void> {
    await this.bridge.cancel();
    await this.#running;
  }
}

function unwrap<T>([error, value]: Reply): T {
  if (error !== undefined) throw new Error(error);
  return typeof value === "string" ? JSON.parse(value) : (value as T);
}
