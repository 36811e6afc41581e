// Run, Check and Stop, and the workspace's state as its frame shows it to scripts.

import { effect } from "@preact/signals-core";
import { revealResults } from "../results/reveal";
import type { Workspace } from "../workspace";

export function setUpRunControls(workspace: Workspace): void {
  const { dom, runner, python } = workspace;
  const { activity, report, check, stop } = runner;
  const run = () => runner.run().then(() => revealResults(workspace, true));
  dom.onClick("run", run);
  dom.onClick("check", check);
  dom.onClick("stop", () => {
    stop();
    python.stop();
  });
  for (const id of ["run", "check"]) dom.bindEnabled(id, () => activity.value !== "calling");
  dom.bindEnabled("stop", () => activity.value || python.state.value !== "idle");

  dom.frame.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void (event.shiftKey ? check() : run());
  });

  effect(() => {
    dom.frame.dataset.dispatches = String(report.value?.outcome?.dispatches ?? 0);
    dom.frame.dataset.state = runner.state.value;
  });
}
