// Brings what a call came to into sight. On a phone that is far from Run.

import type { Workspace } from "../workspace";

/** A failure or words of any call; with `isRun`, also what it returned, or else its picture. */
export function revealResults({ dom, runner }: Workspace, isRun: boolean): void {
  const { ending, outcome } = runner.report.peek() ?? {};
  const hasNews = ending === "error" || outcome?.findings;
  const hasNumber = isRun && outcome?.results.some(({ type }) => !/<[\d?]+x/.test(type));
  const hasWords = hasNews || hasNumber || outcome?.stdout;
  if (!hasWords && !(isRun && outcome)) return;
  const show = (part: Element | null) => part?.scrollIntoView({ block: "nearest" });
  requestAnimationFrame(() => {
    const pane = dom.byId(hasWords || dom.byId("data-pane").hidden ? "output-pane" : "data-pane");
    show(pane.closest(".row")); // Where the panes stand side by side.
    show(pane);
    if (hasNumber && !hasNews) show(dom.byId("returned"));
  });
}
