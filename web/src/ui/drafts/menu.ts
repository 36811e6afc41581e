// The list of drafts: reopen one, rename it, or delete it.

import { el } from "../dom";
import { count, titleOf } from "../format";
import type { Workspace } from "../workspace";
import type { Draft } from "./drafts";
import { firstDifference, LONGEST_NAME, nameOfDraft } from "./names";

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function details(draft: Draft): string {
  const { source, passes, python } = draft.program;
  const title = draft.name || draft.file ? titleOf(source) : "";
  return [
    when.format(draft.updated),
    count(source.trimEnd().split("\n").length, "line"),
    passes && "pipeline",
    python && "Python",
    draft.name ? draft.file : !["@main", "Untitled"].includes(title) && title,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Enter or leaving the field keeps the name, and Escape does not. */
function startRenaming(workspace: Workspace, draft: Draft, item: HTMLElement): void {
  const before = nameOfDraft(draft);
  const field = el("input", { type: "text", value: before, maxLength: LONGEST_NAME });
  field.ariaLabel = "Name of the draft";
  field.placeholder = nameOfDraft({ ...draft, name: undefined });
  const finish = (keeps: boolean) => {
    field.onblur = null;
    if (keeps && field.value !== before)
      workspace.autosave.rename(draft.id, field.value.trim() || undefined);
    const renamed = row(workspace, workspace.autosave.drafts.read(draft.id) ?? draft);
    item.replaceWith(renamed);
    return renamed;
  };
  field.onblur = () => finish(true);
  field.onkeydown = (event) => {
    event.stopPropagation();
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    finish(event.key === "Enter")
      .querySelector("button")!
      .focus();
  };
  field.style.height = `${item.offsetHeight}px`; // The rows below stay under the pointer.
  item.replaceChildren(field);
  field.focus();
  field.select();
}

const byName = (drafts: Draft[]) => drafts.map((draft) => [nameOfDraft(draft), draft] as const);

function row(workspace: Workspace, draft: Draft, all = byName(workspace.autosave.list())) {
  const { dom, notices, autosave, opener } = workspace;
  const name = nameOfDraft(draft);
  const namesake = all.find(([called, { id }]) => called === name && id !== draft.id)?.[1];
  const difference = namesake && firstDifference(draft.program.source, namesake.program.source);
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
      autosave.restore(deleted);
      notices.notify({ topic: "draft", text: `Restored “${name}”.` });
    };
    const action = { label: "Undo", run: undo };
    notices.notify({ topic: "draft", text: `Deleted “${name}”.`, action });
  }

  const button = (title: string, icon: string, onclick: () => void) =>
    el(
      "button",
      { className: "icon-button", ariaLabel: `${title} ${name}`, title, onclick },
      dom.icon(icon),
    );
  const ariaCurrent = String(draft.id === autosave.id.peek());
  const item: HTMLElement = el(
    "li",
    {},
    el(
      "button",
      { className: "menu-item", ariaCurrent, onclick: reopen },
      el("strong", {}, name),
      el("span", {}, details(draft)),
      difference ? el("code", { title: "Where it differs from its namesake" }, difference) : null,
    ),
    button("Rename", "pencil", () => startRenaming(workspace, newest(), item)),
    button("Delete", "trash", remove),
  );
  return item;
}

function render(workspace: Workspace): void {
  const { dom, autosave } = workspace;
  const drafts = autosave.list();
  const all = byName(drafts);
  dom.byId("drafts-list").replaceChildren(...drafts.map((draft) => row(workspace, draft, all)));
  dom.byId("drafts-empty").hidden = drafts.length > 0;
}

export function setUpDraftsMenu(workspace: Workspace): void {
  workspace.dom.byId("drafts-menu").addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    workspace.autosave.saveNow();
    render(workspace);
  });
}
