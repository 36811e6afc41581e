// What Check found, in a sentence. Its faults are among the run's diagnostics.

import { computed, effect } from "@preact/signals-core";
import type { Findings, Outcome } from "../../protocol";
import { count } from "../format";
import type { Workspace } from "../workspace";

type Checked = Outcome & { findings: Findings };

function headline({ ok, findings }: Checked): string {
  if (ok) return findings.faults > 0 ? "No errors, but see the warnings" : "All is well";
  if (findings.faults > 0) return `Check found ${count(findings.faults, "fault")}`;
  return findings.differences.length > 0 ? "The GPU and the reference differ" : "The check failed";
}

function detail({ ok, onCpu, findings }: Checked): string {
  if (!ok) return "";
  const { launches, threads, faults, arrays } = findings;
  const searched =
    launches === 0
      ? "No kernel or parallel loop ran."
      : `No race, stray access, uninitialised read or missed barrier in ${count(threads, "thread")}.`;
  const compared = onCpu
    ? "It ran on the CPU reference alone, so no GPU results were compared."
    : `The GPU's output${arrays > 0 ? ` and ${count(arrays, "array")} match` : " matches"} the CPU reference${faults > 0 ? ", but for the warnings" : ""}.`;
  return faults > 0 ? compared : `${searched} ${compared}`;
}

export function setUpVerdict({ dom, notices, runner, threads }: Workspace): void {
  const checked = computed(() => {
    const outcome = runner.report.value?.outcome;
    return outcome?.findings ? (outcome as Checked) : null;
  });

  async function showDifferences(of: Checked): Promise<void> {
    const { differenceFigure } = await import("./differences");
    if (of === checked.peek())
      dom
        .byId("differences")
        .replaceChildren(
          ...of.findings.differences.map((each) => differenceFigure(each, "GPU", "Reference")),
        );
  }

  dom.bindShown("verdict", () => checked.value);
  dom.bindText("verdict-headline", () => (checked.value ? headline(checked.value) : ""));
  dom.bindText("verdict-detail", () => (checked.value ? detail(checked.value) : ""));
  effect(() => void dom.byId("verdict").classList.toggle("passed", checked.value?.ok ?? false));

  const faultyLaunch = () => checked.value?.findings.faultyLaunch ?? undefined;
  dom.bindShown("show-fault", () => faultyLaunch() !== undefined);
  dom.onClick("show-fault", () => threads.open(faultyLaunch()));

  checked.subscribe((now) => {
    dom.byId("differences").replaceChildren();
    if (now?.findings.differences.length)
      showDifferences(now).catch(notices.reportFailure("The differences could not be drawn."));
  });
}
