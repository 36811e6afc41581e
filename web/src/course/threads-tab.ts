// The thread view of the last check, on the inputs that it was marked on.

import { effect } from "@preact/signals-core";
import type { SourceEditor } from "../editor/source-editor";
import { bindShown, byId } from "../page";
import { ThreadView } from "../threads/thread-view";
import type { Trace } from "../threads/trace";
import { messageOf } from "../ui/format";
import { client, marked, source, tab } from "./state";

export function setUpThreadsTab(
  editor: SourceEditor,
  showLines: (lines: number[], scroll: boolean) => void,
): void {
  let shown: typeof marked.value = null;
  let values = new Map<number, string>();
  /** Line numbers hold only for the text that was checked. */
  const isCurrent = () => tab.peek() === "threads" && shown?.source === source.peek();
  const annotate = () => queueMicrotask(() => editor.annotate(isCurrent() ? values : new Map()));

  const view = new ThreadView(byId("threads"), {
    onLines: (lines, settled) => isCurrent() && showLines(lines, settled),
    onValues(byLine) {
      values = byLine;
      annotate();
    },
    onLaunch: replay,
    toolbar: byId("thread-toolbar"),
  });
  bindShown("thread-toolbar", () => tab.value === "threads");

  async function replay(launch: number | "auto"): Promise<void> {
    const asked = shown!;
    const { seed, trial, launches } = asked.marks;
    const request = {
      exercise: asked.standard,
      source: asked.program,
      replay: { seed, trial, launch },
    };
    try {
      const trace = await client.mark(request);
      if (asked === shown) view.show({ launches, trace: trace as Trace | null });
    } catch (error) {
      if (asked === shown) view.say(messageOf(error));
    }
  }

  effect(() => {
    const check = marked.value;
    const isOpen = tab.value === "threads";
    annotate();
    if (!isOpen || (check && check === shown)) return;
    shown = check;
    if (!check) view.say("Check your answer, and this shows what each thread read and wrote.");
    else if (check.marks.launches.length === 0) view.say("The last check launched no threads.");
    else {
      view.say("Following the threads…");
      void replay("auto");
    }
  });
}
