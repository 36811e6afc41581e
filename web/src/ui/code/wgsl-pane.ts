// The WGSL, and the switch for the passes that lead to it.

import { computed, effect } from "@preact/signals-core";
import { lineLabels } from "../../editor/common";
import { listingView, showWhole } from "../../editor/listing-view";
import { wgsl } from "../../editor/wgsl";
import { awaitsPress } from "../state/python";
import type { Workspace } from "../workspace";
import { setUpAsRun, whyNoneAsRun } from "./as-run";
import { setUpOptions } from "./options";

function whyEmpty(workspace: Workspace): string {
  const { backend, compiler, program, shaders } = workspace;
  const latest = program.latest.value;
  if (shaders.text.value) return "";
  if (backend.startFailure.value) return backend.startFailure.value;
  if (shaders.isAsRun.value && shaders.obstacle.value) return shaders.obstacle.value;
  if (!compiler.started.value) return "Starting the compiler. You can type already.";
  if (program.source.value.trim() === "") return "The WGSL appears here as you type.";
  if (!latest) return "Compiling…";
  if (awaitsPress(latest.result)) return "No WGSL until the pipeline's Python has run.";
  if (!latest.result.ok) return "No WGSL until the errors in the source are fixed.";
  return shaders.isAsRun.value ? whyNoneAsRun(workspace) : "This program has no GPU kernels.";
}

function setUpPassesSwitch(workspace: Workspace): void {
  const { dom, notices, program } = workspace;
  const isOpen = computed(() => program.view.value.pass !== undefined);
  let requested = false;
  dom.onClick("toggle-passes", () => program.changeView({ pass: isOpen.value ? undefined : "" }));
  dom.bindPressed("toggle-passes", () => isOpen.value);
  dom.bindShown("passes-pane", () => isOpen.value);
  dom.bindShown("passes-splitter", () => isOpen.value);
  isOpen.subscribe((open) => {
    if (!open || requested) return;
    requested = true;
    const report = notices.reportFailure("The passes did not load.");
    import("./passes-pane").then(
      ({ setUpPassesPane }) => setUpPassesPane(workspace, isOpen),
      (error) => {
        requested = false;
        report(error);
      },
    );
  });
}

export function setUpWgslPane(workspace: Workspace): void {
  const { dom, notices, program, pointer, shaders } = workspace;
  const region = dom.byId("wgsl");
  const origins = () => shaders.origins.value;
  const listing = listingView(region, "Generated shader", pointer.from("wgsl", origins), [
    lineLabels(),
    wgsl,
  ]);
  pointer.follow("wgsl", listing, origins);
  effect(() => showWhole(listing, shaders.text.value));

  // The plain shader follows too quickly to be called stale in between. As run has a line of its own.
  const isRefused = computed(() => program.latest.value?.result.ok === false);
  const isStale = computed(() =>
    shaders.isAsRun.value ? !shaders.isCurrent.value : isRefused.value,
  );
  effect(() => void region.classList.toggle("stale", isStale.value));
  dom.bindShown("wgsl-stale", () => isStale.value && shaders.text.value && !shaders.isAsRun.value);

  dom.bindText("wgsl-empty", () => whyEmpty(workspace));
  dom.bindEnabled("copy-wgsl", () => shaders.text.value);
  dom.onClick("copy-wgsl", () => notices.copy(shaders.text.value, "WGSL"));
  setUpAsRun(workspace);
  setUpOptions(workspace);
  setUpPassesSwitch(workspace);
}
