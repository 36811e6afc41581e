// The list of drafts: reopen one, or delete it.

import { byId, el, icon } from "../dom";
import { count, titleOf } from "../format";
import { notify } from "../notices";
import { openDraft } from "../workspace";
import { deleteDraft, draftId, saveNow } from "./autosave";
import { type Draft, listDrafts, readDraft, writeDraft } from "./store";

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function row(draft: Draft): HTMLElement {
  const title = titleOf(draft.program.source);
  const lines = count(draft.program.source.trimEnd().split("\n").length, "line");

  function reopen(): void {
    byId("drafts-menu").hidePopover();
    openDraft(readDraft(draft.id) ?? draft);
  }

  function remove(): void {
    const deleted = readDraft(draft.id) ?? draft;
    deleteDraft(draft.id);
    render();
    byId("drafts-menu").focus();
    const undo = () => {
      writeDraft(deleted);
      notify({ topic: "draft", text: `Restored “${title}”.` });
    };
    notify({ topic: "draft", text: `Deleted “${title}”.`, action: { label: "Undo", run: undo } });
  }

  return el(
    "li",
    {},
    el(
      "button",
      { className: "menu-item", ariaCurrent: String(draft.id === draftId.peek()), onclick: reopen },
      el("strong", {}, title),
      el("span", {}, `${when.format(draft.updated)} · ${lines}`),
    ),
    el(
      "button",
      { className: "icon-button", ariaLabel: `Delete ${title}`, title: "Delete", onclick: remove },
      icon("trash"),
    ),
  );
}

function render(): void {
  const drafts = listDrafts();
  byId("drafts-list").replaceChildren(...drafts.map(row));
  byId("drafts-empty").hidden = drafts.length > 0;
}

export function setUpDraftsMenu(): void {
  byId("drafts-menu").addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    saveNow();
    render();
  });
}
