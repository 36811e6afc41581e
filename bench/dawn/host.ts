// Stands in for the page's worker under Node: `node host.mjs REPOSITORY SECONDS CASE...`.
// Kernelpad runs in Pyodide, and reaches Dawn through the worker's own port and executor.

import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Gpu } from "../../web/src/worker/gpu";
import { connectPort } from "../../web/src/worker/port";

const [repository, seconds, ...cases] = process.argv.slice(2);
const beside = (name: string) => new URL(name, import.meta.url);

const dawn = createRequire(import.meta.url)("./dawn.node");

const { loadPyodide } = await import(beside("pyodide/pyodide.mjs").href);
const pyodide = await loadPyodide({ indexURL: fileURLToPath(beside("pyodide/")) });
for (const archive of ["libraries.tgz", "reader-libraries.tgz", "numpy.tgz"]) {
  const bytes = new Uint8Array(await readFile(beside(archive)));
  pyodide.unpackArchive(bytes, "gztar", { extractDir: "/" });
}
pyodide.mountNodeFS("/repository", repository);

// What the executor expects of a worker. Set only now, or Pyodide would take this for a browser.
const worker = { isSecureContext: true, postMessage() {}, ImageBitmap: class {} };
Object.assign(globalThis, dawn.globals, worker);
Object.defineProperty(globalThis, "navigator", { value: { gpu: dawn.create([]) } });

const gpu = new Gpu();
try {
  const main = pyodide.runPython(`
import sys
sys.dont_write_bytecode = True
sys.path += ["/repository/py", "/repository"]
from bench.dawn.rates import in_pyodide
in_pyodide`);
  await main(() => connectPort(gpu), cases, Number(seconds));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
process.exit(); // Dawn would keep Node alive.
