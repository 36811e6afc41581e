// What Check found, in a sentence. Its faults are among the run's diagnostics.

import { computed, effect } from "@preact/signals-core";
import type { Findings, Outcome } from "../../protocol";
import { bindShown, bindText, byId, onClick } from "../dom";
import { count } from "../format";
import { reportFailure } from "../notices";
import { report } from "../state/runner";
import { showThreads } from "../state/threads";

type Checked = Outcome & { findings: Findings };

const checked = computed(() => {
  const outcome = report.value?.outcome;
  return outcome?.findings ? (outcome as Checked) : null;
});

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

async function showDifferences(of: Checked): Promise<void> {
  const { differenceFigure } = await import("./differences");
  if (of === checked.peek())
    byId("differences").replaceChildren(...of.findings.differences.map(differenceFigure));
}

export function setUpVerdict(): void {
  bindShown("verdict", () => checked.value);
  bindText("verdict-headline", () => (checked.value ? headline(checked.value) : ""));
  bindText("verdict-detail", () => (checked.value ? detail(checked.value) : ""));
  effect(() => void byId("verdict").classList.toggle("passed", checked.value?.ok ?? false));

  const faultyLaunch = () => checked.value?.findings.faultyLaunch ?? undefined;
  bindShown("show-fault", () => faultyLaunch() !== undefined);
  onClick("show-fault", () => showThreads(faultyLaunch()));

  checked.subscribe((now) => {
    byId("differences").replaceChildren();
    if (now?.findings.differences.length)
      showDifferences(now).catch(reportFailure("The differences could not be drawn."));
  });
}
