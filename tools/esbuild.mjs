// Runs esbuild: `node esbuild.mjs OPTIONS.json REPORT.json`. The options come in a file because
// they hold whole sources, and a command line on Windows ends at 8,191 characters.

import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const [options, report] = process.argv.slice(2);
try {
  const { metafile } = await build(JSON.parse(await readFile(options, "utf8")));
  await writeFile(report, JSON.stringify(metafile));
} catch (error) {
  if (!error.errors) throw error; // esbuild has printed its own.
  process.exitCode = 1;
}
