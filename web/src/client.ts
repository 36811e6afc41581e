// The page's side of the worker that owns Python and the GPU.
//
// Promises reject with `Stopped` after `stop()`, and otherwise with an `Error` whose message is
// for the user. Requests may be made at once: they wait until the worker is ready.

import { present } from "../../py/kernelpad/display/screen.js";
import type { View } from "../../py/kernelpad/display/types";
import { keepOffline } from "./offline";
import { OWN_FAULT, type Setup } from "./protocol";
import { storedTunings } from "./tunings";
import type {
  Answer,
  Argument,
  FromWorker,
  Method,
  Scalars,
  WorkerEvents,
} from "./worker/messages";

export type { Frame, GpuStatus, Scalars } from "./worker/messages";

/** Set by the build; relative to this script. */
declare const WORKER_SCRIPT: string;

/** How long a run has to give way before its worker is replaced. */
const STOP_GRACE_MS = 300;

const SESSION_METHODS: Method[] = [
  "open",
  "call",
  "place",
  "read",
  "paint",
  "save",
  "draw",
  "play",
  "check",
  "asRun",
  "trace",
  "mark",
  "compare",
];

export interface Events extends Omit<WorkerEvents, "pictures" | "crashed"> {
  /**
   * The worker was replaced, so the session is gone and requests in flight were rejected;
   * `loading` and `ready` follow. After a crash, the same source would likely crash it again.
   */
  restart: { cause: "stop" | "crash"; message: string };
}

export class Stopped extends Error {
  constructor() {
    super("Stopped.");
  }
}

interface Pending {
  method: Method;
  resolve(answer: unknown): void;
  reject(error: Error): void;
}

export class Client {
  readonly #events = new EventTarget();
  readonly #pending = new Map<number, Pending>();
  readonly #script = bootstrapScript();
  readonly #name: string;
  #worker: Worker;
  #nextId = 0;
  #ready = false;
  #failure: Error | null = null;
  #screens: ImageBitmapRenderingContext[] = [];

  /** `name` is the worker's: see `PLAIN_WORKER`. */
  constructor(name = "kernelpad") {
    this.#name = name;
    this.#worker = this.#spawn();
    const obstacle = obstacleInBrowser();
    if (obstacle) queueMicrotask(() => this.#fail(obstacle));
  }

  /** Gives a function that ends the subscription. */
  on<E extends keyof Events>(event: E, listener: (detail: Events[E]) => void): () => void {
    const unwrap = (wrapped: Event) => listener((wrapped as CustomEvent<Events[E]>).detail);
    this.#events.addEventListener(event, unwrap);
    return () => this.#events.removeEventListener(event, unwrap);
  }

  // These three give `null` if they were called again meanwhile. They are served during runs too.
  readonly compile = this.#newestOnly("compile");
  readonly stages = this.#newestOnly("stages");
  readonly references = this.#newestOnly("references");
  readonly operations = () => this.#request("operations", {});
  readonly passes = () => this.#request("passes", {});
  readonly applyPipeline = (request: Argument<"applyPipeline">) =>
    this.#request("applyPipeline", request);
  readonly pythonLines = (source: string) => this.#request("pythonLines", { source });
  readonly unpack = (request: Argument<"unpack">) => this.#request("unpack", request);

  // The session. Requests run in the order made; while playing, between two frames.
  readonly open = (setup: Setup, blobs: Uint8Array[] = []) =>
    this.#request("open", { setup: withTunings(setup), blobs });
  readonly check = (setup: Setup, blobs: Uint8Array[] = []) =>
    this.#request("check", { setup: withTunings(setup), blobs });
  readonly asRun = (setup: Argument<"asRun">["setup"], blobs: Uint8Array[] = []) =>
    this.#request("asRun", { setup: withTunings(setup), blobs });
  /** Leaves the session alone, but its requests wait until this is done or `endTrace` is called. */
  readonly trace = (setup: Argument<"trace">["setup"], blobs: Uint8Array[] = []) =>
    this.#request("trace", { setup, blobs });
  readonly endTrace = () => this.#request("endTrace", {});
  readonly call = (request: Argument<"call">) => this.#request("call", request);
  readonly place = (request: Argument<"place">) => this.#request("place", request);
  readonly read = (request: Argument<"read">) => this.#request("read", request);
  /** Does not redraw: unless playing, follow it with `draw`. */
  readonly paint = (request: Argument<"paint">) => this.#request("paint", request);
  readonly save = (request: Argument<"save">) => this.#request("save", request);
  readonly export = (request: Argument<"export">) => this.#request("export", request);
  readonly compare = (setup: Argument<"compare">["setup"], blobs: Uint8Array[]) =>
    this.#request("compare", { setup: { tunings: storedTunings(), ...setup }, blobs });
  readonly mark = (request: Argument<"mark">) => this.#request("mark", request);

  /** Plots appear on these, whose `width` and `height` follow them. They outlive restarts. */
  attachCanvases(canvases: HTMLCanvasElement[]): void {
    this.#screens = canvases.map((canvas) => canvas.getContext("bitmaprenderer")!);
  }

  /**
   * Draws a view on each canvas now, and at each frame of `play` until the next `open`. Gives
   * `null` if it was called again meanwhile.
   */
  readonly draw = (views: View[]) => this.#request("draw", views);

  /** Calls the entry once per `frame` event. Resolves after `pause`, `open` or a failed call. */
  readonly play = (scalars: Scalars = {}) => this.#request("play", { scalars });
  /** Takes effect at the next frame. */
  readonly setScalars = (scalars: Scalars) => this.#request("setScalars", { scalars });
  /** For the arguments that are bound to the pointer, from the next call on. */
  readonly point = (move: Argument<"point">) => this.#request("point", move);
  /** Resolves after the last `frame` event. */
  readonly pause = () => this.#request("pause", {});

  /** Rejects the session's requests at once, and resolves when nothing runs. `open` again after. */
  async stop(): Promise<void> {
    this.#reject(new Stopped(), (method) => SESSION_METHODS.includes(method));
    // A worker that is still starting is slow to answer, but runs nothing of the user's.
    const overdue = this.#ready
      ? setTimeout(() => this.#restart("stop", new Stopped()), STOP_GRACE_MS)
      : undefined;
    await this.#request("stop", {}).catch(() => {});
    clearTimeout(overdue);
  }

  #spawn(): Worker {
    const worker = new Worker(this.#script, { type: "module", name: this.#name });
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.#receive(data);
    worker.onerror = ({ message }) => {
      if (this.#ready) this.#crash(message);
      else
        this.#fail(`The compiler did not load (${message ?? "no connection"}). Reload the page.`);
    };
    return worker;
  }

  #request<M extends Method>(method: M, argument: Argument<M>): Promise<Answer<M>> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const id = this.#nextId++;
      this.#worker.postMessage({ id, method, argument });
      this.#pending.set(id, { method, resolve, reject });
    });
  }

