// The pane of arrays: the transport, the choice of array and view, and what to say when there is none.

import { computed, effect } from "@preact/signals-core";
import { bindEnabled, bindShown, bindText, byId, download, onClick } from "../dom";
import { count, dimensions, product } from "../format";
import { reportFailure } from "../notices";
import { accepted, changeView, current, entry, latest } from "../state/program";
import { activity, pause, play, reset, step } from "../state/runner";
import {
  hasArrays,
  inputProblems,
  isOutOfDate,
  isTooLargeToPreview,
  opening,
  session,
} from "../state/session";
import { PLOT_KINDS } from "../state/view";
import { client, gpu, startFailure } from "../state/worker";
import { setUpBrush } from "./brush";
import { drawn, drawProblem, plotted, setUpPlot } from "./plot";
import { setUpProbe } from "./probe";
import { setUpRangeControls } from "./range-controls";
import { arrays, kindsFor, slice } from "./slice";
import { setUpSliceControls } from "./slice-controls";
import { setUpTable } from "./table";

function whyEmpty(): string {
  if (slice.value) {
    if (product(slice.value.array.shape) === 0) return "This array has no elements.";
    return drawProblem.value || (plotted.value && !drawn.value ? "Drawing…" : "");
  }
  if (startFailure.value) return "";
  if (latest.value?.result.ok === false) return "Arrays appear once the source compiles.";
  if (inputProblems.value.length > 0) return "Arrays appear once the inputs are fixed.";
  if (isTooLargeToPreview.value && !activity.value)
    return "These arrays are large, so they are made when you run.";
  const isBusy = opening.value > 0 || activity.value || !current.value || !gpu.value;
  return isBusy ? "Making the arrays…" : "The arrays are gone. Reset makes them again.";
}

function setUpTransport(): void {
  const isPlaying = computed(() => activity.value === "playing");
  onClick("play", () => (isPlaying.value ? pause() : play()));
  onClick("step", step);
  onClick("reset", reset);
  for (const id of ["play", "step", "reset"]) bindEnabled(id, () => activity.value !== "calling");
  bindText("play-label", () => (isPlaying.value ? "Pause" : "Play"));
  effect(() => void byId("play").classList.toggle("playing", isPlaying.value));
  bindText("calls", () => {
    if (!session.value) return "";
    const { checkedOn } = session.value;
    if (checkedOn) return checkedOn === "gpu" ? "After Check" : "After Check, on the CPU";
    return session.value.calls === 0
      ? "Before the first call"
      : `After ${count(session.value.calls, "call")}`;
  });
}

const isPainted = computed(() => session.value?.painted.includes(slice.value?.array.id ?? ""));

async function saveArray(): Promise<void> {
  const { id, name } = slice.value!.array;
  download(
    `${name.replace(/[^\w.-]/g, "") || id}${isPainted.value ? "-painted" : ""}.npy`,
    (await client.save({ array: id })) as Uint8Array<ArrayBuffer>,
  );
}

function setUpChoices(): void {
  const select = byId<HTMLSelectElement>("array");
  bindShown("array-choices", () => slice.value);
  effect(() => {
    const options = arrays.value.map(({ id, name, shape, element }) => {
      const label = `${name} · ${[dimensions(shape), element].join(" ").trim()}`;
      return new Option(label, id, false, id === slice.value?.array.id);
    });
    select.replaceChildren(...options);
  });
  select.onchange = () => changeView({ array: select.value });

  for (const kind of PLOT_KINDS) {
    const id = `show-${kind}`;
    onClick(id, () => changeView({ kind }));
    bindEnabled(id, () => slice.value && kindsFor(slice.value.array).includes(kind));
    effect(() => {
      byId(id).ariaPressed = String(slice.value?.kind === kind);
    });
  }
  onClick("save-array", () => saveArray().catch(reportFailure("The array could not be saved.")));
}

export function setUpDataPane(): void {
  // Until a program has compiled, the pane stays as it was for the one before.
  effect(() => {
    if (!accepted.value) return;
    byId("data-pane").hidden = byId("data-splitter").hidden =
      !hasArrays(entry.value) && arrays.value.length === 0;
  });
  bindText("data-empty", whyEmpty);
  bindShown("data-options", () => slice.value);
  bindShown("data-stale", () => isOutOfDate.value && session.value?.calls);
  bindShown("data-painted", () => isPainted.value);
  setUpTransport();
  setUpChoices();
  setUpPlot();
  setUpProbe();
  setUpBrush();
  setUpTable();
  setUpSliceControls();
  setUpRangeControls();
}
