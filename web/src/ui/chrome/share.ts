// Share links, the snippet that embeds one, and an embed's way back to the whole page.

import { effect, type ReadonlySignal } from "@preact/signals-core";
import { encodeLink } from "../../link";
import { writeClipboard } from "../clipboard";
import { el } from "../dom";
import { messageOf, titleOf } from "../format";
import { isUpload } from "../state/forms";
import type { Program } from "../state/program";
import { choicesOf } from "../state/settings";
import type { Workspace } from "../workspace";

const LINK_PAUSE_MS = 300;

const pageAddress = () => location.origin + location.pathname;

function embedSnippet(query: string, fragment: string, source: string): string {
  const frame = el("iframe", {
    width: "100%",
    height: "640",
    title: `Kernelpad: ${titleOf(source)}`,
  });
  frame.setAttribute("src", `${pageAddress()}?embed${query.replace("?", "&")}${fragment}`);
  frame.setAttribute("loading", "lazy");
  frame.setAttribute("allow", "clipboard-write");
  frame.setAttribute("style", "border: 0");
  return frame.outerHTML;
}

/** The parameters whose uploads no link can hold, as a list in words. */
export function uploadedNames({ entry, settings }: Program): string {
  const choices = choicesOf(entry.value, settings.value);
  const uploaded = entry.value?.parameters.filter((_, position) => isUpload(choices[position]));
  return new Intl.ListFormat("en").format(uploaded?.map(({ name }) => name) ?? []);
}

function whatIsLeftOut(program: Program): string {
  const names = uploadedNames(program);
  return (
    names && `Uploaded arrays are left out of the link. Its reader gets the default for ${names}.`
  );
}

async function share({ autosave, dom, program }: Workspace): Promise<void> {
  autosave.saveNow(); // so that the link, opened at once, finds its draft
  const status = dom.byId("share-status");
  status.textContent = "Making the link…";
  dom.byId("share-left-out").textContent = whatIsLeftOut(program);
  const query = dom.byId<HTMLInputElement>("share-as-demo").checked ? "?demo" : "";
  const linkTo = (fragment: string) => pageAddress() + query + fragment;
  const encoding = encodeLink(program.snapshot());
  const copying = writeClipboard(encoding.then(linkTo)).then(
    () => "Link copied.",
    () => "The browser kept the link off the clipboard. Copy it from here.",
  );
  try {
    const fragment = await encoding;
    history.replaceState(history.state, "", pageAddress() + fragment);
    dom.byId<HTMLInputElement>("share-link").value = linkTo(fragment);
    dom.byId<HTMLInputElement>("share-embed").value = embedSnippet(
      query,
      fragment,
      program.source.value,
    );
    dom.byId("share-fields").hidden = false;
    status.textContent = await copying;
  } catch (error) {
    dom.byId("share-fields").hidden = true;
    status.textContent = messageOf(error);
  }
}

export function setUpShare(workspace: Workspace, isDemo: ReadonlySignal<boolean>): void {
  const { dom, notices } = workspace;
  for (const id of ["share", "share-as-demo"]) dom.onClick(id, () => share(workspace));
  isDemo.subscribe((on) => {
    dom.byId<HTMLInputElement>("share-as-demo").checked ||= on;
  });
  for (const [id, what] of [
    ["share-link", "Link"],
    ["share-embed", "Snippet"],
  ]) {
    const input = dom.byId<HTMLInputElement>(id);
    input.onfocus = () => input.select();
    dom.onClick(`copy-${id}`, () => notices.copy(input.value, what));
  }
}

/** An embed keeps no drafts, so this link is how its reader takes their edits along. */
export function setUpWayOutOfEmbed({ dom, program }: Workspace): void {
  function leadTo(fragment: string): void {
    for (const anchor of dom.frame.querySelectorAll<HTMLAnchorElement>("a.way-out"))
      anchor.href = pageAddress() + fragment;
  }

  leadTo(location.hash);
  effect(() => {
    const shared = program.snapshot();
    const timer = setTimeout(async () => {
      leadTo(await encodeLink(shared).catch(() => location.hash));
    }, LINK_PAUSE_MS);
    return () => clearTimeout(timer);
  });
}
