// The Pyodide that runs the user's Python. That can take this whole worker over, so no guard is here.
// It is one classic script, since in an opaque origin browsers start no module and fetch no import.

import { parseTarGzip } from "nanotar";
import { type Lockfile, loadPyodide } from "pyodide";
// @ts-expect-error It comes without types.
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { install } from "../worker/install";
import bridgeSource from "./bridge.py";
import { ANSWER, CRASHED, type Files, type Job, MOST_PRINTS, PRINTED } from "./messages";

/** Set by the build: see `tools/sandbox.py`. */
declare const PYTHON: { lock: Lockfile; standardLibrary: string };

type Run = (job: string, printed: (text: string) => void) => string;

const EMPTY_ZIP = `PK\x05\x06${"\0".repeat(18)}`;

async function start({ wasm, archives }: Files): Promise<Run> {
  const { fetch } = globalThis;
  const files = Promise.all(archives.map((archive) => parseTarGzip(archive)));
  const headers = { "Content-Type": "application/wasm" };
  const handOver = async (url: URL) =>
    url.href.endsWith(".wasm") ? new Response(wasm, { headers }) : new Response(EMPTY_ZIP);
  Object.assign(globalThis, { fetch: handOver });
  const pyodide = await loadPyodide({
    createPyodideModule,
    indexURL: "file:///",
    lockFileContents: PYTHON.lock,
    env: { PYTHONPATH: PYTHON.standardLibrary },
    fsInit: async (fs) => install(fs, (await files).flat()),
  });
  Object.assign(globalThis, { fetch });
  return pyodide.runPython(bridgeSource);
}

function perform(run: Run, job: Job): string {
  let [line, prints] = ["", 0];
  return run(JSON.stringify(job), (text) => {
    if (prints === MOST_PRINTS) return;
    line += text;
    if (!text.includes("\n")) return;
    postMessage(PRINTED + line);
    [line, prints] = ["", prints + 1];
  });
}

let run: Run | undefined;
self.onmessage = async ({ data }) => {
  try {
    const answer = run ? perform(run, data) : "";
    run ??= await start(data);
    postMessage(ANSWER + answer);
  } catch (error) {
    postMessage(CRASHED + String(error).trim().split("\n").at(-1));
  }
};
