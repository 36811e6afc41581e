// A page with two workspaces, each in a shadow root.

import { dom } from "../../../web/src/page";
import { setUpTheme } from "../../../web/src/ui/chrome/theme";
import { mount } from "../../../web/src/ui/mount";
import { Workspace } from "../../../web/src/ui/workspace";

const theme = setUpTheme(dom);
for (const name of ["first", "second"]) {
  const frame = dom.byId(name).shadowRoot!.querySelector<HTMLElement>(".workspace")!;
  mount(new Workspace(frame), theme);
}
