// The Tune dialog: the tuner's progress, each loop's schedules as bars, and pinning one.

import { effect } from "@preact/signals-core";
import type { SourceEditor } from "../../editor/source-editor";
import type { Trial, Tuning } from "../../protocol";
import { explain } from "../../store";
import { forgetTunings, storeTuning } from "../../tunings";
import { el } from "../dom";
import { count, dimensions, duration } from "../format";
import type { Workspace } from "../workspace";

const PIN = /^\s*\/\/\s*kernelpad\.schedule:/;

function bar(share: number): HTMLElement {
  const element = el("div", { className: "bar" });
  element.style.width = `${100 * share}%`;
  return element;
}

/** Gives the function that opens the dialog and starts. */
export function setUpTuner(workspace: Workspace, editor: SourceEditor): () => Promise<void> {
  const { dom, notices, backend } = workspace;
  const { activity, report, stop, tune } = workspace.runner;
  const dialog = dom.byId<HTMLDialogElement>("tuner");
  const status = dom.byId("tuner-status");
  const tunings = new Map<string, Tuning>();
  let unstored = "";

  function pin({ line }: Tuning, schedule: string): void {
    const { doc } = editor.view.state;
    const { from, text } = doc.line(line);
    const above = line > 1 && PIN.test(doc.line(line - 1).text) ? doc.line(line - 1).from : from;
    const insert = `${/^\s*/.exec(text)![0]}// kernelpad.schedule: ${schedule}\n`;
    editor.view.dispatch({ changes: { from: above, to: from, insert }, scrollIntoView: true });
    dialog.close();
    notices.notify({
      topic: "pin",
      text: "Pinned in a comment above the loop. A link carries it.",
    });
  }

  function row(tuning: Tuning, { schedule, seconds, failure }: Trial, fastest: number) {
    const isDone = tuning.trials.length === tuning.total;
    const marks = [
      isDone && schedule === tuning.best && "kept",
      schedule === tuning.modelled && "the model's pick",
    ].filter((mark) => mark !== false);
    const pinner = el("button", { className: "button quiet", disabled: !isDone }, "Pin");
    pinner.ariaLabel = `Pin ${schedule}`;
    pinner.onclick = () => pin(tuning, schedule);
    return el(
      "tr",
      { className: isDone && schedule === tuning.best ? "best" : "" },
      el(
        "th",
        { scope: "row" },
        el("code", {}, schedule),
        ...marks.map((mark) => el("span", { className: "badge plain" }, mark)),
      ),
      el("td", {}, seconds ? bar(fastest / seconds) : failure),
      el("td", { className: "number" }, seconds ? duration(seconds * 1000) : "rejected"),
      el("td", {}, seconds ? pinner : null),
    );
  }

  function chart(tuning: Tuning): HTMLElement {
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
      el("tbody", {}, ...trials.map((trial) => row(tuning, trial, trials[0]?.seconds ?? 0))),
    );
  }

  const draw = () => dom.byId("tuner-charts").replaceChildren(...[...tunings.values()].map(chart));

  backend.client.on("tuning", (tuning) => {
    const progress = dom.byId<HTMLProgressElement>("tuner-progress");
    [progress.max, progress.value] = [tuning.total, tuning.trials.length];
    status.textContent = `Timing ${count(tuning.total, "schedule")} for line ${tuning.line}…`;
    tunings.set(tuning.key, tuning);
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
    if (tunings.size === 0)
      return "Nothing to tune: only loops that the compiler schedules have a choice.";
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

  return async () => {
    tunings.clear();
    unstored = "";
    draw();
    dom.byId("tuner-progress").removeAttribute("value");
    status.textContent = "Running the program, to find its loops…";
    dialog.showModal();
    await tune();
    status.textContent = conclusion();
  };
}
