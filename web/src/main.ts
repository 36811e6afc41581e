// The playground: one workspace, which has the address, the drafts and the menus to itself.

import { registerOffline } from "./offline";
import { followAddress } from "./ui/chrome/address";
import { setUpCompareButton } from "./ui/chrome/compare-button";
import { followDemoInAddress, setUpDemo } from "./ui/chrome/demo";
import { setUpFiles } from "./ui/chrome/files";
import { setUpPresentation } from "./ui/chrome/presentation";
import { setUpShare, setUpWayOutOfEmbed } from "./ui/chrome/share";
import { setUpTheme } from "./ui/chrome/theme";
import { setUpDraftsMenu } from "./ui/drafts/menu";
import { setUpDraftWarnings } from "./ui/drafts/warnings";
import { mount } from "./ui/mount";
import { Workspace } from "./ui/workspace";

async function main(): Promise<void> {
  const workspace = new Workspace(document.body);
  const isEmbedded = new URLSearchParams(location.search).has("embed");
  document.body.classList.toggle("embedded", isEmbedded);
  const isDemo = followDemoInAddress(workspace.dom);
  const theme = setUpTheme(workspace.dom);
  await followAddress(workspace, isEmbedded);
  mount(workspace, theme);
  setUpDemo(workspace, isDemo);

  if (isEmbedded) {
    setUpWayOutOfEmbed(workspace);
  } else {
    workspace.autosave.start();
    setUpDraftWarnings(workspace);
    setUpDraftsMenu(workspace);
    setUpFiles(workspace);
    setUpShare(workspace, isDemo);
    setUpCompareButton(workspace);
    setUpPresentation(workspace);
  }

  const onUpdate = isEmbedded ? undefined : workspace.notices.offerUpdate;
  workspace.compiler.started.subscribe((hasStarted) => hasStarted && registerOffline(onUpdate));
}

void main();
