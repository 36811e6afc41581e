// The passes of a workspace's program, down to the shaders on show. Loaded when it is first opened.

import { effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { NO_ORIGINS } from "../../editor/origins";
import type { Stage } from "../../protocol";
import type { Compilation } from "../state/program";
import type { Workspace } from "../workspace";
import { asRunState } from "./as-run";
import { fetchStages, PassViewer } from "./pass-viewer";

interface Lowering {
  of: Compilation;
  stages: Stage[];
  isAsRun?: boolean;
}

const PHASES_OF_RUN: Stage["phase"][] = ["schedule", "legalize", "wgsl"];

/** The plain stages up to where a run's inputs and device begin to matter, and then the run's. */
function joined(plain: Stage[], asRun: Stage[]): Stage[] {
  const fork = (stages: Stage[]) => {
    const at = stages.findIndex(({ phase }) => PHASES_OF_RUN.includes(phase));
    return at < 0 ? stages.length : at;
  };
  const shared = plain.slice(0, fork(plain));
  const own = asRun.slice(fork(asRun));
  const isChanged = own[0]?.listing.text !== shared.at(-1)?.listing.text;
  return [...shared, ...own.map((stage, at) => (at ? stage : { ...stage, changed: isChanged }))];
}

const isSame = (a: Compilation, b: Compilation) =>
  a.source === b.source && JSON.stringify(a.options) === JSON.stringify(b.options);

function followCompiles(workspace: Workspace, isOpen: ReadonlySignal<boolean>) {
  const { program, backend, notices } = workspace;
  const plain = signal<Lowering | null>(null);
  async function fetch(of: Compilation): Promise<void> {
    const { source, options, applied } = of;
    const users = options.passes ? applied!.stages : [];
    const isCompiled = !options.passes || options.staged;
    const own = isCompiled
      ? await fetchStages(backend.client, notices, { source, ...options })
      : [];
    // The compiler's first stage is the user's last, read again.
    if (own && of === program.latest.peek())
      plain.value = { of, stages: [...users, ...own.slice(users.length > 0 ? 1 : 0)] };
  }
  effect(() => {
    const latest = program.latest.value;
    if (!latest) plain.value = null;
    else if (isOpen.value && latest !== plain.peek()?.of) void fetch(latest);
  });
  return plain;
}

function followShaders({ shaders }: Workspace, plain: ReadonlySignal<Lowering | null>) {
  const shown = signal<Lowering | null>(null);
  effect(() => {
    const lowering = plain.value;
    const run = shaders.isAsRun.value && !shaders.obstacle.value ? shaders.answer.value : null;
    const canJoin = lowering?.of.result.ok && run?.ok && run.stages.length > 0;
    if (canJoin && isSame(lowering.of, run.of))
      shown.value = { ...lowering, stages: joined(lowering.stages, run.stages), isAsRun: true };
    // While one half is of another text than the other, the last whole stays.
    else if (!canJoin || !shown.peek()?.isAsRun) shown.value = lowering;
  });
  return shown;
}

function whyNoProgram(stage?: Stage): string {
  if (!stage || stage.phase === "wgsl") return "Only MLIR opens as a program";
  const isPrivate = /^\s*(?:%[^=]*=\s*)?"?kernelpad\./m.test(stage.listing.text);
  return isPrivate ? "This stage holds the compiler's own ops, which a program may not" : "";
}

function setUpOpening({ dom, opener, program }: Workspace, { stage }: PassViewer): void {
  dom.bindEnabled("open-stage", () => !whyNoProgram(stage.value));
  effect(() => {
    dom.byId("open-stage").title = whyNoProgram(stage.value) || "Edit and run the IR of this stage";
  });
  // The Python comes along, for the stage may hold ops of its dialects.
  dom.onClick("open-stage", () => {
    const source = stage.value!.listing.text;
    const gone = { passes: undefined, part: undefined };
    opener.open({ program: { ...program.snapshot(), source, ...gone, view: { pass: "" } } });
  });
}

export function setUpPassesPane(workspace: Workspace, isOpen: ReadonlySignal<boolean>): void {
  const { dom, program, pointer, shaders } = workspace;
  const shown = followShaders(workspace, followCompiles(workspace, isOpen));
  const origins = () =>
    shown.value?.of.source === program.source.value ? viewer.origins.value : NO_ORIGINS;
  const viewer: PassViewer = new PassViewer(dom, {
    stages: () => shown.value?.stages ?? null,
    chosen: () => program.view.value.pass,
    onChoose: (pass) => program.changeView({ pass }),
    onPoint: pointer.from("pass", origins),
  });
  pointer.follow("pass", viewer.listing.view, origins);
  setUpOpening(workspace, viewer);

  dom.bindShown("passes-state", () => shaders.isAsRun.value && shown.value);
  dom.bindText("passes-state", () => {
    if (!shaders.isAsRun.value) return "";
    if (shown.value?.isAsRun) return asRunState(workspace);
    const { standing, answer } = shaders;
    const isFresh = standing.value === "fresh" && (!answer.value?.ok || answer.value.hasStages);
    const isComing = !isFresh && !["unavailable", "refused"].includes(standing.value);
    return isComing
      ? "Plain passes, until the run's are ready"
      : "Plain passes, since no shader runs";
  });
}
