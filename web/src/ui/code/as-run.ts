// The switch between the plain shader and As run, and what is said of the latter.

import { effect } from "@preact/signals-core";
import type { Workspace } from "../workspace";

function whatIsAwaited({ runner }: Workspace): string {
  return runner.activity.value === "playing" ? "you pause" : "the run ends";
}

/** What the shaders on show are of. */
export function asRunState(workspace: Workspace): string {
  const { standing, answer } = workspace.shaders;
  if (standing.value === "working") return "Updating…";
  if (standing.value === "waiting") return `Out of date until ${whatIsAwaited(workspace)}`;
  if (standing.value === "refused") return "Out of date until the errors are fixed";
  return answer.value?.adapter ? `For these inputs on ${answer.value.adapter}` : "";
}

/** Why there are no shaders on show, for a source that compiles. */
export function whyNoneAsRun(workspace: Workspace): string {
  const { standing, answer } = workspace.shaders;
  if (standing.value === "waiting") return `The shaders appear when ${whatIsAwaited(workspace)}.`;
  if (standing.value !== "fresh" || !answer.value) return "Choosing the shaders for these inputs…";
  const { ok, diagnostics } = answer.value;
  if (ok) return "No GPU is at hand, so no shader runs.";
  const errors = diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ line, message }) => (line === null ? message : `Line ${line}: ${message}`));
  return ["No shader runs with these inputs.", ...errors].join("\n");
}

export function setUpAsRun(workspace: Workspace): void {
  const { dom, shaders } = workspace;
  for (const radio of dom.byId("shader-views").querySelectorAll("input")) {
    const isAsRun = radio.value === "as-run";
    radio.onchange = () => {
      shaders.isAsRun.value = isAsRun;
    };
    effect(() => {
      radio.checked = shaders.isAsRun.value === isAsRun;
    });
  }

  const panes = ["wgsl-pane", "passes-pane"].map((id) => dom.byId(id));
  const observer = new ResizeObserver(() => {
    shaders.isOnShow.value = panes.some((pane) => pane.offsetWidth > 0);
  });
  for (const pane of panes) observer.observe(pane);

  const hasShaders = () => shaders.isAsRun.value && shaders.text.value;
  dom.bindShown("wgsl-state", hasShaders);
  dom.bindText("wgsl-state", () => (hasShaders() ? asRunState(workspace) : ""));
}
