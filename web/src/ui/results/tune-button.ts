// The Tune button. What it opens is loaded on the first click.

import type { SourceEditor } from "../../editor/source-editor";
import type { Workspace } from "../workspace";

export function setUpTuneButton(workspace: Workspace, editor: SourceEditor): void {
  const { dom, notices, backend, runner } = workspace;
  let start: (() => Promise<void>) | undefined;
  dom.bindEnabled(
    "tune",
    () => backend.device.value === "gpu" && runner.activity.value !== "calling",
  );
  dom.onClick("tune", () =>
    import("./tuner").then(({ setUpTuner }) => {
      start ??= setUpTuner(workspace, editor);
      return start();
    }, notices.reportFailure("The tuner did not load.")),
  );
}
