// The checks. Each resolves if it passes, and otherwise throws an `Error` that says what was wrong.

import { rgb } from "../../../py/kernelpad/display/css-colour.js";
import { COLOUR_MAP } from "../../../py/kernelpad/display/style.js";
import type { Client } from "../client";
import type { Diagnostic } from "../protocol";
import { el } from "../ui/dom";

const QUOTED_CHARACTERS = 240;
/** Of a channel's range. Browsers add noise to pixels that are read back, against fingerprinting. */
const COLOUR_TOLERANCE = 0.05;
const PLOT_SIDE = 8;

function requireOk({ ok, diagnostics }: { ok: boolean; diagnostics: Diagnostic[] }): void {
  if (ok) return;
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  throw new Error(
    errors.map(({ line, message }) => (line ? `Line ${line}: ` : "") + message).join(" "),
  );
}

const words = (text: string) => text.trim().split(/\s+/).join(" ");

/** As `check_output` in tests/programs.py: each CHECK matches whole words, in order. */
function requireOutput(source: string, output: string): void {
  let rest = words(output);
  for (const [index, line] of source.split("\n").entries()) {
    const check = /\/\/ CHECK: (.*)/.exec(line);
    if (!check) continue;
    const wanted = words(check[1]);
    const literal = wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const match = new RegExp(`(?<![\\w.-])${literal}(?![\\w.])`).exec(rest);
    if (!match) {
      const quoted =
        rest.slice(0, QUOTED_CHARACTERS) + (rest.length > QUOTED_CHARACTERS ? "…" : "");
      throw new Error(`Line ${index + 1}: expected "${wanted}" in "${quoted}"`);
    }
    rest = rest.slice(match.index + wanted.length);
  }
}

/** With `onGpu`, a run that dispatches nothing fails: the page falls back to the CPU by itself. */
export async function checkProgram(client: Client, source: string, onGpu: boolean): Promise<void> {
  requireOk(await client.open({ source, entry: null, inputs: [] }));
  const outcome = await client.call({ scalars: {}, timeline: true });
  requireOk(outcome);
  requireOutput(source, outcome.stdout);
  if (onGpu && !outcome.dispatches) throw new Error("Nothing ran on the GPU.");
}

/** A picture is drawn in the worker and handed to the page, which browsers do in different ways. */
export async function checkPlot(client: Client): Promise<void> {
  const source = "func.func @main(%a: memref<2x2xf32>) { return }";
  requireOk(await client.open({ source, entry: null, inputs: [{ preset: "zeros" }] }));
  const canvas = el("canvas");
  client.attachCanvases([canvas]);
  await client.draw([
    {
      array: "arg0",
      kind: "heatmap",
      axes: [0, 1],
      index: [0, 0],
      range: [-1, 0],
      width: PLOT_SIDE,
      height: PLOT_SIDE,
      theme: { background: "black", line: "white" },
    },
  ]);
  const copy = el("canvas").getContext("2d")!;
  copy.drawImage(canvas, 0, 0);
  const found = copy.getImageData(PLOT_SIDE / 2, PLOT_SIDE / 2, 1, 1).data;
  const wanted = COLOUR_MAP.at(-1)!;
  if (rgb(wanted).some((level, at) => Math.abs(level - found[at] / 255) > COLOUR_TOLERANCE)) {
    throw new Error(`A heat map that should be ${wanted} came out as rgba(${found.join(", ")}).`);
  }
}