  /** Keeps one request in flight, and of those that wait behind it sends only the last. */
  #newestOnly<M extends Method>(method: M): (argument: Argument<M>) => Promise<Answer<M> | null> {
    let inFlight: Promise<unknown> = Promise.resolve();
    let newest = 0;
    return (argument) => {
      const turn = ++newest;
      const answer = inFlight.then(async () => {
        if (turn !== newest) return null;
        const sent = this.#request(method, argument);
        await Promise.allSettled([sent]);
        return turn === newest ? sent : null;
      });
      inFlight = Promise.allSettled([answer]);
      return answer;
    };
  }

  #receive(message: FromWorker): void {
    if ("id" in message) {
      const pending = this.#pending.get(message.id);
      this.#pending.delete(message.id);
      if ("error" in message) pending?.reject(new Error(message.error));
      else pending?.resolve(message.answer);
    } else if (message.event === "pictures") {
      for (const [at, picture] of message.detail.entries()) present(picture, this.#screens[at]);
    } else if (message.event === "crashed") {
      this.#crash(message.detail.message);
    } else if (message.event === "failed") {
      this.#fail(message.detail.message);
    } else {
      if (message.event === "ready") this.#ready = true;
      if (
        message.event === "loading" &&
        message.detail.part === "lab" &&
        message.detail.fraction === 1
      )
        void keepOffline("lab");
      if (message.event === "frame") this.#request("sawFrame", {}).catch(() => {});
      this.#emit(message.event, message.detail);
    }
  }

  #crash(cause: string): void {
    this.#restart(
      "crash",
      new Error(
        `${OWN_FAULT} (the compiler crashed: ${cause}). It has been restarted, and your text is as it was.`,
      ),
    );
  }

  #restart(cause: "stop" | "crash", error: Error): void {
    this.#worker.terminate();
    this.#ready = false;
    this.#worker = this.#spawn();
    this.#reject(error, () => true);
    this.#emit("restart", { cause, message: error.message });
  }

  #fail(message: string): void {
    this.#worker.terminate();
    this.#failure = new Error(message);
    this.#reject(this.#failure, () => true);
    this.#emit("failed", { message });
  }

  #reject(error: Error, chosen: (method: Method) => boolean): void {
    for (const [id, pending] of this.#pending) {
      if (!chosen(pending.method)) continue;
      this.#pending.delete(id);
      pending.reject(error);
    }
  }

  #emit<E extends keyof Events>(event: E, detail: Events[E]): void {
    this.#events.dispatchEvent(new CustomEvent(event, { detail }));
  }
}

const withTunings = (setup: Setup): Setup => ({ tunings: storedTunings(), ...setup });

function obstacleInBrowser(): string | null {
  if (!("WebAssembly" in globalThis)) {
    return "The compiler needs WebAssembly, which this browser has turned off, as Safari's Lockdown Mode does. Allow it for this site.";
  }
  // The newest of what the page relies on.
  return CSS.supports("color", "light-dark(red, red)")
    ? null
    : "This browser is too old. Kernelpad needs Safari 17.5, Chrome 123, Firefox 121 or newer.";
}

/** A worker inherits the page's Content Security Policy only if it starts from a blob. */
function bootstrapScript(): string {
  const script = JSON.stringify(new URL(WORKER_SCRIPT, import.meta.url).href);
  return URL.createObjectURL(new Blob([`import ${script};`], { type: "text/javascript" }));
}
