// The program that the page's address names, by a link or as an example.

import { decodeLink, encodeLink } from "../../link";
import type { Opening } from "../drafts/drafts";
import { messageOf } from "../format";
import type { Workspace } from "../workspace";
import { exampleText } from "./files";

/** A link or an example in the address bar would win over the draft at the next reload. */
function dropLink(): void {
  const address = new URL(location.href);
  address.hash = "";
  if (address.searchParams.has("example")) address.searchParams.delete("example");
  if (address.href !== location.href) history.replaceState(null, "", address);
}

/** Share leaves its link in the address, and that lacks the uploads of the tab that made it. */
async function isSharedFrom(tab: Opening): Promise<boolean> {
  return (await encodeLink(tab.program).catch(() => null)) === location.hash;
}

/** Says whether the address held a link that opened. `tab` is what was here before a reload. */
async function openLink({ notices, opener }: Workspace, tab: Opening | null): Promise<boolean> {
  try {
    const program = await decodeLink(location.hash);
    if (!program) return false;
    notices.dismiss("link");
    opener.show(tab && (await isSharedFrom(tab)) ? tab : { program });
    return true;
  } catch (error) {
    notices.notify({ topic: "link", text: messageOf(error), problem: true });
    return false;
  }
}

/** Says whether the address named an example, as `?example=heat`, that opened. */
async function openNamedExample({ dom, notices, opener }: Workspace): Promise<boolean> {
  const name = new URLSearchParams(location.search).get("example");
  if (name === null) return false;
  const id = CSS.escape(name.replace(/^\d+-|\.mlir$/g, ""));
  const item = dom.frame.querySelector<HTMLElement>(`[data-example="${id}"]`);
  try {
    if (!item) throw new Error("There is none of that name.");
    opener.show({ program: { source: await exampleText(item), passes: item.dataset.passes } });
    return true;
  } catch (error) {
    notices.reportFailure(`The example “${name}” could not be opened.`)(error);
    return false;
  }
}

/** Resolves once a program is open: the address's, this tab's, the newest draft or an example. */
export async function followAddress(workspace: Workspace, isEmbedded: boolean): Promise<void> {
  const { dom, program, opener, autosave } = workspace;
  const drafts = isEmbedded ? null : autosave.drafts;
  const tab = drafts?.readTab() ?? null;
  if (!(await openLink(workspace, tab)) && !(await openNamedExample(workspace))) {
    const first = dom.byId<HTMLTemplateElement>("first-example").content.textContent;
    opener.show(tab ?? drafts?.list()[0] ?? { program: { source: first } });
  }
  if (!isEmbedded) program.changes.subscribe((count) => count > 0 && dropLink());
  addEventListener("hashchange", () => openLink(workspace, null));
}
