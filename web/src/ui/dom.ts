// Small helpers over the DOM. Strings always go in as text nodes, never as markup.

import { effect } from "@preact/signals-core";

/** An element of the page's template. */
export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element #${id}.`);
  return element as T;
}

type Child = Node | string | null | false;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** A copy of one of the icons that the template holds. */
export function icon(name: string): Node {
  return byId<HTMLTemplateElement>(`icon-${name}`).content.cloneNode(true);
}

export function onClick(id: string, action: () => unknown): void {
  const element = byId(id);
  element.addEventListener("click", () => element.ariaDisabled === "true" || action());
}

export function bindText(id: string, text: () => string): void {
  const element = byId(id);
  effect(() => {
    const next = text();
    // Writing the same text again would make a screen reader repeat it.
    if (element.textContent !== next) element.textContent = next;
  });
}

export function bindShown(id: string, shown: () => unknown): void {
  const element = byId(id);
  effect(() => {
    element.hidden = !shown();
  });
}

/** Uses `aria-disabled`, because a `disabled` button would lose the keyboard's focus. */
export function bindEnabled(id: string, enabled: () => unknown): void {
  const element = byId(id);
  effect(() => {
    element.ariaDisabled = String(!enabled());
  });
}

export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content]));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Asks the user for a file. Never settles if they cancel. */
export function pickFile(accept: string): Promise<File> {
  return new Promise((resolve) => {
    const input = el("input", { type: "file", accept });
    input.onchange = () => input.files?.[0] && resolve(input.files[0]);
    input.click();
  });
}
