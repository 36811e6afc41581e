// Small helpers over the DOM. Strings always go in as text nodes, never as markup.

import { effect } from "@preact/signals-core";
import { el } from "../../../py/kernelpad/display/elements.js";

export { download } from "../../../py/kernelpad/display/download.js";
export { el };

/** The elements of a template that lie within `frame`, by their ids. */
export class Dom {
  constructor(readonly frame: HTMLElement) {}

  readonly byId = <T extends HTMLElement = HTMLElement>(id: string): T => {
    const element = this.frame.querySelector<T>(`#${id}`);
    if (!element) throw new Error(`The template has no element #${id}.`);
    return element;
  };

  /** A copy of one of the icons that the template holds. */
  readonly icon = (name: string): Node =>
    this.byId<HTMLTemplateElement>(`icon-${name}`).content.cloneNode(true);

  readonly onClick = (id: string, action: () => unknown): void => {
    const element = this.byId(id);
    element.addEventListener("click", () => element.ariaDisabled === "true" || action());
  };

  readonly bindText = (id: string, text: () => string): void => {
    const element = this.byId(id);
    effect(() => {
      const next = text();
      // Writing the same text again would make a screen reader repeat it.
      if (element.textContent !== next) element.textContent = next;
    });
  };

  readonly bindShown = (id: string, shown: () => unknown): void => {
    const element = this.byId(id);
    effect(() => {
      element.hidden = !shown();
    });
  };

  /** Uses `aria-disabled`, because a `disabled` button would lose the keyboard's focus. */
  readonly bindEnabled = (id: string, enabled: () => unknown): void => {
    const element = this.byId(id);
    effect(() => {
      element.ariaDisabled = String(!enabled());
    });
  };

  readonly bindPressed = (id: string, pressed: () => boolean): void => {
    const element = this.byId(id);
    effect(() => {
      element.ariaPressed = String(pressed());
    });
  };
}

/** The element that has the focus, if that is `part` or lies within it. */
export function focusIn(part: Element): Element | null {
  const { activeElement = null } = part.getRootNode() as Document | ShadowRoot;
  return part.contains(activeElement) ? activeElement : null;
}

/** Asks the user for a file. Never settles if they cancel. */
export function pickFile(accept: string): Promise<File> {
  return new Promise((resolve) => {
    const input = el("input", { type: "file", accept });
    input.onchange = () => input.files?.[0] && resolve(input.files[0]);
    input.click();
  });
}
