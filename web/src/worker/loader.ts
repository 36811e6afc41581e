// Downloads and starts Pyodide, and lays the build's archives into its file system.

import { parseTarGzip } from "nanotar";
import { type Lockfile, loadPyodide, type PyodideAPI } from "pyodide";
import { emit } from "./emit";
import { install, type Unpacked } from "./install";
import type { WorkerEvents } from "./messages";

interface Asset {
  /** Relative to this script. */
  url: string;
  bytes: number;
}

/** Set by the build: see `tools/python_bundle.py`. */
declare const PYTHON_BUNDLE: {
  lock: Lockfile;
  standardLibrary: string;
  wasm: Asset;
  emptyZip: Asset;
  compiler: Asset[];
  numpy: Asset;
  onDemand: Record<Part, { archives: Asset[]; modules: string[] }>;
};

/** What is downloaded when it is first imported. */
export type Part = "readers" | "lab";
type Fetch = (url: string | URL) => Promise<Response>;

/** Few, because each one repaints the page while Python is trying to start. */
const PROGRESS_STEPS = 20;

const locate = (url: string) => new URL(url, import.meta.url).href;

export async function startPyodide(): Promise<PyodideAPI> {
  const { lock, standardLibrary, wasm, emptyZip, compiler } = PYTHON_BUNDLE;
  const download = downloader("compiler", [wasm, emptyZip, ...compiler]);
  const archives = Promise.all(compiler.map((asset) => fetchArchive(asset, download)));
  const loading = () =>
    loadPyodide({
      indexURL: new URL(".", locate(wasm.url)).href,
      lockFileContents: lock,
      // The standard library comes as files, which import faster than a zip's members.
      stdLibURL: locate(emptyZip.url),
      env: { PYTHONPATH: standardLibrary },
      fsInit: async (fs) => install(fs, (await archives).flat()),
    });
  const [pyodide] = await Promise.all([supervise(loading, download), archives]);
  return pyodide;
}

export async function installNumpy(pyodide: PyodideAPI): Promise<void> {
  const { numpy } = PYTHON_BUNDLE;
  install(pyodide.FS, await fetchArchive(numpy, downloader("numpy", [numpy])));
  pyodide.pyimport("numpy").destroy();
}

/** The modules that are not there until `installPart`. */
export const modulesOf = (part: Part): string[] => PYTHON_BUNDLE.onDemand[part].modules;

export async function installPart(pyodide: PyodideAPI, part: Part): Promise<void> {
  const { archives } = PYTHON_BUNDLE.onDemand[part];
  const download = downloader(part, archives);
  try {
    const files = await Promise.all(archives.map((asset) => fetchArchive(asset, download)));
    install(pyodide.FS, files.flat());
    pyodide.runPython("import sys; sys.path_importer_cache.clear()");
  } finally {
    emit("loading", { part, fraction: 1 });
  }
}

/**
 * Pyodide reports no progress, and when its WebAssembly fails to arrive or to compile it only logs
 * a warning and never settles. So the two calls that it makes for it are watched meanwhile.
 */
async function supervise<T>(load: () => Promise<T>, download: Fetch): Promise<T> {
  const { fetch } = globalThis;
  const { instantiateStreaming } = WebAssembly;
  const failure = Promise.withResolvers<never>();
  Object.assign(globalThis, { fetch: download });
  WebAssembly.instantiateStreaming = (...parameters) => {
    const instance = instantiateStreaming(...parameters);
    instance.catch(failure.reject);
    return instance;
  };
  try {
    return await Promise.race([load(), failure.promise]);
  } finally {
    Object.assign(globalThis, { fetch });
    Object.assign(WebAssembly, { instantiateStreaming });
  }
}

/** A `fetch` that rejects on HTTP errors and reports how much of `assets` has arrived. */
function downloader(part: WorkerEvents["loading"]["part"], assets: Asset[]): Fetch {
  const { fetch } = globalThis;
  const total = assets.reduce((sum, { bytes }) => sum + bytes, 0);
  let received = 0;
  const step = () => Math.floor((PROGRESS_STEPS * received) / total);
  const count = (chunk: Uint8Array) => {
    const before = step();
    received += chunk.length;
    if (step() > before) emit("loading", { part, fraction: step() / PROGRESS_STEPS });
  };
  return async (url) => {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status} for ${url}`);
    // Counting a clone leaves the response fit for the browser's cache of compiled WebAssembly.
    const counted = response.clone().body!.pipeTo(new WritableStream({ write: count }));
    counted.catch(() => {}); // the response's own reader reports it
    return response;
  };
}

async function fetchArchive(asset: Asset, download: Fetch): Promise<Unpacked> {
  const response = await download(locate(asset.url));
  return parseTarGzip(await response.arrayBuffer());
}
