// The demo view: the same workspace, with its picture, its sliders and little else on show.

import { computed, effect, type Signal, signal } from "@preact/signals-core";
import { type Dom, el } from "../dom";
import { titleOf } from "../format";
import type { Workspace } from "../workspace";
import { setUpPoster } from "./poster";

const NO_PROSE = /^(?:RUN|CHECK|REQUIRES|group:|picture:|passes:|python:)/;

/** The comments under a program's title: one paragraph that describes it, and then the others. */
function proseOf(source: string): [string, string] {
  const [comments] = /^\s*(?:\/\/.*\n)*/.exec(source.slice(0, 5000))!;
  const lines = comments
    .trim()
    .split("\n")
    .map((line) => line.replace(/^\/+/, "").trim());
  const end = lines.findIndex((line) => NO_PROSE.test(line));
  const prose = lines.slice(1, end < 0 ? undefined : end).join("\n");
  const [first, ...rest] = prose.trim().split(/\n{2,}/);
  return [first, rest.join(" ")];
}

const withCode = (text: string) =>
  text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? el("code", {}, piece) : piece));

/** It is called before a program has opened, so that the playground never shows first. */
export function followDemoInAddress(dom: Dom): Signal<boolean> {
  const isInAddress = () => new URLSearchParams(location.search).has("demo");
  const isOn = signal(isInAddress());
  addEventListener("popstate", () => {
    isOn.value = isInAddress();
  });
  isOn.subscribe((on) => {
    dom.frame.classList.toggle("demo", on);
    dom.byId("plot").classList.toggle("bare", on);
    if (on) dom.byId("show-demo").hidden = false;
    if (on === isInAddress()) return;
    const address = new URL(location.href);
    address.searchParams.delete("demo");
    if (on) address.search = `demo${address.search.replace("?", "&")}`;
    history.replaceState(history.state, "", address);
  });
  return isOn;
}

export function setUpDemo(workspace: Workspace, isOn: Signal<boolean>): void {
  const { dom, backend, program, runner } = workspace;
  const isPlaying = computed(() => runner.activity.value === "playing");

  function show(on: boolean): void {
    isOn.value = on;
    dom.byId(on ? "demo-code" : "show-demo").focus();
    if (!on) dom.byId("source-pane").scrollIntoView({ block: "nearest" });
  }

  for (const id of ["show-demo", "preview-demo"]) dom.onClick(id, () => show(true));
  for (const id of ["demo-code", "poster-code"]) dom.onClick(id, () => show(false));
  dom.onClick("demo-play", () => (isPlaying.value ? runner.pause() : runner.play()));
  dom.onClick("demo-reset", runner.reset);
  dom.bindText("demo-play-label", () => (isPlaying.value ? "Pause" : "Play"));
  effect(() => void dom.byId("demo-play").classList.toggle("playing", isPlaying.value));
  dom.bindShown("demo-on-cpu", () => backend.gpu.value?.available === false);

  const usualTitle = document.title;
  effect(() => {
    const source = isOn.value ? program.source.value : "";
    const [title, [description, notes]] = [titleOf(source), proseOf(source)];
    document.title = isOn.value ? `${title} · ${usualTitle}` : usualTitle;
    dom.byId("demo-title").textContent = source && title;
    dom.byId("demo-description").replaceChildren(...withCode(description));
    dom.byId("demo-notes").replaceChildren(...withCode(notes));
  });
  setUpPoster(workspace, isOn);
}
