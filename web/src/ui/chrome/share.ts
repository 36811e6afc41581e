// Share links, the snippet that embeds one, and an embed's way back to the whole page.

import { effect } from "@preact/signals-core";
import { encodeLink } from "../../link";
import { writeClipboard } from "../clipboard";
import { byId, el, onClick } from "../dom";
import { messageOf, titleOf } from "../format";
import { copy } from "../notices";
import { isUpload } from "../state/forms";
import { entry, settings, snapshot, source } from "../state/program";
import { choicesOf } from "../state/settings";

const LINK_PAUSE_MS = 300;

const pageAddress = () => location.origin + location.pathname;

function embedSnippet(fragment: string): string {
  const frame = el("iframe", {
    width: "100%",
    height: "640",
    title: `Kernelpad: ${titleOf(source.value)}`,
  });
  frame.setAttribute("src", `${pageAddress()}?embed${fragment}`);
  frame.setAttribute("loading", "lazy");
  frame.setAttribute("allow", "clipboard-write");
  frame.setAttribute("style", "border: 0");
  return frame.outerHTML;
}

/** The parameters whose uploads no link can hold, as a list in words. */
export function uploadedNames(): string {
  const choices = choicesOf(entry.value, settings.value);
  const uploaded = entry.value?.parameters.filter((_, position) => isUpload(choices[position]));
  return new Intl.ListFormat("en").format(uploaded?.map(({ name }) => name) ?? []);
}

function whatIsLeftOut(): string {
  const names = uploadedNames();
  return (
    names && `Uploaded arrays are left out of the link. Its reader gets the default for ${names}.`
  );
}

async function share(): Promise<void> {
  const status = byId("share-status");
  status.textContent = "Making the link…";
  byId("share-left-out").textContent = whatIsLeftOut();
  const encoding = encodeLink(snapshot());
  const copying = writeClipboard(encoding.then((fragment) => pageAddress() + fragment)).then(
    () => "Link copied.",
    () => "The browser kept the link off the clipboard. Copy it from here.",
  );
  try {
    const fragment = await encoding;
    const link = pageAddress() + fragment;
    history.replaceState(null, "", link);
    byId<HTMLInputElement>("share-link").value = link;
    byId<HTMLInputElement>("share-embed").value = embedSnippet(fragment);
    byId("share-fields").hidden = false;
    status.textContent = await copying;
  } catch (error) {
    byId("share-fields").hidden = true;
    status.textContent = messageOf(error);
  }
}

export function setUpShare(): void {
  onClick("share", share);
  for (const [id, what] of [
    ["share-link", "Link"],
    ["share-embed", "Snippet"],
  ]) {
    const input = byId<HTMLInputElement>(id);
    input.onfocus = () => input.select();
    onClick(`copy-${id}`, () => copy(input.value, what));
  }
}

/** An embed keeps no drafts, so this link is how its reader takes their edits along. */
export function setUpWayOutOfEmbed(): void {
  const anchor = byId<HTMLAnchorElement>("open-whole");
  anchor.href = pageAddress() + location.hash;
  effect(() => {
    const program = snapshot();
    const timer = setTimeout(async () => {
      anchor.href = pageAddress() + (await encodeLink(program).catch(() => location.hash));
    }, LINK_PAUSE_MS);
    return () => clearTimeout(timer);
  });
}
