// Heat maps and line plots. The worker draws the picture; the frame, axes and colour bar are drawn here.

import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { COLOUR_MAP, type Drawn, LINE_MARGIN, SPECIAL_COLOURS, type View } from "../../client";
import { type Dom, el } from "../dom";
import { dimensions, messageOf } from "../format";
import type { Workspace } from "../workspace";
import { indexTicks, showTicks, valueTicks } from "./axes";
import { coalesced } from "./refresh";
import type { Shown } from "./shown";
import { type Slice, sizesOf } from "./slice";

/** Cells are square unless that would make the map a sliver. */
const WIDEST_ASPECT = 6;

/** In CSS pixels. */
interface Size {
  width: number;
  height: number;
}

function fitted(shown: Slice | null, { width, height }: Size): Size {
  if (shown?.kind !== "heatmap") return { width, height };
  const [rows, columns] = sizesOf(shown);
  const aspect = Math.min(Math.max(columns / rows, 1 / WIDEST_ASPECT), WIDEST_ASPECT);
  const across = Math.min(width, height * aspect);
  return { width: Math.floor(across), height: Math.floor(across / aspect) };
}

function viewOf(dom: Dom, shown: Slice, { width, height }: Size, range: View["range"]): View {
  const { backgroundColor, color } = getComputedStyle(dom.byId("plot-canvas"));
  // A presentation zooms the pane.
  const pixelRatio = devicePixelRatio * (dom.byId("plot").currentCSSZoom ?? 1);
  return {
    array: shown.array.id,
    kind: shown.kind === "line" ? "line" : "heatmap",
    axes: shown.axes,
    index: shown.index,
    range,
    width: Math.round(width * pixelRatio),
    height: Math.round(height * pixelRatio),
    pixelRatio,
    theme: { background: backgroundColor, line: color },
  };
}

function showFrame(dom: Dom, shown: Slice, { width, height }: Size, drawn: Drawn | null): void {
  const sizes = sizesOf(shown);
  const isLine = shown.kind === "line";
  const plot = dom.byId("plot");
  plot.dataset.kind = shown.kind;
  dom.byId("plot-canvas").ariaLabel =
    `${isLine ? "Line plot" : "Heat map"} of ${shown.array.name}, ${dimensions(sizes)}`;

  const values = drawn ? valueTicks(drawn, height, isLine ? LINE_MARGIN : 0) : [];
  const axes = {
    "x-axis": indexTicks(sizes.at(-1)!, width),
    "y-axis": isLine ? values : indexTicks(sizes[0], height),
    "colour-axis": isLine ? [] : values,
  };
  for (const [id, marks] of Object.entries(axes)) {
    const before = Number(plot.style.getPropertyValue(`--${id}`));
    plot.style.setProperty(`--${id}`, String(Math.max(showTicks(dom.byId(id), marks), before)));
  }
  plot.style.setProperty("--plot-width", `${width}px`);
  plot.style.setProperty("--plot-height", `${height}px`);
}

function showKeys(dom: Dom, { plotted, drawn }: Shown): void {
  const found = (plotted.value && drawn.value?.specials) || [];
  const keys = found.map((name) => {
    const key = el("span", { className: name === "NaN" ? "key" : "key infinite" }, name);
    key.style.setProperty("--colour", SPECIAL_COLOURS[name]);
    return key;
  });
  dom.byId("special-keys").replaceChildren(...keys.reverse());
}

export function setUpPlot(workspace: Workspace, shown: Shown, theme: ReadonlySignal<string>): void {
  const { dom, program, session, runner } = workspace;
  const { client } = workspace.backend;
  const { plotted, drawn, drawProblem } = shown;
  const room = signal({ width: 0, height: 0 });
  const size = computed(() => fitted(plotted.value, room.value));
  const fixedRange = computed(() => program.view.value.range);

  function keep(next: Drawn | null): void {
    if (next && JSON.stringify(next) !== JSON.stringify(drawn.peek())) drawn.value = next;
  }

  async function draw(): Promise<void> {
    const [slice, { width, height }] = [plotted.peek(), size.peek()];
    // Drawing just before a call would upload the array early, and keep that off the timeline.
    if (!slice || width < 1 || height < 1 || runner.activity.peek() === "calling") return;
    keep(await client.draw(viewOf(dom, slice, size.peek(), fixedRange.peek() ?? "auto")));
    drawProblem.value = "";
  }

  client.attachCanvas(dom.byId<HTMLCanvasElement>("plot-canvas"));
  dom.byId("colour-bar").style.background = `linear-gradient(to top, ${COLOUR_MAP.join(", ")})`;

  new ResizeObserver(([{ contentRect }]) => {
    room.value = { width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) };
  }).observe(dom.byId("plot"));

  const redraw = coalesced(draw, (error) => {
    drawProblem.value = messageOf(error);
  });
  for (const cause of [plotted, size, fixedRange, session.revision, theme]) cause.subscribe(redraw);
  client.on("frame", (frame) => keep(frame.drawn));

  // Another array's picture must not show while this one's is on its way.
  computed(() => plotted.value?.array.id).subscribe(() => {
    drawn.value = null;
    drawProblem.value = "";
  });
  let labelled: Slice | null = null;
  effect(() => {
    if (!plotted.value) return;
    // The room for labels only grows while one picture is on show, so that Play does not shake it.
    if (!drawn.value || labelled !== plotted.value) dom.byId("plot").style.cssText = "";
    labelled = plotted.value;
    showFrame(dom, labelled, size.value, drawn.value);
  });
  dom.bindShown("plot", () => plotted.value);
  dom.bindShown("plot-frame", () => drawn.value && !drawProblem.value);
  effect(() => showKeys(dom, shown));
}
