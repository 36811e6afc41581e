// The tabs under the editor. Those that are large load when they are first opened.

import type { EditorView } from "@codemirror/view";
import { computed, effect } from "@preact/signals-core";
import { lineLabels } from "../editor/common";
import { listingView, showWhole } from "../editor/listing-view";
import { light, type PointHandler, reveal } from "../editor/lit-lines";
import { linesFor, NO_ORIGINS, sourceLinesOf } from "../editor/origins";
import type { SourceEditor } from "../editor/source-editor";
import { wgsl } from "../editor/wgsl";
import { bindText, byId, reportFailure } from "../page";
import { compiled, passTask, source, tab } from "./state";

const shader = computed(() => compiled.value?.result.wgsl ?? { text: "", origins: [] });
const origins = () => (compiled.peek()?.source === source.peek() ? shader.peek() : NO_ORIGINS);

let listing: EditorView;

/** Lights the WGSL that came from a line of the source. */
export const pointAtSource: PointHandler = (line, settled) => {
  const lines = linesFor(origins(), line ? [line] : []);
  light(listing, lines);
  if (settled) reveal(listing, lines);
};

function whyNoShader(): string {
  if (shader.value.text) return "";
  if (!compiled.value)
    return passTask.value
      ? "This shows the WGSL of what your pass makes, once it has run."
      : "Waiting for the compiler…";
  return compiled.value.result.ok
    ? "No WGSL: this program has no kernel, so all of it runs on the host."
    : "No WGSL until the errors in the source are fixed.";
}

function setUpTabList(): void {
  const buttons = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
  const panelOf = (button: HTMLElement) => button.getAttribute("aria-controls")!;
  for (const button of buttons) {
    button.onclick = () => {
      tab.value = panelOf(button);
    };
    button.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const shown = buttons.filter(({ hidden }) => !hidden);
      const next = step && shown.at((shown.indexOf(button) + step) % shown.length);
      if (!next) return;
      next.focus();
      next.click();
    };
    effect(() => {
      const isOpen = tab.value === panelOf(button);
      button.ariaSelected = String(isOpen);
      button.tabIndex = isOpen ? 0 : -1;
      byId(panelOf(button)).hidden = !isOpen;
    });
  }
}

export function setUpTabs(editor: SourceEditor): void {
  const showLines = (lines: number[], scroll = true) =>
    queueMicrotask(() => {
      light(editor.view, lines);
      if (scroll) reveal(editor.view, lines);
    });

  const point: PointHandler = (line, settled) => showLines(sourceLinesOf(origins(), line), settled);
  listing = listingView(byId("wgsl-listing"), "Generated shader", point, [lineLabels(), wgsl]);
  effect(() => showWhole(listing, shader.value.text));
  bindText("wgsl-empty", whyNoShader);

  const unloaded = new Map([
    ["passes", async () => (await import("./passes-tab")).setUpPassesTab(showLines)],
    ["threads", async () => (await import("./threads-tab")).setUpThreadsTab(editor, showLines)],
  ]);
  setUpTabList();
  tab.subscribe((name) => {
    showLines([]);
    unloaded.get(name)?.().catch(reportFailure("The tab did not load."));
    unloaded.delete(name);
  });
}
