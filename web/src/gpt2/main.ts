// gpt2.html: a panel that gets the model, and one that writes with it.

import { signal } from "@preact/signals-core";
import { dom } from "../page";
import { setUpTheme } from "../ui/chrome/theme";
import { setUpModelPanel } from "./model-panel";
import { setUpWritingPanel } from "./writing-panel";

setUpTheme(dom);
const isWriting = signal(false);
setUpWritingPanel(setUpModelPanel(isWriting), isWriting);
