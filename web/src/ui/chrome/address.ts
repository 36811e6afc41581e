// The program that the page's address names: by a link, as an example, or as an entry of the history.

import { decodeLink, optionsOf, type Shared } from "../../link";
import type { Opening } from "../drafts/drafts";
import { presentVisit } from "../drafts/tab";
import { messageOf } from "../format";
import { uploadsIn } from "../state/forms";
import type { Workspace } from "../workspace";
import { exampleText } from "./files";

const TOPIC = "address";

/** A link or an example in the address bar would win over the draft at the next reload. */
function dropLink(): void {
  const address = new URL(location.href);
  address.hash = "";
  if (address.searchParams.has("example")) address.searchParams.delete("example");
  if (address.href !== location.href) history.replaceState(history.state, "", address);
}

/** All that a link holds but its view. */
function gist(program: Shared): string {
  const { source, entry, inputs, grid, block, python } = program;
  return JSON.stringify([source, entry, inputs, grid, block, python, optionsOf(program)]);
}

/**
 * A link to one of the user's own programs opens that, so an edit makes no second draft of it.
 * Uploads are in no link, so they come only in the tab that had them.
 */
function ownOrNew(program: Shared, ofTab: (Opening | null)[], drafts: Opening[]): Opening {
  const wanted = gist(program);
  const whole = drafts.filter(({ inputs }) => uploadsIn(inputs?.forms).length === 0);
  const same = [...ofTab, ...whole].filter((known) => known && gist(known.program) === wanted);
  const own = same.find((known) => known?.id) ?? same[0];
  return { ...own, program: { ...(own?.program ?? program), view: program.view } };
}

async function namedExample({ dom }: Workspace): Promise<Opening | null> {
  const name = new URLSearchParams(location.search).get("example");
  if (name === null) return null;
  const id = CSS.escape(name.replace(/^\d+-|\.mlir$/g, ""));
  const item = dom.frame.querySelector<HTMLElement>(`[data-example="${id}"]`);
  try {
    if (!item) throw new Error("There is none of that name.");
    return { program: { source: await exampleText(item), passes: item.dataset.passes } };
  } catch (error) {
    throw new Error(`The example “${name}” could not be opened. ${messageOf(error)}`);
  }
}

/** Resolves once a program is open: the address's, this tab's, the newest draft or an example. */
export async function followAddress(workspace: Workspace, isEmbedded: boolean): Promise<void> {
  const { dom, notices, program, opener, autosave } = workspace;
  const [tab, drafts] = isEmbedded ? [] : [autosave.tab, autosave.drafts];
  let arrivals = 0;

  async function arrive(): Promise<void> {
    const [turn, visit] = [++arrivals, tab && presentVisit()];
    const report = (error: unknown) => {
      notices.notify({ topic: TOPIC, text: messageOf(error), problem: true });
      return null;
    };
    notices.forgetPassing();
    const linked = await decodeLink(location.hash).catch(report);
    const example = linked ? null : await namedExample(workspace).catch(report);
    if (turn !== arrivals) return;

    autosave.saveNow();
    const [here, last] = [(visit && tab?.readAt(visit)) || null, tab?.read() ?? null];
    const next = linked ? ownOrNew(linked, [here, last], drafts?.list() ?? []) : (example ?? here);
    const first = dom.byId<HTMLTemplateElement>("first-example").content.textContent;
    if (next) opener.show(next);
    else if (program.generation.peek() === 0)
      opener.show(last ?? drafts?.list()[0] ?? { program: { source: first } });
    if (tab) tab.visit = visit;
    autosave.saveNow();
  }

  await arrive();
  // The demo view has no Share, so its address has to stay one that can be passed on.
  const keepsLink = () => isEmbedded || dom.frame.classList.contains("demo");
  program.changes.subscribe((count) => count > 0 && !keepsLink() && dropLink());
  // Not `hashchange`: two entries have the same address once their links are dropped.
  addEventListener("popstate", arrive);
}
