// The self-test page: runs the checks that its template lists, and shows how they went.

import { computed, effect, signal } from "@preact/signals-core";
import { Client, type GpuStatus, Stopped } from "../client";
import { encodeLink } from "../link";
import { bindEnabled, bindShown, bindText, byId, copy, dom, onClick } from "../page";
import { setUpTheme } from "../ui/chrome/theme";
import { el } from "../ui/dom";
import { messageOf } from "../ui/format";
import { PLAIN_WORKER } from "../worker/messages";
import { checkPlot, checkProgram } from "./checks";
import { report, tally, type Verdict } from "./report";

const PLAIN_QUERY = "default-limits";
/** Only a bound on a hang: a driver can take many seconds over a large shader. */
const PATIENCE_S = 120;

const isPlain = new URLSearchParams(location.search).has(PLAIN_QUERY);
const client = new Client(isPlain ? PLAIN_WORKER : undefined);

const phase = signal<"loading" | "ready" | "running" | "done" | "error">("loading");
const gpu = signal<GpuStatus | null>(null);
const failure = signal<string | null>(null);

const checks = [...document.querySelectorAll<HTMLElement>("[data-check]")].map((row) => {
  const name = row.dataset.check!;
  const verdict = signal<Verdict>({ name, state: "not run" });
  return { name, row, verdict, program: row.querySelector("template") };
});
type Check = (typeof checks)[number];

const verdicts = computed(() => checks.map(({ verdict }) => verdict.value));
const finished = computed(() => verdicts.value.filter(({ ms }) => ms !== undefined).length);
const passed = computed(() => verdicts.value.filter(({ state }) => state === "passed").length);

async function attempt({ program }: Check, hasGpu: boolean): Promise<void> {
  let isOverdue = false;
  const timer = setTimeout(() => {
    isOverdue = true;
    void client.stop();
  }, PATIENCE_S * 1000);
  try {
    if (!program) return await checkPlot(client);
    await checkProgram(client, program.content.textContent, hasGpu && "usesGpu" in program.dataset);
  } catch (error) {
    throw isOverdue ? new Error(`It did not end within ${PATIENCE_S} seconds.`) : error;
  } finally {
    clearTimeout(timer);
  }
}

async function showFailure({ name, program }: Check, problem: string): Promise<void> {
  const item = el("li", {}, el("strong", {}, name), el("pre", {}, problem));
  byId("failures").append(item);
  if (!program) return;
  const href = `./${await encodeLink({ source: program.content.textContent })}`;
  item.firstChild!.after(el("a", { href, target: "_blank" }, "Open in the playground"));
}

async function runAll(): Promise<void> {
  phase.value = "running";
  byId("failures").replaceChildren();
  for (const { name, verdict } of checks) verdict.value = { name, state: "not run" };
  // A GPU that is lost on the way must fail the checks after it, not leave them to the CPU.
  let hadGpu = false;
  for (const check of checks) {
    const { name, verdict } = check;
    verdict.value = { name, state: "running" };
    hadGpu ||= gpu.value?.available !== false;
    const start = performance.now();
    try {
      await attempt(check, hadGpu);
      verdict.value = { name, state: "passed", ms: performance.now() - start };
    } catch (error) {
      if (error instanceof Stopped || failure.value) {
        verdict.value = { name, state: "not run" };
        break;
      }
      const problem = messageOf(error);
      verdict.value = { name, state: "failed", ms: performance.now() - start, problem };
      void showFailure(check, problem);
    }
  }
  phase.value = failure.value || passed.value < finished.value ? "error" : "done";
}

function summary(): string {
  if (failure.value) return failure.value;
  if (phase.value === "loading") return "Starting the compiler…";
  if (phase.value === "ready") return `${checks.length} checks to run`;
  if (phase.value === "running") return `Running: ${finished.value} of ${checks.length} done`;
  return passed.value === checks.length ? `All ${checks.length} passed` : tally(verdicts.value);
}

function followWorker(): void {
  client.on("gpu", (status) => {
    gpu.value = status;
  });
  client.on("failed", ({ message }) => {
    failure.value = message;
    phase.value = "error";
  });
  const started = new Promise((resolve) => client.on("ready", resolve));
  const connected = new Promise((resolve) => client.on("gpu", resolve));
  void Promise.all([started, connected]).then(() => {
    phase.value = "ready";
  });
}

function setUpControls(): void {
  onClick("start", runAll);
  onClick("stop", () => client.stop());
  bindEnabled("start", () => !failure.value && !["loading", "running"].includes(phase.value));
  bindEnabled("stop", () => phase.value === "running");
  onClick("copy-report", () => copy(byId("report").textContent, "Report"));
  // A device's limits are fixed when it is made, so the other choice starts afresh.
  const plain = byId<HTMLInputElement>("plain");
  plain.checked = isPlain;
  plain.onchange = () => location.replace(location.pathname + (isPlain ? "" : `?${PLAIN_QUERY}`));
}

function showProgress(): void {
  for (const { row, verdict } of checks) {
    effect(() => {
      row.dataset.state = row.querySelector(".mark")!.ariaLabel = verdict.value.state;
    });
  }
  effect(() => {
    document.body.dataset.state = phase.value;
    Object.assign(byId("finished"), { max: checks.length, value: finished.value });
  });
  bindText("summary", summary);
  bindText("adapter-name", () => (gpu.value?.available ? gpu.value.name : ""));
  bindShown("no-gpu", () => gpu.value?.available === false);
  bindText("no-gpu-reason", () => (gpu.value?.available === false ? gpu.value.reason : ""));
  bindText("report", () =>
    report({
      version: document.body.dataset.version!,
      isPlain,
      gpu: gpu.value,
      failure: failure.value,
      verdicts: verdicts.value,
    }),
  );
}

setUpTheme(dom);
followWorker();
setUpControls();
showProgress();
