// Runs a Python script in Pyodide: `node pyodide.mjs SCRIPT FOLDER`. The script sees the folder as
// /mount. Bytecode has to come from the very Python that will run it.

import { readFile } from "node:fs/promises";
import { loadPyodide } from "pyodide";

const [script, folder] = process.argv.slice(2);
// Columns in tracebacks would be a tenth of the download.
const pyodide = await loadPyodide({ env: { PYTHONHASHSEED: "0", PYTHONNODEBUGRANGES: "1" } });
pyodide.mountNodeFS("/mount", folder);
try {
  pyodide.runPython(await readFile(script, "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
