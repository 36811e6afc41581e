// The gallery is plain HTML. It needs a script only for its theme, and to be kept for offline use.

import { registerOffline } from "../offline";
import { dom } from "../page";
import { setUpTheme } from "../ui/chrome/theme";

setUpTheme(dom);
addEventListener("load", () => void registerOffline());
