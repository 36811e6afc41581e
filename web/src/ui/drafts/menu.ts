// The list of drafts: reopen one, or delete it.

import { el } from "../dom";
import { count, titleOf } from "../format";
import type { Workspace } from "../workspace";
import type { Draft } from "./drafts";

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function row(workspace: Workspace, draft: Draft): HTMLElement {
  const { dom, notices, autosave, opener } = workspace;
  const title = titleOf(draft.program.source);
  const lines = count(draft.program.source.trimEnd().split("\n").length, "line");
  const extras = [draft.program.passes && "pipeline", draft.program.python && "Python"].filter(
    Boolean,
  );
  const newest = () => autosave.drafts.read(draft.id) ?? draft;

  function reopen(): void {
    dom.byId("drafts-menu").hidePopover();
    opener.open(newest());
  }

  function remove(): void {
    const deleted = newest();
    autosave.delete(draft.id);
    render(workspace);
    dom.byId("drafts-menu").focus();
    const undo = () => {
      autosave.drafts.write(deleted);
      notices.notify({ topic: "draft", text: `Restored “${title}”.` });
    };
    const action = { label: "Undo", run: undo };
    notices.notify({ topic: "draft", text: `Deleted “${title}”.`, action });
  }

  const ariaCurrent = String(draft.id === autosave.id.peek());
  return el(
    "li",
    {},
    el(
      "button",
      { className: "menu-item", ariaCurrent, onclick: reopen },
      el("strong", {}, title),
      el("span", {}, [when.format(draft.updated), lines, ...extras].join(" · ")),
    ),
    el(
      "button",
      { className: "icon-button", ariaLabel: `Delete ${title}`, title: "Delete", onclick: remove },
      dom.icon("trash"),
    ),
  );
}

function render(workspace: Workspace): void {
  const { dom, autosave } = workspace;
  const drafts = autosave.list();
  dom.byId("drafts-list").replaceChildren(...drafts.map((draft) => row(workspace, draft)));
  dom.byId("drafts-empty").hidden = drafts.length > 0;
}

export function setUpDraftsMenu(workspace: Workspace): void {
  workspace.dom.byId("drafts-menu").addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    workspace.autosave.saveNow();
    render(workspace);
  });
}
