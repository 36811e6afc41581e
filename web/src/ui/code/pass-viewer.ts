// Steps through the passes of a compile, in the elements of `templates/pass-viewer.html`. The
// playground and the course load it when it is first opened.

import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { type Client, Stopped } from "../../client";
import { DiffView } from "../../editor/diff-view";
import type { PointHandler } from "../../editor/lit-lines";
import { mlir } from "../../editor/mlir";
import type { Origins } from "../../editor/origins";
import { diffRows, rowsOf } from "../../editor/stage-diff";
import { wgsl } from "../../editor/wgsl";
import type { Options, Stage } from "../../protocol";
import { type Dom, el } from "../dom";
import type { Notices } from "../notices";

const PHASES: Record<Stage["phase"], string> = {
  pipeline: "Your pipeline",
  read: "Read",
  tensors: "Tensors",
  lower: "Lower",
  loops: "Loops",
  schedule: "Schedule",
  legalize: "Legalize",
  wgsl: "Print",
};

interface Wiring {
  /** Null until the compiler has answered. */
  stages(): Stage[] | null;
  /** The pass on show, by name. One that there is not stands for the first. */
  chosen(): string | undefined;
  onChoose(name: string): void;
  onPoint: PointHandler;
}

/** Null if it was asked for again meanwhile, or if it failed, which the user is then told. */
export async function fetchStages(
  client: Client,
  notices: Notices,
  request: { source: string } & Options,
): Promise<Stage[] | null> {
  try {
    return await client.stages(request);
  } catch (error) {
    if (error instanceof Stopped) return fetchStages(client, notices, request);
    notices.reportFailure("The passes could not be shown.")(error);
    return null;
  }
}

/** A pass may run twice; its later runs are `name 2`, `name 3`, … */
function namesOf(stages: Stage[]): string[] {
  const runs = new Map<string, number>();
  return stages.map(({ name }) => {
    const run = (runs.get(name) ?? 0) + 1;
    runs.set(name, run);
    return run > 1 ? `${name} ${run}` : name;
  });
}

/** In the order that they ran, so a phase that comes back has a second group. */
function optionGroups(stages: Stage[], names: string[], stops: number[]): HTMLElement[] {
  const groups: HTMLElement[] = [];
  for (const [index, { phase }] of stages.entries()) {
    if (phase !== stages[index - 1]?.phase) groups.push(el("optgroup", { label: PHASES[phase] }));
    const label = names[index] + (stops.includes(index) ? "" : " (no change)");
    groups.at(-1)!.append(new Option(label, String(index)));
  }
  return groups;
}

export class PassViewer {
  readonly listing: DiffView;
  /** The source lines of each line on show. */
  readonly origins: ReadonlySignal<Origins>;
  readonly stage: ReadonlySignal<Stage | undefined>;

  constructor({ byId, onClick, bindEnabled, bindText }: Dom, wiring: Wiring) {
    const asDiff = signal(true);
    const stages = computed(() => wiring.stages() ?? []);
    const names = computed(() => namesOf(stages.value));
    /** Previous and Next go by the passes that did something. */
    const stops = computed(() =>
      stages.value.flatMap(({ changed }, index) => (changed || index === 0 ? [index] : [])),
    );
    const position = computed(() => Math.max(names.value.indexOf(wiring.chosen() ?? ""), 0));
    const stage = computed((): Stage | undefined => stages.value[position.value]);
    /** The first stage has nothing before it, and the last is in another language. */
    const before = computed((): Stage | undefined =>
      asDiff.value && stage.value?.phase !== "wgsl" ? stages.value[position.value - 1] : undefined,
    );
    const rows = computed(() => {
      if (!stage.value) return [];
      const { listing } = stage.value;
      return before.value ? diffRows(before.value.listing, listing) : rowsOf(listing);
    });

    this.stage = stage;
    this.origins = computed(() => ({
      origins: rows.value.map((row) => row.origins),
      standIns: stage.value?.listing.standIns,
    }));
    this.listing = new DiffView(byId("pass-listing"), "IR after the pass", wiring.onPoint);
    effect(() => this.listing.show(rows.value, stage.value?.phase === "wgsl" ? wgsl : mlir));

    const select = byId<HTMLSelectElement>("pass-select");
    const goTo = (index: number) => wiring.onChoose(names.value[index]);
    select.onchange = () => goTo(Number(select.value));
    const groups = computed(() => optionGroups(stages.value, names.value, stops.value));
    effect(() => {
      if (select.firstChild !== groups.value[0]) select.replaceChildren(...groups.value);
      select.value = String(position.value);
      const share = position.value / Math.max(stages.value.length - 1, 1);
      byId("pass-progress").style.width = `${100 * share}%`;
    });
    for (const [id, target] of Object.entries({
      "previous-pass": () => stops.value.findLast((index) => index < position.value),
      "next-pass": () => stops.value.find((index) => index > position.value),
    })) {
      bindEnabled(id, () => target() !== undefined);
      onClick(id, () => goTo(target()!));
    }

    const diffSwitch = byId<HTMLInputElement>("pass-diff");
    diffSwitch.onchange = () => {
      asDiff.value = diffSwitch.checked;
    };
    bindText("pass-tally", () => {
      const total = (change: string) => rows.value.filter((row) => row.change === change).length;
      if (!before.value) return "";
      return stage.value?.changed ? `+${total("added")} −${total("removed")}` : "no change";
    });
    bindText("pass-summary", () => {
      if (!wiring.stages()) return "Waiting for the compiler…";
      return stage.value?.summary ?? "No pass can run until the source parses.";
    });
  }
}
