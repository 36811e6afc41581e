// Run and Stop, and the page's state as `<body>` shows it to scripts.

import { effect } from "@preact/signals-core";
import { bindEnabled, onClick } from "../dom";
import { activity, pageState, report, run, stop } from "../state/runner";

export function setUpRunControls(): void {
  onClick("run", run);
  onClick("stop", stop);
  bindEnabled("run", () => activity.value !== "calling");
  bindEnabled("stop", () => activity.value);

  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void run();
  });

  effect(() => {
    document.body.dataset.dispatches = String(report.value?.outcome?.dispatches ?? 0);
    document.body.dataset.state = pageState.value;
  });
}
