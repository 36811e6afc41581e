// Places each popover by its button, and lets the arrow keys walk a menu.

import { focusIn } from "../dom";

const GAP = 6;
const EDGE = 8;

function place(popover: HTMLElement, button: Element): void {
  const { left, top, bottom } = button.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const opensUp = top > clientHeight / 2;
  // It is not laid out yet, so its width comes from its style.
  const width = Number.parseFloat(getComputedStyle(popover).width);
  Object.assign(popover.style, {
    left: `${Math.max(Math.min(left, clientWidth - width - EDGE), EDGE)}px`,
    top: opensUp ? "auto" : `${bottom + GAP}px`,
    bottom: opensUp ? `${clientHeight - top + GAP}px` : "auto",
    maxHeight: `${(opensUp ? top : clientHeight - bottom) - GAP - EDGE}px`,
  });
}

function walk(popover: HTMLElement, event: KeyboardEvent): void {
  const direction = ["ArrowUp", "", "ArrowDown"].indexOf(event.key) - 1;
  const items = [...popover.querySelectorAll<HTMLElement>(".menu-item:not([hidden])")];
  if (Math.abs(direction) !== 1 || items.length === 0 || !popover.matches(":popover-open")) return;
  event.preventDefault();
  const at = items.indexOf(focusIn(popover) as HTMLElement);
  items.at(at < 0 ? Math.min(direction, 0) : (at + direction) % items.length)?.focus();
}

export function setUpPopovers(frame: HTMLElement): void {
  for (const popover of frame.querySelectorAll<HTMLElement>("[popover]")) {
    const button = frame.querySelector<HTMLElement>(`[popovertarget="${popover.id}"]`)!;
    popover.addEventListener(
      "beforetoggle",
      ({ newState }) => newState === "open" && place(popover, button),
    );
    for (const element of [button, popover])
      element.addEventListener("keydown", (event) => walk(popover, event));
  }
}
