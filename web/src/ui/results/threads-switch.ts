// Opens and closes the thread view, which takes the place of the arrays and the output.

import type { SourceEditor } from "../../editor/source-editor";
import type { Workspace } from "../workspace";

export function setUpThreadsSwitch(workspace: Workspace, editor: SourceEditor): void {
  const { dom, notices, program, runner, threads } = workspace;
  let requested = false;
  dom.onClick("toggle-threads", () => (threads.isOpen.value ? threads.close() : threads.open()));
  dom.onClick("close-threads", () => {
    threads.close();
    dom.byId("toggle-threads").focus();
  });
  dom.bindPressed("toggle-threads", () => threads.isOpen.value);
  dom.bindShown("threads-pane", () => threads.isOpen.value);
  // A run's results need the room. And tracing runs the program, which a new link must not do.
  runner.activity.subscribe((now) => now && threads.close());
  program.generation.subscribe(() => threads.close());

  threads.isOpen.subscribe((open) => {
    if (!open) return;
    if (runner.activity.peek() === "playing") runner.pause();
    dom.byId("threads-pane").scrollIntoView({ block: "nearest" });
    if (requested) return;
    requested = true;
    import("./threads-pane").then(
      ({ setUpThreadsPane }) => setUpThreadsPane(workspace, editor),
      notices.reportFailure("The thread view did not load."),
    );
  });
}
