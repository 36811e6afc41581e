// Light or dark: the system's choice until the user makes their own.

import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { Store } from "../../store";
import type { Dom } from "../dom";

const store = new Store("kernelpad.");
const KEY = "theme";

/** Its result changes after the page has taken the theme on, so computed styles are the new ones. */
export function setUpTheme(dom: Dom): ReadonlySignal<string> {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const system = signal(systemIsDark.matches ? "dark" : "light");
  systemIsDark.onchange = ({ matches }) => {
    system.value = matches ? "dark" : "light";
  };
  const chosen = signal(store.readText(KEY));
  const wanted = computed(() => chosen.value ?? system.value);
  const other = () => (wanted.value === "dark" ? "light" : "dark");

  const shown = signal(wanted.peek());
  const button = dom.byId("theme");
  effect(() => {
    document.documentElement.dataset.theme = wanted.value;
    button.ariaLabel = button.title = `Switch to ${other()} theme`;
    shown.value = wanted.value;
  });

  dom.onClick("theme", () => {
    const next = other() === system.value ? null : other();
    chosen.value = next;
    store.writeText(KEY, next); // If that is refused, the choice lasts as long as the page.
  });
  return shown;
}
