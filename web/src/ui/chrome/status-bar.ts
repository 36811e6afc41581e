// One line on what the page is doing, and the adapter with its limits.

import { effect } from "@preact/signals-core";
import { bindShown, bindText, byId, el } from "../dom";
import { count, duration } from "../format";
import { current, source } from "../state/program";
import { activity, pauseWanted, progress, report } from "../state/runner";
import { gpu, loading, startFailure } from "../state/worker";

const PARTS = { compiler: "the compiler", numpy: "NumPy" };
const dispatches = (amount: number) => count(amount, "dispatch", "dispatches");

function status(): string {
  if (startFailure.value) return "The compiler did not start";
  if (loading.value)
    return `${loading.value.fraction < 1 ? "Loading" : "Starting"} ${PARTS[loading.value.part]}…`;
  if (activity.value === "calling") return "Running…";
  if (activity.value) return pauseWanted.value ? "Pausing after this call…" : "Playing";
  if (!current.value) return "Compiling…";
  const errors = current.value.diagnostics.filter(({ severity }) => severity === "error").length;
  if (errors > 0 && source.value.trim() !== "") return count(errors, "error");
  if (report.value?.source !== source.value) return "Ready";
  return { done: "Done", error: "The run failed", stopped: "Stopped" }[report.value.ending];
}

/** Changes many times a second, so it is kept out of what screen readers announce. */
function figures(): string {
  const sofar = activity.value === "calling" ? progress.value : report.value?.outcome;
  return sofar ? `${dispatches(sofar.dispatches)} · ${duration(sofar.ms)}` : "";
}

function showProgress(): void {
  const bar = byId<HTMLProgressElement>("progress");
  bar.hidden =
    !loading.value &&
    activity.value !== "calling" &&
    (current.value !== null || startFailure.value !== null);
  if (loading.value && loading.value.fraction < 1) bar.value = loading.value.fraction;
  else bar.removeAttribute("value");
}

function showAdapter(): void {
  const adapter = gpu.value;
  if (!adapter?.available) return;
  byId("adapter-title").textContent = adapter.name;
  byId("adapter-features").textContent = adapter.features.toSorted().join(", ") || "None";
  byId("adapter-limits").replaceChildren(
    ...Object.entries(adapter.limits).map(([name, limit]) =>
      el("tr", {}, el("th", { scope: "row" }, name), el("td", {}, limit.toLocaleString("en"))),
    ),
  );
}

export function setUpStatusBar(): void {
  bindText("status", status);
  bindText("figures", figures);
  effect(showProgress);

  effect(showAdapter);
  bindShown("adapter", () => gpu.value?.available);
  bindText("adapter-name", () => (gpu.value?.available ? gpu.value.name : ""));
  bindShown("no-gpu", () => gpu.value?.available === false);
  bindText("no-gpu-reason", () => (gpu.value?.available === false ? gpu.value.reason : ""));
}
