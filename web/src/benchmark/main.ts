// The benchmark page. With `?quick` in its address, it runs only the smallest size of a few programs.

import { effect } from "@preact/signals-core";
import { registerOffline } from "../offline";
import { bindEnabled, bindShown, bindText, byId, dom, onClick } from "../page";
import { setUpTheme } from "../ui/chrome/theme";
import { download } from "../ui/dom";
import { card } from "./card";
import { current, failure, isRunning, progress, results, start, status, stop } from "./run";
import { machine, markdown, table } from "./table";

async function copyTable(): Promise<void> {
  const text = markdown(results.value!);
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").textContent = "Copied.";
  } catch {
    download("benchmark.md", text);
    byId("copied").textContent = "The clipboard refused it, so it was saved as a file.";
  }
}

const script = new URL(document.body.dataset.worker!, location.href);
const isQuick = new URLSearchParams(location.search).has("quick");

setUpTheme(dom);
onClick("run", () => start(script, isQuick));
onClick("stop", () => stop("Stopped."));
onClick("copy", copyTable);
bindEnabled("run", () => !isRunning.value);
bindEnabled("stop", () => isRunning.value);
bindShown("progress", () => isRunning.value);
bindShown("results", () => results.value);
bindShown("software", () => results.value?.isSoftware);
bindText("status", () => status.value);
bindText("failure", () => failure.value);
bindText("machine", () => (results.value ? machine(results.value) : ""));
effect(() => {
  byId<HTMLProgressElement>("progress").value = progress.value;
});
effect(() => {
  if (!results.value) return;
  const active = isRunning.value && current();
  byId("cards").replaceChildren(...results.value.series.map((s) => card(s, s === active)));
  byId("table").replaceChildren(...table(results.value));
  byId("copied").textContent = "";
});
addEventListener("load", () => void registerOffline());
