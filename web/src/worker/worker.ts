// The worker's entry: starts Python and the GPU side by side, and answers the page's requests.

import { emit } from "./emit";
import { Gpu } from "./gpu";
import { type Answer, type Argument, type Method, PLAIN_WORKER, type ToWorker } from "./messages";
import { connectPort } from "./port";
import { Python } from "./python";
import { Session } from "./session";

type Handlers = { [M in Method]: (argument: Argument<M>) => Answer<M> | Promise<Answer<M>> };

async function start(): Promise<Handlers> {
  const gpu = new Gpu(self.name === PLAIN_WORKER);
  gpu.connect().catch(() => {}); // the `gpu` event tells of it, and compiling needs no device
  const python = await Python.start(() => connectPort(gpu));
  const session = new Session(python, gpu);
  return {
    compile(request) {
      // Ahead of the first run, which tries again if this fails.
      setTimeout(() => python.loadNumpy().catch(() => {}));
      return python.ask("compile", request);
    },
    stages: (request) => python.ask("stages", request),
    references: (request) => python.ask("references", request),
    operations: (request) => python.ask("operations", request),
    pythonLines: (request) => python.ask("pythonLines", request),
    passes: (request) => python.ask("passes", request),
    applyPipeline: (request) => python.ask("applyPipeline", request),
    unpack: (request) => session.unpack(request),
    open: (request) => session.open(request),
    check: (request) => session.check(request),
    asRun: (request) => session.asRun(request),
    export: (request) => session.export(request),
    compare: (request) => session.compare(request),
    trace: (request) => session.trace(request),
    endTrace: () => session.endTrace(),
    call: (request) => session.call(request),
    place: (request) => session.access("place", request),
    read: (request) => session.access("read", request),
    paint: (request) => session.access("paint", request),
    save: (request) => session.access("save", request),
    mark: (request) => session.access("mark", request),
    draw: (views) => session.draw(views),
    play: ({ scalars }) => session.play(scalars),
    setScalars: ({ scalars }) => session.setScalars(scalars),
    sawFrame: () => session.sawFrame(),
    point: (move) => session.point(move),
    pause: () => session.pause(),
    stop: () => session.stop(),
  };
}

const handlers = start();
handlers.then(
  () => emit("ready", null),
  (error) => {
    const cause = String(error).trim().split("\n").at(-1); // of a traceback, the part that says why
    emit("failed", { message: `The compiler did not load (${cause}). Reload the page.` });
  },
);

addEventListener("message", async ({ data: { id, method, argument } }: MessageEvent<ToWorker>) => {
  try {
    const answer = await (await handlers)[method](argument as never);
    postMessage({ id, answer }, { transfer: answer instanceof Uint8Array ? [answer.buffer] : [] });
  } catch (error) {
    if (!reportIfFatal(error)) postMessage({ id, error: (error as Error).message });
  }
});

// Pyodide runs coroutines from callbacks of its own, where no request can catch its death.
addEventListener("unhandledrejection", ({ reason }) => reportIfFatal(reason));

function reportIfFatal(error: unknown): boolean {
  const fatal = error instanceof Error && "pyodide_fatal_error" in error;
  if (fatal) emit("crashed", { message: error.message });
  return fatal;
}
