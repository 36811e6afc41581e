// The pictures. The worker draws them, and a `Viewer` what surrounds them.

import { batch, effect, type ReadonlySignal, untracked } from "@preact/signals-core";
import { RecordButton, savePicture } from "../../../../py/kernelpad/display/capture.js";
import type { Drawn, Slice } from "../../../../py/kernelpad/display/types";
import { Viewer } from "../../../../py/kernelpad/display/viewer.js";
import { messageOf } from "../format";
import type { Workspace } from "../workspace";
import { setUpBrush } from "./brush";
import { coalesced, whenValuesChange } from "./refresh";
import type { Shown } from "./shown";

function setUpCapture(
  workspace: Workspace,
  shown: Shown,
  viewer: Viewer,
  draw: () => Promise<void>,
): void {
  const { dom, notices, runner } = workspace;
  const isPlaying = () => runner.activity.value === "playing";
  dom.bindEnabled("save-picture", () => shown.plotted.value);
  dom.onClick("save-picture", () =>
    savePicture(viewer, draw).catch(notices.reportFailure("The picture could not be saved.")),
  );
  dom.bindEnabled("record", () => isPlaying() || (shown.plotted.value && !runner.activity.value));
  const recorder = new RecordButton(dom.byId("record"), viewer, {
    play: () => isPlaying() || runner.play(),
    pause: runner.pause,
    fail: notices.reportFailure("No video was saved."),
  });
  effect(() => {
    if (!isPlaying()) recorder.end();
  });
}

export function setUpPlot(
  workspace: Workspace,
  shown: Shown,
  theme: ReadonlySignal<string>,
): Viewer {
  const { dom, program, session, runner } = workspace;
  const { client } = workspace.backend;
  const readout = dom.byId("readout");

  function keep(drawn: Drawn[]): void {
    viewer.label(drawn);
    shown.allDrawn.value = drawn;
  }

  async function draw(): Promise<void> {
    const [views, subjects] = [viewer.views(), shown.subjects.peek()];
    // Drawing just before a call would upload the array early, and keep that off the timeline.
    if (views.length === 0 || runner.activity.peek() === "calling") return;
    const drawn = await client.draw(views);
    if (drawn && subjects === shown.subjects.peek()) keep(drawn);
    shown.drawProblem.value = "";
    if (views.some(({ probe }) => probe)) point();
  }

  const redraw = coalesced(draw, (error) => {
    keep([]);
    shown.drawProblem.value = messageOf(error);
  });
  const point = coalesced(
    async () => {
      readout.textContent = await viewer.readout(client.read);
    },
    (error) => {
      readout.textContent = messageOf(error);
    },
  );
  const viewer = new Viewer(dom.byId, {
    change: (view, picked) =>
      batch(() => {
        shown.wished.value = picked;
        if (view !== program.view.peek()) program.setView(view);
      }),
    redraw,
    point,
    ...setUpBrush(workspace, shown),
  });
  client.attachCanvases(viewer.figures.map(({ canvas }) => canvas));

  shown.subjects.subscribe(() => {
    keep([]);
    shown.drawProblem.value = "";
  });
  let drawnSlices: Slice[] | undefined;
  effect(() => {
    const { arrays, slices, picked } = shown;
    void shown.isChecked.value; // Then nothing takes paint.
    const now = {
      arrays: arrays.value,
      view: program.view.value,
      slices: slices.value,
      picked: picked.value,
    };
    untracked(() => {
      viewer.show(now);
      // Here, for effects run in no set order, and the viewer must have the slices first.
      if (now.slices !== drawnSlices) redraw();
      drawnSlices = now.slices;
    });
  });
  for (const cause of [session.revision, theme]) cause.subscribe(redraw);
  client.on("frame", ({ drawn }) => drawn?.length === shown.slices.peek().length && keep(drawn));

  whenValuesChange(workspace, point);
  effect(() => {
    readout.ariaLive = runner.activity.value === "playing" ? "off" : "polite";
  });
  setUpCapture(workspace, shown, viewer, draw);
  return viewer;
}
