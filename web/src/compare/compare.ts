// The Compare dialog. It is loaded, with its styles, when it is first opened.

import { effect, signal } from "@preact/signals-core";
import styles from "../../../static/styles/compare.css" with { type: "text" };
import { Stopped } from "../client";
import { isWritten, optionsOf, type Shared } from "../link";
import { keepOffline } from "../offline";
import { appliedOf } from "../sandbox/applied";
import type { Job, Sandbox } from "../sandbox/sandbox";
import { el } from "../ui/dom";
import { messageOf } from "../ui/format";
import type { Workspace } from "../ui/workspace";
import { OutcomeView } from "./outcome";
import type { CompareRequest, Contender } from "./protocol";
import { OWN, PLAIN, Side } from "./side";

const INVITATION =
  "Both run on the same inputs. You get the difference of their WGSL, whether their answers agree, and the GPU time of each.";

/** Gives the function that opens it. */
export function setUpCompare(workspace: Workspace): () => void {
  const { backend, compiler, dom, opener, program, session } = workspace;
  const { client } = backend;
  let sandbox: Sandbox | undefined;
  let lastPython = "";
  void keepOffline("compare");
  const outcome = new OutcomeView();
  const [status, running] = [signal(""), signal<AbortController | null>(null)];
  /** The programs that the outcome is of. */
  const shown = signal<Map<Side, unknown> | null>(null);

  function openInPlayground(shared: Shared): void {
    dialog.close();
    opener.open({ program: shared });
    workspace.autosave.markAsUsersOwn();
  }

  const [a, b] = [
    new Side("A", PLAIN, workspace, openInPlayground),
    new Side("B", OWN, workspace, openInPlayground),
  ];

  async function runPython(job: Job) {
    const loaded = await import("../sandbox/sandbox");
    if (running.value?.signal.aborted) throw new Stopped();
    sandbox ??= new loaded.Sandbox();
    // What one side's Python has done to xDSL must not reach the other's.
    if (job.python !== lastPython) sandbox.stop();
    lastPython = job.python;
    return sandbox.run(job);
  }

  /** Null if its pipeline fails, which the side then says. */
  async function contender(side: Side, { source, python, ...rest }: Shared, usesPython: boolean) {
    const { passes = "", ...options } = optionsOf(rest);
    const known: Contender = { name: side.name, source, ...options, stages: [] };
    if (!isWritten(passes)) return known;
    const job = { source, passes, ...options };
    const { problem, stages } = usesPython
      ? await runPython({ ...job, python: python! })
      : appliedOf(await client.applyPipeline(job));
    side.showProblem(problem);
    return problem ? null : { ...known, stages: stages.slice(1) };
  }

  /** The playground's own inputs, where a side began as its program. */
  async function call(sides: Side[]): Promise<[Omit<CompareRequest, "sides">, Uint8Array[]]> {
    const device = backend.wantsCpu.value ? "cpu" : "gpu";
    const own = sides.find((side) => side.held.value.isOwn);
    if (!own) {
      const { entry = null, grid, block } = sides[0].held.value.program;
      return [{ entry, grid, block, inputs: [], types: null, device }, []];
    }
    await compiler.compileNow();
    const [entry, settings] = [program.entry.value, program.settings.value];
    const [{ inputs, grid, block }, blobs] = session.requestFor("", entry, settings);
    const types = entry?.parameters.map(({ type }) => type) ?? null;
    const named = own.held.value.program.entry ?? null;
    return [{ entry: named, grid, block, inputs, types, device }, blobs];
  }

  /** Only a button that says so calls this for a side that needs Python. */
  async function compare(sides: Side[], { signal }: AbortController): Promise<string> {
    // As they are at the press: an edit meanwhile has not been allowed to run.
    const asked = sides.map((side) => ({
      side,
      held: side.held.value,
      usesPython: side.needsPython,
    }));
    const contenders: Contender[] = [];
    for (const { side, held, usesPython } of asked) {
      const made = await contender(side, held.program, usesPython);
      if (signal.aborted) throw new Stopped();
      if (!made) return `The pipeline of ${side.name} failed.`;
      contenders.push(made);
    }
    const [request, blobs] = await call(sides);
    if (signal.aborted) throw new Stopped();
    signal.onabort = () => client.stop();
    const answer = await client.compare({ ...request, sides: contenders }, blobs);
    if ("refused" in answer) {
      sides.find(({ name }) => name === answer.refused)!.showProblem(answer.diagnostic);
      return `${answer.refused} does not run.`;
    }
    shown.value = new Map(asked.map(({ side, held }) => [side, JSON.stringify(held.program)]));
    outcome.show(answer);
    outcome.findings.scrollIntoView({ block: "nearest" });
    return answer.headline;
  }

  async function start(sides: Side[]): Promise<void> {
    const run = new AbortController();
    [running.value, status.value, shown.value] = [run, "Comparing…", null];
    for (const side of [a, b]) side.showProblem(null);
    status.value = await compare(sides, run).catch(messageOf);
    running.value = null;
  }

  function stop(): void {
    running.value?.abort();
    sandbox?.stop();
  }

  function button(className: string, label: () => string, may: () => unknown, act: () => unknown) {
    const element = el("button", { className });
    element.onclick = () => element.ariaDisabled === "true" || act();
    effect(() => {
      element.textContent = label();
      element.ariaDisabled = String(!may());
    });
    return element;
  }

  const saying = (deed: string, sides: Side[]) => () =>
    sides.some((side) => side.needsPython) ? `Run Python and ${deed.toLowerCase()}` : deed;
  const hasSteps = () => !running.value && isWritten(b.held.value.program.passes);
  const steps = button("button", saying("Time each step", [b]), hasSteps, () => start([b]));
  steps.title = "Check and time B after each pass of its pipeline";
  const go = button(
    "button strong",
    saying("Compare", [a, b]),
    () => !running.value,
    () => start([a, b]),
  );
  const close = el("button", { className: "icon-button", ariaLabel: "Close" }, dom.icon("close"));
  const said = el("p", { className: "aside", role: "status" });
  const stale = el("span", { className: "badge" }, "Changed since");
  const invitation = el("p", { className: "empty" }, INVITATION);
  const results = el(
    "div",
    { className: "row outcome" },
    el("div", { className: "pane" }, outcome.findings),
    outcome.shaders,
  );
  const dialog = el(
    "dialog",
    { id: "compare-dialog", ariaLabel: "Compare" },
    el("style", {}, styles),
    el(
      "header",
      {},
      el("h2", {}, "Compare"),
      said,
      stale,
      el(
        "div",
        { className: "controls end" },
        button(
          "button",
          () => "Stop",
          () => running.value,
          stop,
        ),
        steps,
        go,
      ),
      close,
    ),
    el(
      "div",
      { className: "halves" },
      el("div", { className: "row" }, a.element, b.element),
      invitation,
      results,
    ),
  );
  go.autofocus = true;
  close.onclick = () => dialog.close();
  dialog.onclose = stop;
  // The playground's own keys would run the program behind the dialog.
  dialog.onkeydown = (event) => event.stopPropagation();
  effect(() => {
    const of = shown.value;
    said.textContent = status.value;
    said.classList.toggle("unseen", of !== null);
    dialog.ariaBusy = String(running.value !== null);
    [results.hidden, invitation.hidden] = [!of, of !== null];
    stale.hidden = [...(of ?? [])].every(
      ([side, was]) => JSON.stringify(side.held.value.program) === was,
    );
  });
  dom.frame.querySelector("main")!.append(dialog);

  return () => {
    dialog.showModal();
    a.refresh();
    b.refresh();
  };
}
