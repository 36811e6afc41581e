// Heat maps and line plots. The worker draws the picture; the frame, axes and colour bar are drawn here.

import { computed, effect, signal } from "@preact/signals-core";
import { COLOUR_MAP, type Drawn, LINE_MARGIN, SPECIAL_COLOURS } from "../../client";
import { theme } from "../chrome/theme";
import { bindShown, byId, el } from "../dom";
import { dimensions, messageOf } from "../format";
import { view } from "../state/program";
import { activity } from "../state/runner";
import { revision } from "../state/session";
import { client } from "../state/worker";
import { indexTicks, showTicks, valueTicks } from "./axes";
import { coalesced } from "./refresh";
import { type Slice, sizesOf, slice } from "./slice";

/** Cells are square unless that would make the map a sliver. */
const WIDEST_ASPECT = 6;

export const drawn = signal<Drawn | null>(null);
export const drawProblem = signal("");

const room = signal({ width: 0, height: 0 });
export const plotted = computed(() => (slice.value?.kind === "table" ? null : slice.value));
const fixedRange = computed(() => view.value.range);

/** In CSS pixels. */
const size = computed(() => {
  const { width, height } = room.value;
  if (plotted.value?.kind !== "heatmap") return { width, height };
  const [rows, columns] = sizesOf(plotted.value);
  const aspect = Math.min(Math.max(columns / rows, 1 / WIDEST_ASPECT), WIDEST_ASPECT);
  const fitted = Math.min(width, height * aspect);
  return { width: Math.floor(fitted), height: Math.floor(fitted / aspect) };
});

function keep(next: Drawn | null): void {
  if (next && JSON.stringify(next) !== JSON.stringify(drawn.peek())) drawn.value = next;
}

async function draw(canvas: HTMLCanvasElement): Promise<void> {
  const [shown, { width, height }] = [plotted.peek(), size.peek()];
  // Drawing just before a call would upload the array early, and keep that off the timeline.
  if (!shown || width < 1 || height < 1 || activity.peek() === "calling") return;
  const { backgroundColor, color } = getComputedStyle(canvas);
  // A presentation zooms the pane.
  const pixelRatio = devicePixelRatio * (byId("plot").currentCSSZoom ?? 1);
  keep(
    await client.draw({
      array: shown.array.id,
      kind: shown.kind === "line" ? "line" : "heatmap",
      axes: shown.axes,
      index: shown.index,
      range: fixedRange.peek() ?? "auto",
      width: Math.round(width * pixelRatio),
      height: Math.round(height * pixelRatio),
      pixelRatio,
      theme: { background: backgroundColor, line: color },
    }),
  );
  drawProblem.value = "";
}

let labelled: Slice | null = null;

function showFrame(canvas: HTMLCanvasElement): void {
  const [shown, { width, height }] = [plotted.value, size.value];
  if (!shown) return;
  const sizes = sizesOf(shown);
  const isLine = shown.kind === "line";
  const plot = byId("plot");
  plot.dataset.kind = shown.kind;
  canvas.ariaLabel = `${isLine ? "Line plot" : "Heat map"} of ${shown.array.name}, ${dimensions(sizes)}`;

  const values = drawn.value ? valueTicks(drawn.value, height, isLine ? LINE_MARGIN : 0) : [];
  const axes = {
    "x-axis": indexTicks(sizes.at(-1)!, width),
    "y-axis": isLine ? values : indexTicks(sizes[0], height),
    "colour-axis": isLine ? [] : values,
  };
  // The room for labels only grows while one picture is on show, so that Play does not shake it.
  if (!drawn.value || labelled !== shown) plot.style.cssText = "";
  labelled = shown;
  for (const [id, marks] of Object.entries(axes)) {
    const before = Number(plot.style.getPropertyValue(`--${id}`));
    plot.style.setProperty(`--${id}`, String(Math.max(showTicks(byId(id), marks), before)));
  }
  plot.style.setProperty("--plot-width", `${width}px`);
  plot.style.setProperty("--plot-height", `${height}px`);
}

function showKeys(): void {
  const found = (plotted.value && drawn.value?.specials) || [];
  const keys = found.map((name) => {
    const key = el("span", { className: name === "NaN" ? "key" : "key infinite" }, name);
    key.style.setProperty("--colour", SPECIAL_COLOURS[name]);
    return key;
  });
  byId("special-keys").replaceChildren(...keys.reverse());
}

export function setUpPlot(): void {
  const canvas = byId<HTMLCanvasElement>("plot-canvas");
  client.attachCanvas(canvas);
  byId("colour-bar").style.background = `linear-gradient(to top, ${COLOUR_MAP.join(", ")})`;

  new ResizeObserver(([{ contentRect }]) => {
    room.value = { width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) };
  }).observe(byId("plot"));

  const redraw = coalesced(
    () => draw(canvas),
    (error) => {
      drawProblem.value = messageOf(error);
    },
  );
  for (const cause of [plotted, size, fixedRange, revision, theme]) cause.subscribe(redraw);
  client.on("frame", (frame) => keep(frame.drawn));

  // Another array's picture must not show while this one's is on its way.
  computed(() => plotted.value?.array.id).subscribe(() => {
    drawn.value = null;
    drawProblem.value = "";
  });
  effect(() => showFrame(canvas));
  bindShown("plot", () => plotted.value);
  bindShown("plot-frame", () => drawn.value && !drawProblem.value);
  effect(showKeys);
}
