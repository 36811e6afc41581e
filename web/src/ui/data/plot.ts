// Heat maps and line plots. The worker draws the picture, and a `Figure` what surrounds it.

import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { Figure, fitted, specialKeys } from "../../../../py/kernelpad/display/figure.js";
import type { Drawn } from "../../../../py/kernelpad/display/types";
import { messageOf } from "../format";
import type { Workspace } from "../workspace";
import { coalesced } from "./refresh";
import type { Shown } from "./shown";

export function setUpPlot(workspace: Workspace, shown: Shown, theme: ReadonlySignal<string>): void {
  const { dom, program, session, runner } = workspace;
  const { client } = workspace.backend;
  const { plotted, drawn, drawProblem } = shown;
  const room = signal({ width: 0, height: 0 });
  const figure = new Figure(dom.byId("plot"), (size) => {
    room.value = size;
  });
  const size = computed(() => fitted(plotted.value, room.value));
  const fixedRange = computed(() => program.view.value.range);

  function keep(next: Drawn | null): void {
    if (next && JSON.stringify(next) !== JSON.stringify(drawn.peek())) drawn.value = next;
  }

  async function draw(): Promise<void> {
    const [slice, { width, height }] = [plotted.peek(), size.peek()];
    // Drawing just before a call would upload the array early, and keep that off the timeline.
    if (!slice || width < 1 || height < 1 || runner.activity.peek() === "calling") return;
    keep(await client.draw(figure.viewOf(slice, size.peek(), fixedRange.peek() ?? "auto")));
    drawProblem.value = "";
  }

  client.attachCanvas(figure.canvas);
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
  effect(() => {
    if (plotted.value) figure.label(plotted.value, size.value, drawn.value);
  });
  dom.bindShown("plot", () => plotted.value);
  dom.bindShown("plot-frame", () => drawn.value && !drawProblem.value);
  effect(() =>
    dom.byId("special-keys").replaceChildren(...specialKeys(plotted.value && drawn.value)),
  );
}
