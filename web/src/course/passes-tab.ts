// The passes that the student's program goes through.

import { effect, signal } from "@preact/signals-core";
import { sourceLinesOf } from "../editor/origins";
import { dom, notices } from "../page";
import type { Stage } from "../protocol";
import { fetchStages, PassViewer } from "../ui/code/pass-viewer";
import { client, compiled, tab } from "./state";

export function setUpPassesTab(showLines: (lines: number[], scroll: boolean) => void): void {
  const stages = signal<Stage[] | null>(null);
  const chosen = signal("");
  const viewer: PassViewer = new PassViewer(dom, {
    stages: () => stages.value,
    chosen: () => chosen.value,
    onChoose(name) {
      chosen.value = name;
    },
    onPoint: (line, settled) => showLines(sourceLinesOf(viewer.origins.value, line), settled),
  });

  async function fetch(source: string): Promise<void> {
    const found = await fetchStages(client, notices, { source });
    if (found) stages.value = found;
  }
  effect(() => {
    if (!compiled.value) {
      stages.value = null;
      chosen.value = "";
    } else if (tab.value === "passes") void fetch(compiled.value.source);
  });
}
