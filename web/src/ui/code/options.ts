// The choices of how floating point is compiled.

import { effect } from "@preact/signals-core";
import type { Workspace } from "../workspace";

export function setUpOptions({ dom, program }: Workspace): void {
  for (const radio of dom.byId("options-panel").querySelectorAll("input")) {
    const name = radio.name as "float" | "f64";
    radio.onchange = () => program.changeSettings({ [name]: radio.value });
    effect(() => {
      const chosen = program.options.value[name];
      radio.checked = chosen ? radio.value === chosen : radio.defaultChecked;
    });
  }
  // They change results, and can arrive in a link, so they stay in sight.
  dom.bindShown("float-chosen", () => program.options.value.float);
  dom.bindShown("f64-chosen", () => program.options.value.f64);
}
