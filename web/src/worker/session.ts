// The open program: takes its requests in turn, draws its arrays, and plays it.

import { Live } from "../../../py/kernelpad/display/live.js";
import type { Drawn, View } from "../../../py/kernelpad/display/types";
import type { Compiler, Outcome } from "../protocol";
import type { Traced } from "../threads/trace";
import { emit } from "./emit";
import type { Pace } from "./executor";
import type { Gpu } from "./gpu";
import type { Argument, Scalars } from "./messages";
import { Pictures } from "./pictures";
import { withPixels } from "./pixels";
import { withProgress } from "./progress";
import type { Python } from "./python";

/** A page that is slower than the program must not fall behind, or Pause would never get through. */
const MOST_UNSEEN_FRAMES = 3;

export class Session {
  #queue: Promise<unknown> = Promise.resolve();
  /** Goes up at each Stop, which voids the jobs that were waiting. */
  #epoch = 0;
  #views: View[] | null = null;
  #pictures: Pictures;
  /** Since the arrays were made. */
  #calls = 0;
  #scalars: Scalars = {};
  #live = new Live();
  #unseenFrames = 0;
  #playing: AbortController | null = null;
  #tracing: AbortController | null = null;

  constructor(
    private readonly python: Python,
    private readonly gpu: Gpu,
  ) {
    this.#pictures = new Pictures(python, gpu);
  }

