// The Compare button. What it opens is loaded on the first click.

import type { Workspace } from "../workspace";

export function setUpCompareButton(workspace: Workspace): void {
  let open: (() => void) | undefined;
  workspace.dom.onClick("compare", () =>
    import("../../compare/compare").then(({ setUpCompare }) => {
      open ??= setUpCompare(workspace);
      open();
    }, workspace.notices.reportFailure("Compare did not load.")),
  );
}
