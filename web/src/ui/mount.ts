// Brings a workspace to life: it compiles as its text changes, and its panes follow.

import type { ReadonlySignal } from "@preact/signals-core";
import { setUpPopovers } from "./chrome/popovers";
import { setUpRunControls } from "./chrome/run-controls";
import { setUpSplitters } from "./chrome/splitters";
import { setUpStatusBar } from "./chrome/status-bar";
import { setUpSourcePane } from "./code/source-pane";
import { setUpWgslPane } from "./code/wgsl-pane";
import { setUpDataPane } from "./data/data-pane";
import { setUpInputsPane } from "./inputs/inputs-pane";
import { setUpOutputPane } from "./results/output-pane";
import { setUpThreadsSwitch } from "./results/threads-switch";
import { setUpTimelinePane } from "./results/timeline-pane";
import { setUpTuneButton } from "./results/tune-button";
import type { Workspace } from "./workspace";

/** Plots are drawn again when `theme` changes. */
export function mount(workspace: Workspace, theme: ReadonlySignal<string>): void {
  workspace.python.start(workspace.opener.opened);
  workspace.compiler.compileAsTyped();
  workspace.runner.start();
  workspace.shaders.start();

  const editor = setUpSourcePane(workspace);
  setUpWgslPane(workspace);
  setUpInputsPane(workspace);
  setUpDataPane(workspace, theme);
  setUpOutputPane(workspace, editor);
  setUpTimelinePane(workspace, editor);
  setUpThreadsSwitch(workspace, editor);
  setUpTuneButton(workspace, editor);

  setUpRunControls(workspace);
  setUpStatusBar(workspace);
  setUpSplitters(workspace.dom.frame);
  setUpPopovers(workspace.dom.frame);
}
