// What a demo shows in place of its picture: until its reader asks for a run, and if that fails.

import { effect, type ReadonlySignal, signal } from "@preact/signals-core";
import type { Diagnostic } from "../../protocol";
import { titleOf } from "../format";
import type { Workspace } from "../workspace";
import { exampleText } from "./files";

function firstError(diagnostics: Diagnostic[] = []): string | undefined {
  const error = diagnostics.find(({ severity }) => severity === "error");
  return error && (error.line ? `Line ${error.line}: ${error.message}` : error.message);
}

function failure({ backend, program, session, runner }: Workspace): string[] | undefined {
  const report = runner.staleness.value ? null : runner.report.value;
  return [
    ["The compiler did not start", backend.startFailure.value],
    ["This program cannot run as it is", firstError(program.current.value?.diagnostics)],
    ["Its inputs do not fit", firstError(session.inputProblems.value)],
    ["The run failed", firstError(report?.diagnostics)],
  ].find((pair): pair is string[] => Boolean(pair[1]));
}

/** The gallery's picture, if the text is that of an example. */
async function pictureOf({ dom }: Workspace, source: string): Promise<string | undefined> {
  const item = [...dom.frame.querySelectorAll<HTMLElement>("[data-poster]")].find(
    (each) => each.firstElementChild!.textContent === titleOf(source),
  );
  const text = item && (await exampleText(item).catch(() => null));
  return text === source ? item!.dataset.poster : undefined;
}

function showPicture(workspace: Workspace, isOn: ReadonlySignal<boolean>): void {
  const { source } = workspace.program;
  const picture = workspace.dom.byId<HTMLImageElement>("poster-picture");
  effect(() => {
    if (!isOn.value) return;
    const text = source.value;
    picture.hidden = true;
    void pictureOf(workspace, text).then((url) => {
      if (url && text === source.peek()) Object.assign(picture, { src: url, hidden: false });
    });
  });
}

export function setUpPoster(workspace: Workspace, isOn: ReadonlySignal<boolean>): void {
  const { dom, backend, session, runner } = workspace;
  showPicture(workspace, isOn);

  // Reset in mid-play has no calls for a moment, which must not bring the poster back.
  const isLive = signal(false);
  effect(() => {
    const hasCalls = Boolean(session.held.value?.calls);
    if (hasCalls || !runner.activity.value) isLive.value = hasCalls;
  });
  effect(() => {
    if (!isOn.value) return;
    const [headline = "", reason = ""] = failure(workspace) ?? [];
    dom.frame.classList.toggle("postered", !isLive.value || headline !== "");
    dom.byId("poster-start").hidden = headline !== "";
    dom.byId("poster-failure").hidden = headline === "";
    dom.byId("poster-headline").textContent = headline;
    dom.byId("poster-reason").textContent = reason;
  });

  dom.onClick("poster-play", () => {
    void runner.play();
    dom.byId("demo-play").focus();
  });
  dom.bindEnabled("poster-play", () => !runner.activity.value);
  dom.bindText("poster-status", () => {
    if (!isOn.value || !runner.activity.value || isLive.value) return "";
    return backend.loading.value ? "Loading the compiler…" : "Compiling…";
  });
}
