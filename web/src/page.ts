// The elements and notices of a whole page, for the pages that hold no workspace.

import { Dom } from "./ui/dom";
import { Notices } from "./ui/notices";

export const dom = new Dom(document.body);
export const notices = new Notices(dom);

export const { byId, icon, onClick, bindText, bindShown, bindEnabled } = dom;
export const { notify, dismiss, reportFailure, copy, offerUpdate } = notices;
