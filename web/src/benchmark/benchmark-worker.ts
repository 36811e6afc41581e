// Runs the suite once. The page ends this worker afterwards, or to stop it, which frees everything.

import { emit } from "../worker/emit";
import { GpuError } from "../worker/executor";
import { Gpu } from "../worker/gpu";
import { installNumpy, installPart, startPyodide } from "../worker/loader";
import { connectPort } from "../worker/port";
import type { Request } from "./protocol";
import startSource from "./start.py";

/** Set by the build: see `tools/benchmark.py`. */
declare const BENCHMARK_SOURCES: Record<string, string>;

async function run(request: Request): Promise<void> {
  const gpu = new Gpu();
  await gpu.connect(); // Without one, there is no reason to download Python.
  const pyodide = await startPyodide();
  await installNumpy(pyodide);
  await installPart(pyodide, "readers");
  await pyodide.runPython(startSource)(
    JSON.stringify(BENCHMARK_SOURCES),
    JSON.stringify(request),
    () => connectPort(gpu),
    (message: string) => postMessage(JSON.parse(message)),
  );
}

function fail(error: unknown): void {
  const cause = String(error).trim().split("\n").at(-1); // of a traceback, the part that says why
  const message = error instanceof GpuError ? error.message : `The benchmark failed (${cause}).`;
  emit("failed", { message });
}

addEventListener("message", ({ data }: MessageEvent<Request>) => run(data).catch(fail));
// Pyodide runs coroutines from callbacks of its own, where `run` cannot catch its death.
addEventListener("unhandledrejection", ({ reason }) => reason?.pyodide_fatal_error && fail(reason));
