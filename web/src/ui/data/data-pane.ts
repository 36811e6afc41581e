// The pane of arrays: the transport, the pictures, and what to say when there is none.

import { computed, effect, type ReadonlySignal } from "@preact/signals-core";
import { fileNameOf } from "../../../../py/kernelpad/display/slice.js";
import { download } from "../dom";
import { count, product } from "../format";
import { hasArrays } from "../state/session";
import type { Workspace } from "../workspace";
import { setUpPlot } from "./plot";
import { setUpRangeControls } from "./range-controls";
import { Shown } from "./shown";
import { setUpTable } from "./table";

function whyEmpty({ backend, program, session, runner }: Workspace, shown: Shown): string {
  const { slice, plotted, drawn, drawProblem } = shown;
  if (slice.value) {
    if (product(slice.value.array.shape) === 0) return "This array has no elements.";
    return drawProblem.value || (plotted.value && !drawn.value ? "Drawing…" : "");
  }
  if (backend.startFailure.value) return "";
  if (program.latest.value?.result.ok === false) return "Arrays appear once the source compiles.";
  if (session.inputProblems.value.length > 0) return "Arrays appear once the inputs are fixed.";
  const isBare = !hasArrays(program.entry.value) && Object.keys(program.binds.value).length > 0;
  if (isBare && !runner.activity.value) return "Step or Play shows what the calls return.";
  if (session.isTooLargeToPreview.value && !runner.activity.value)
    return "These arrays are large, so they are made when you run.";
  const isBusy =
    session.opening.value > 0 ||
    runner.activity.value ||
    !program.current.value ||
    !backend.gpu.value;
  return isBusy ? "Making the arrays…" : "The arrays are gone. Reset makes them again.";
}

function setUpTransport({ dom, session, runner }: Workspace): void {
  const isPlaying = computed(() => runner.activity.value === "playing");
  dom.onClick("play", () => (isPlaying.value ? runner.pause() : runner.play()));
  dom.onClick("step", runner.step);
  dom.onClick("reset", runner.reset);
  for (const id of ["play", "step", "reset"])
    dom.bindEnabled(id, () => runner.activity.value !== "calling");
  dom.bindText("play-label", () => (isPlaying.value ? "Pause" : "Play"));
  effect(() => void dom.byId("play").classList.toggle("playing", isPlaying.value));
  dom.bindText("calls", () => {
    if (!session.held.value) return "";
    const { checkedOn, calls } = session.held.value;
    if (checkedOn) return checkedOn === "gpu" ? "After Check" : "After Check, on the CPU";
    return calls === 0 ? "Before the first call" : `After ${count(calls, "call")}`;
  });
}

const isPainted = ({ session }: Workspace, { slice }: Shown) =>
  session.held.value?.painted.includes(slice.value?.array.id ?? "");

async function saveArray(workspace: Workspace, shown: Shown): Promise<void> {
  const { array } = shown.slice.value!;
  download(
    `${fileNameOf(array)}${isPainted(workspace, shown) ? "-painted" : ""}.npy`,
    (await workspace.backend.client.save({ array: array.id })) as Uint8Array<ArrayBuffer>,
  );
}

export function setUpDataPane(workspace: Workspace, theme: ReadonlySignal<string>): void {
  const { dom, notices, program, session } = workspace;
  const shown = new Shown(workspace);
  // Until a program has compiled, the pane stays as it was for the one before.
  effect(() => {
    if (!program.accepted.value) return;
    const isBare = !hasArrays(program.entry.value) && shown.arrays.value.length === 0;
    // Bound numbers need Play too, and have their charts.
    dom.byId("data-pane").hidden = dom.byId("data-splitter").hidden =
      isBare && Object.keys(program.binds.value).length === 0;
    dom.byId("data-pane").classList.toggle("bare", isBare);
  });
  dom.bindText("data-empty", () => whyEmpty(workspace, shown));
  dom.bindShown("data-options", () => shown.slice.value);
  dom.bindShown("data-stale", () => session.isOutOfDate.value && session.held.value?.calls);
  dom.bindShown("data-painted", () => isPainted(workspace, shown));
  setUpTransport(workspace);
  dom.bindShown("array-choices", () => shown.slice.value);
  dom.onClick("save-array", () =>
    saveArray(workspace, shown).catch(notices.reportFailure("The array could not be saved.")),
  );
  setUpRangeControls(workspace, shown, setUpPlot(workspace, shown, theme));
  setUpTable(workspace, shown);
}