  open({ setup, blobs }: Argument<"open">) {
    this.#playing?.abort();
    this.#startAfresh();
    return this.#enqueue("exact", () => {
      this.#live = new Live();
      return this.#withInputs("open", setup, blobs);
    });
  }

  check({ setup, blobs }: Argument<"check">) {
    this.#playing?.abort();
    this.#startAfresh();
    const check = () => this.#withInputs("check", setup, blobs);
    return this.#enqueue("exact", () => withProgress(this.gpu.current?.executor, check));
  }

  async unpack({ archive, bytes }: Argument<"unpack">) {
    const tensors = /\.safetensors$/i.test(archive.file)
      ? await (await import("./safetensors")).tensorsOf(archive.file, bytes)
      : undefined;
    const unpack = () => this.python.do("unpack", { ...archive, tensors }, [bytes]);
    return this.#enqueue("stream", unpack);
  }

  asRun({ setup, blobs }: Argument<"asRun">) {
    return this.#enqueue("stream", () => this.#withInputs("asRun", setup, blobs));
  }

  export({ setup, blobs }: Argument<"export">) {
    return this.#enqueue("stream", () => this.#withInputs("export", setup, blobs));
  }

  compare({ setup, blobs }: Argument<"compare">) {
    return this.#enqueue("exact", () => this.#withInputs("compare", setup, blobs));
  }

  trace({ setup, blobs }: Argument<"trace">): Promise<Traced | null> {
    this.endTrace();
    this.#tracing = new AbortController();
    const { signal } = this.#tracing;
    return this.#enqueue("stream", async () => {
      if (signal.aborted) return null;
      signal.onabort = () => this.python.cancel();
      try {
        const ready = await withPixels(setup.inputs, blobs);
        return signal.aborted ? null : await this.python.do("trace", setup, ready);
      } catch (error) {
        if (signal.aborted) return null;
        throw error;
      } finally {
        signal.onabort = null;
      }
    });
  }

  endTrace(): null {
    this.#tracing?.abort();
    return null;
  }

  call(request: Argument<"call">) {
    return this.#enqueue("exact", () => this.#call(request, false));
  }

  access<M extends "place" | "read" | "paint" | "save" | "mark">(method: M, request: Argument<M>) {
    return this.#enqueue("stream", () => this.python.do(method, request));
  }

  async draw(views: View[]): Promise<Drawn[] | null> {
    this.#views = views;
    const plot = await this.#enqueue("stream", async () =>
      views === this.#views ? this.#plot(views) : null,
    );
    const drawn = await plot?.drawn;
    return views === this.#views ? drawn! : null;
  }

  async play(scalars: Scalars): Promise<null> {
    this.#playing?.abort();
    const playing = new AbortController();
    const { signal } = playing;
    this.#playing = playing;
    this.#scalars = scalars;
    this.#live.pause();
    let calls = 0;
    let found: { views: View[]; drawn: Drawn[] } | undefined;
    let failure: unknown;

    const frame = async () => {
      if (failure) throw failure;
      if (signal.aborted) return;
      const outcome = await this.#call({ scalars: this.#scalars, timeline: false }, true);
      const views = this.#views;
      if (outcome.ok && views) {
        const plot = await this.#plot(views);
        plot.drawn.then(
          (drawn) => (found = { views, drawn }),
          (error) => (failure = error),
        );
      }
      const drawn = found?.views === this.#views ? found.drawn : null;
      this.#unseenFrames++;
      emit("frame", { calls: ++calls, outcome, drawn });
      if (!outcome.ok) playing.abort();
    };

    // Frames do not wait for WebGPU's verdict, so it is still out for the last of them. It is asked
    // for at the moment that playing ends, to come before the request that ended it.
    const verdict = new Promise((resolve) => {
      const ask = async () => this.gpu.current?.executor.failures.throwAny();
      signal.addEventListener("abort", () => resolve(this.#enqueue("stream", ask)));
    });
    const loop = async () => {
      while (!signal.aborted) {
        const isAhead = this.#unseenFrames >= MOST_UNSEEN_FRAMES;
        await Promise.all([isAhead || this.#enqueue("stream", frame), nextFrame(signal)]);
      }
    };
    await Promise.all([loop().finally(() => playing.abort()), verdict]);
    return null;
  }

  setScalars(scalars: Scalars): null {
    this.#scalars = { ...this.#scalars, ...scalars };
    return null;
  }

  sawFrame(): null {
    this.#unseenFrames--;
    return null;
  }

  point(move: Argument<"point">): null {
    this.#live.point(move);
    return null;
  }

  async pause(): Promise<null> {
    this.#playing?.abort();
    await this.#queue;
    return null;
  }

  async stop(): Promise<null> {
    this.#playing?.abort();
    this.#epoch++;
    this.#setPace("abandon");
    await this.python.cancel();
    return null;
  }

  #enqueue<T>(pace: Pace, job: () => Promise<T>): Promise<T> {
    const epoch = this.#epoch;
    const result = this.#queue.then(async () => {
      await this.python.loadNumpy();
      if (epoch !== this.#epoch) throw new Error("Stopped.");
      this.#setPace(pace);
      return job();
    });
    this.#queue = Promise.allSettled([result]);
    return result;
  }

  #startAfresh(): void {
    this.#views = null;
    this.#calls = 0;
    this.#pictures.forget();
  }

  #setPace(pace: Pace): void {
    if (this.gpu.current) this.gpu.current.executor.pacer.pace = pace;
  }

  async #withInputs<M extends "open" | "check" | "asRun" | "export" | "compare">(
    method: M,
    setup: Parameters<Compiler[M]>[0],
    blobs: Uint8Array[],
  ) {
    const epoch = this.#epoch;
    const ready = await withPixels(setup.inputs ?? [], blobs);
    if (epoch !== this.#epoch) throw new Error("Stopped.");
    return this.python.do(method, setup, ready);
  }

  #call(request: Argument<"call">, isPlaying: boolean): Promise<Outcome> {
    this.#calls++;
    const call = () => this.python.do("call", { ...request, live: this.#live.next(isPlaying) });
    return withProgress(this.gpu.current?.executor, call);
  }

  #plot(views: View[]) {
    const moment = this.#playing?.signal.aborted === false ? "playing" : "still";
    return this.#pictures.send(views, this.#calls > 1 ? moment : "start");
  }
}

/** A hidden page gets no animation frames, so playing rests there, but can still be ended. */
function nextFrame(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = () => {
      signal.removeEventListener("abort", wake);
      resolve();
    };
    signal.addEventListener("abort", wake);
    requestAnimationFrame(wake);
  });
}
