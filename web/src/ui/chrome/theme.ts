// Light or dark: the system's choice until the user makes their own.

import { computed, effect, signal } from "@preact/signals-core";
import { byId, onClick } from "../dom";

const KEY = "kernelpad.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

const system = signal(systemIsDark.matches ? "dark" : "light");
const chosen = signal<string | null>(null);

/** Changes after the page has taken the theme on, so that computed styles are the new ones. */
export const theme = signal(system.peek());

function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    // Storage is blocked or full: the choice lasts as long as the page.
  }
}

export function setUpTheme(): void {
  withStorage((storage) => {
    chosen.value = storage.getItem(KEY);
  });
  systemIsDark.onchange = ({ matches }) => {
    system.value = matches ? "dark" : "light";
  };

  const wanted = computed(() => chosen.value ?? system.value);
  const other = () => (wanted.value === "dark" ? "light" : "dark");
  effect(() => {
    document.documentElement.dataset.theme = wanted.value;
    byId("theme").ariaLabel = byId("theme").title = `Switch to ${other()} theme`;
    theme.value = wanted.value;
  });

  onClick("theme", () => {
    const next = other() === system.value ? null : other();
    chosen.value = next;
    withStorage((storage) => (next ? storage.setItem(KEY, next) : storage.removeItem(KEY)));
  });
}
