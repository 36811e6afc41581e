// The choice among the programs of a text that holds several.

import { effect } from "@preact/signals-core";
import type { Workspace } from "../workspace";

export function setUpParts({ dom, program }: Workspace): void {
  const { latest, options } = program;
  const select = dom.byId<HTMLSelectElement>("part");
  effect(() => {
    const { parts = [], part: read = null } = latest.value?.result ?? {};
    const shown = options.value.part ?? read;
    // An edit may remove the chosen part, and there must still be a way back.
    select.hidden = parts.length < 2 && options.value.part === undefined;
    select.replaceChildren(
      new Option(shown === null ? `All ${parts.length} parts` : "Default part", ""),
      ...parts.map(({ number, title }) => new Option(`Part ${number}: ${title}`, `${number}`)),
      ...(shown !== null && shown > parts.length ? [new Option(`Part ${shown}`, `${shown}`)] : []),
    );
    select.value = `${shown ?? ""}`;
  });
  select.onchange = () =>
    program.changeSettings({ part: Number(select.value) || undefined, entry: undefined });
}
