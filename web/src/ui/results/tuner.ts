// The Tune dialog: the tuner's progress, each loop's schedules as bars, and pinning one.

import { computed, effect } from "@preact/signals-core";
import type { SourceEditor } from "../../editor/source-editor";
import type { Trial, Tuning } from "../../protocol";
import { explain } from "../../store";
import { forgetTunings, storeTuning } from "../../tunings";
import { el, focusIn } from "../dom";
import { count, dimensions, duration } from "../format";
import type { Workspace } from "../workspace";
import { type Pin, pinning, pinsIn, withoutPins } from "./pins";

/** `place` is its loop's among the lines that are no pins. */
type Chart = Tuning & { place: number };

function bar(share: number): HTMLElement {
  const element = el("div", { className: "bar" });
  element.style.width = `${100 * share}%`;
  return element;
}

/** Gives the function that opens the dialog and starts. */
export function setUpTuner(workspace: Workspace, editor: SourceEditor): () => Promise<void> {
  const { dom, backend } = workspace;
  const { activity, inputsKey, report, stop, tune } = workspace.runner;
  const dialog = dom.byId<HTMLDialogElement>("tuner");
  const status = dom.byId("tuner-status");
  const tunings = new Map<string, Chart>();
  let unstored = "";
  let hasTimed = false;
  /** What the charts were timed with. Pins aside, it is what is on show. */
  let timed = "";

  const doc = () => editor.view.state.doc;
  const parsed = computed(() => {
    void workspace.program.source.value;
    return { pins: pinsIn(doc()), ...withoutPins(doc()) };
  });
  const lineOf = ({ place }: Chart) => parsed.value.lines[place];
  const pinOn = (loop: number) => parsed.value.pins.findLast((pin) => pin.loop === loop);

  /** The dialog stays, for there may be more loops to pin. */
  function pin(loop: number, schedule: string | null): void {
    const buttons = () => [...dom.byId("tuner-charts").querySelectorAll("button")];
    const at = buttons().indexOf(focusIn(dialog) as HTMLButtonElement);
    editor.view.dispatch({ changes: pinning(doc(), loop, schedule) });
    draw();
    (buttons()[at] ?? dom.byId("tuner-again")).focus();
    status.textContent = schedule
      ? "Pinned in a comment above the loop. A link carries it."
      : "The pin is removed, so that loop can be tuned again.";
  }

  function pinButton(loop: number, schedule: string, isPinned: boolean): HTMLElement {
    const label = isPinned ? "Unpin" : "Pin";
    const onclick = () => pin(loop, isPinned ? null : schedule);
    const [ariaLabel, disabled] = [`${label} ${schedule}`, activity.peek() !== null];
    return el("button", { className: "button quiet", ariaLabel, disabled, onclick }, label);
  }

  function row(tuning: Tuning, pinned: Pin | undefined, trial: Trial, fastest: number) {
    const { schedule, seconds, failure } = trial;
    const isKept = tuning.trials.length === tuning.total && schedule === tuning.best;
    const isPinned = pinned?.schedule === schedule;
    const marks = [
      isPinned && "pinned",
      isKept && (pinned ? "fastest" : "kept"),
      schedule === tuning.modelled && "the model's pick",
    ].filter((mark) => mark !== false);
    return el(
      "tr",
      { className: (pinned ? isPinned : isKept) ? "best" : "" },
      el(
        "th",
        { scope: "row" },
        el("code", {}, schedule),
        ...marks.map((mark) => el("span", { className: "badge plain" }, mark)),
      ),
      el("td", {}, seconds ? bar(fastest / seconds) : failure),
      el("td", { className: "number" }, seconds ? duration(seconds * 1000) : "rejected"),
      el("td", {}, seconds ? pinButton(tuning.line, schedule, isPinned) : null),
    );
  }

  function chart(tuning: Tuning): HTMLElement {
    const pinned = pinOn(tuning.line);
    const trials = tuning.trials.toSorted((a, b) => (a.seconds ?? 1e9) - (b.seconds ?? 1e9));
    const shapes = new Set(tuning.shapes.filter((shape) => shape.length).map(dimensions));
    return el(
      "table",
      {},
      el(
        "caption",
        {},
        `The loop on line ${tuning.line}`,
        shapes.size
          ? el("span", { className: "aside" }, `on arrays of shape ${[...shapes].join(", ")}`)
          : null,
      ),
      el(
        "tbody",
        {},
        ...trials.map((trial) => row(tuning, pinned, trial, trials[0]?.seconds ?? 0)),
      ),
    );
  }

  function pinsWithoutRows(pins: Pin[]): HTMLElement {
    const rows = pins.map(({ loop, schedule }) =>
      el(
        "tr",
        { className: "pin" },
        el("th", { scope: "row" }, `The loop on line ${loop}: `, el("code", {}, schedule)),
        el("td", {}, pinButton(loop, schedule, true)),
      ),
    );
    return el("table", {}, el("caption", {}, "Pinned, so not timed"), el("tbody", {}, ...rows));
  }

  function draw(): void {
    const charts = [...tunings.values()].map((each) => ({ ...each, line: lineOf(each) }));
    const hasRow = ({ loop, schedule }: Pin) =>
      charts.some(
        ({ line, trials }) => line === loop && trials.some((each) => each.schedule === schedule),
      );
    const others = parsed.value.pins.filter((each) => !hasRow(each));
    dom
      .byId("tuner-charts")
      .replaceChildren(
        ...charts.sort((a, b) => a.line - b.line).map(chart),
        ...(others.length > 0 ? [pinsWithoutRows(others)] : []),
      );
  }

  backend.client.on("tuning", (tuning) => {
    const progress = dom.byId<HTMLProgressElement>("tuner-progress");
    [progress.max, progress.value] = [tuning.total, tuning.trials.length];
    status.textContent = `Timing ${count(tuning.total, "schedule")} for line ${tuning.line}…`;
    hasTimed = true;
    tunings.set(tuning.key, { ...tuning, place: parsed.value.lines.indexOf(tuning.line) });
    draw();
    const adapter = backend.gpu.peek();
    if (tuning.trials.length < tuning.total || !adapter?.available) return;
    const refusal = storeTuning(adapter.name, tuning.key, tuning.best);
    if (refusal)
      unstored = `They are not stored, so pin what you want to keep. ${explain(refusal)}`;
  });

  function conclusion(): string {
    const { ending, diagnostics } = report.peek() ?? { ending: "stopped", diagnostics: [] };
    if (ending === "stopped") return "Stopped.";
    const fault = diagnostics.find(({ severity }) => severity === "error");
    if (fault) return `The run failed: ${fault.message}`;
    const pins = parsed.value.pins.map(({ line, schedule }) => `“${schedule}” on line ${line}`);
    if (!hasTimed && pins.length > 0) {
      const [all, are] = [new Intl.ListFormat("en").format(pins), pins[1] ? "s are" : " is"];
      return `Nothing to tune, since a pinned loop is not timed. The pin${are} ${all}. Unpin a loop to tune it.`;
    }
    if (!hasTimed) return "Nothing to tune: only loops that the compiler schedules have a choice.";
    return `A longer bar is faster. ${unstored || "Runs on this GPU now use the ones that are kept."}`;
  }

  dom.bindShown("tuner-progress", () => activity.value);
  effect(() => {
    dom.byId("tuner-close").textContent = activity.value ? "Stop" : "Close";
  });
  dom.onClick("tuner-close", () => (activity.peek() ? stop() : dialog.close()));
  dialog.addEventListener("cancel", stop);
  dom.onClick("tuner-forget", () => {
    forgetTunings();
    status.textContent = "All tunings are forgotten. Runs use the model's picks again.";
  });

  dom.bindEnabled("tuner-again", () => !activity.value);
  dom.onClick("tuner-again", start);

  async function start(): Promise<void> {
    const onShow = () => JSON.stringify([parsed.value.text, inputsKey.peek()]);
    const isSame = onShow() === timed;
    // A pinned loop is not timed again, so it keeps its chart.
    for (const [key, each] of tunings) if (!isSame || !pinOn(lineOf(each))) tunings.delete(key);
    [unstored, hasTimed] = ["", false];
    dom.byId("tuner-progress").removeAttribute("value");
    status.textContent = "Running the program, to find its loops…";
    if (!dialog.open) dialog.showModal();
    const tuning = tune();
    draw();
    await tuning;
    timed = onShow();
    draw();
    status.textContent = conclusion();
  }
  return start;
}
