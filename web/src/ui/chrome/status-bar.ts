// One line on what the workspace is doing, and the adapter with its limits.

import { effect, signal } from "@preact/signals-core";
import { Store } from "../../store";
import { el } from "../dom";
import { count, duration } from "../format";
import { awaitsPress } from "../state/python";
import type { Workspace } from "../workspace";

const PARTS = {
  compiler: "the compiler",
  numpy: "NumPy",
  readers: "more dialects",
  lab: "the passes",
};
const ofTab = new Store("kernelpad.", "sessionStorage");
const BANNER = "banner";
const dispatches = (amount: number) => count(amount, "dispatch", "dispatches");

function status({ backend, program, python, runner }: Workspace): string {
  const { startFailure, loading } = backend;
  const { current, source } = program;
  const { activity, isChecking, pauseWanted, report } = runner;
  if (startFailure.value) return "The compiler did not start";
  if (loading.value)
    return `${loading.value.fraction < 1 ? "Loading" : "Starting"} ${PARTS[loading.value.part]}…`;
  if (python.state.value !== "idle")
    return python.state.value === "loading" ? "Starting Python…" : "Running Python…";
  if (activity.value === "calling") return isChecking.value ? "Checking…" : "Running…";
  if (activity.value) return pauseWanted.value ? "Pausing after this call…" : "Playing";
  if (!current.value) return "Compiling…";
  const errors = current.value.diagnostics.filter(({ severity }) => severity === "error").length;
  if (errors > 0 && source.value.trim() !== "") return count(errors, "error");
  if (awaitsPress(current.value)) return "Waiting for Run Python";
  if (report.value?.source !== source.value) return "Ready";
  const { outcome } = report.value;
  if (outcome?.findings) return outcome.ok ? "Check passed" : "Check failed";
  return { done: "Done", error: "The run failed", stopped: "Stopped" }[report.value.ending];
}

/** Changes many times a second, so it is kept out of what screen readers announce. */
function figures({ backend, runner }: Workspace): string {
  const { activity, progress, report } = runner;
  const sofar = activity.value === "calling" ? progress.value : report.value?.outcome;
  if (!sofar) return "";
  const isOnCpu = "onCpu" in sofar ? sofar.onCpu : backend.device.value === "cpu";
  return `${isOnCpu ? "on the CPU" : dispatches(sofar.dispatches)} · ${duration(sofar.ms)}`;
}

function showProgress({ dom, backend, program, runner }: Workspace): void {
  const { startFailure, loading } = backend;
  const bar = dom.byId<HTMLProgressElement>("progress");
  bar.hidden =
    !loading.value &&
    runner.activity.value !== "calling" &&
    (program.current.value !== null || startFailure.value !== null);
  if (loading.value && loading.value.fraction < 1) bar.value = loading.value.fraction;
  else bar.removeAttribute("value");
}

function showAdapter({ dom, backend }: Workspace): void {
  const adapter = backend.gpu.value;
  if (!adapter?.available) return;
  dom.byId("adapter-title").textContent = adapter.name;
  dom.byId("adapter-features").textContent = adapter.features.toSorted().join(", ") || "None";
  dom
    .byId("adapter-limits")
    .replaceChildren(
      ...Object.entries(adapter.limits).map(([name, limit]) =>
        el("tr", {}, el("th", { scope: "row" }, name), el("td", {}, limit.toLocaleString("en"))),
      ),
    );
}

function setUpDeviceChoice({ dom, backend }: Workspace): void {
  for (const name of ["gpu", "cpu"]) {
    dom.onClick(`use-${name}`, () => {
      backend.wantsCpu.value = name === "cpu";
    });
    dom.bindPressed(`use-${name}`, () => backend.device.value === name);
  }
  dom.bindEnabled("use-gpu", () => backend.gpu.value?.available !== false);
}

/** Once dismissed, it stays away for as long as the tab lives. */
function setUpBanner({ dom, backend: { gpu } }: Workspace): void {
  const isDismissed = signal(Boolean(ofTab.readText(BANNER)));
  dom.bindShown("no-gpu", () => gpu.value?.available === false && !isDismissed.value);
  dom.bindText("no-gpu-reason", () => (gpu.value?.available === false ? gpu.value.reason : ""));
  effect(() => {
    if (gpu.value?.available === false) dom.byId("use-gpu").title = gpu.value.reason;
  });
  dom.onClick("dismiss-no-gpu", () => {
    dom.byId("no-gpu").closest("main")?.focus({ preventScroll: true });
    isDismissed.value = true;
    ofTab.writeText(BANNER, "dismissed");
  });
}

export function setUpStatusBar(workspace: Workspace): void {
  const { dom } = workspace;
  const { gpu } = workspace.backend;
  dom.bindText("status", () => status(workspace));
  dom.bindText("figures", () => figures(workspace));
  effect(() => showProgress(workspace));

  setUpDeviceChoice(workspace);
  effect(() => showAdapter(workspace));
  dom.bindShown("adapter", () => gpu.value?.available);
  dom.bindText("adapter-name", () => (gpu.value?.available ? gpu.value.name : ""));
  setUpBanner(workspace);
}
