// Pictures of where one run's array differs from another's. Loaded when one does.

import {
  finiteRange,
  heatPixel,
  mix,
  NAN_PIXEL,
  pixelOf,
} from "../../../../py/kernelpad/display/colour-scale.js";
import type { Difference } from "../../protocol";
import { el } from "../dom";
import { compact, count, digitsFor, dimensions, exactly, product, significant } from "../format";

type Cells = Difference["actual"];

/** Even the smallest difference has to stand out. */
const [SLIGHT, SEVERE] = [
  [245, 150, 90],
  [205, 20, 40],
];
const WIDEST_ASPECT = 4;

const finite = (cells: Cells) => cells.filter((value) => value !== null);

function picture(name: string, cells: Cells, columns: number, colour: (value: number) => number) {
  const image = new ImageData(columns, Math.ceil(cells.length / columns));
  new Uint32Array(image.data.buffer).set(
    cells.map((value) => (value === null ? NAN_PIXEL : colour(value))),
  );
  const { width, height } = image;
  const canvas = el("canvas", { width, height, role: "img", ariaLabel: name });
  canvas.getContext("2d")!.putImageData(image, 0, 0);
  canvas.style.aspectRatio = String(Math.min(Math.max(width / height, 1 / 2), WIDEST_ASPECT));
  return canvas;
}

function whatIsShown({ shape, plane, width }: Difference): string {
  if (plane.length > 0) return ` Plane [${plane.join(", ")}, :, :] is shown.`;
  return shape.length === 1 && width < shape[0] ? ` Shown in rows of ${width}.` : "";
}

export function differenceFigure(
  difference: Difference,
  ours: string,
  theirs: string,
): HTMLElement {
  const { name, shape, wrong, columns, actual, expected, distance } = difference;
  const range = finiteRange(finite([...actual, ...expected]));
  const [, worst] = finiteRange(finite(distance));
  const heat = (value: number) => heatPixel(value, range);
  const alarm = (value: number) => (value > 0 ? pixelOf(mix(SLIGHT, SEVERE, value / worst)) : 0);
  const panel = (title: string, cells: Cells, colour: typeof heat, scale: string) =>
    el(
      "div",
      {},
      picture(`${title}: ${name}`, cells, columns, colour),
      el("p", {}, title),
      el(
        "p",
        { className: "aside" },
        [scale, cells.includes(null) && "pink is not finite"].filter(Boolean).join("; "),
      ),
    );
  const scale =
    range[0] < range[1]
      ? range.map((end) => compact(end, digitsFor(range) + 2)).join(" to ")
      : exactly(range[0]);
  const amount = `${wrong.toLocaleString("en")} of ${count(product(shape), "element")}`;
  return el(
    "figure",
    {},
    el(
      "figcaption",
      {},
      el("code", {}, `${name} ${dimensions(shape)}`),
      ` ${amount} ${wrong === 1 ? "differs" : "differ"}.${whatIsShown(difference)}`,
    ),
    panel(ours, actual, heat, scale),
    panel(theirs, expected, heat, scale),
    panel("Difference", distance, alarm, worst > 0 ? `up to ${significant(worst)}` : ""),
  );
}
