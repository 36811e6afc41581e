// Downloads, picks, restores and removes the model's files.

import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { bindEnabled, bindShown, bindText, byId, onClick } from "../page";
import { messageOf, percent } from "../ui/format";
import { Copy, keptFiles, removeKept } from "./kept";
import { type Loaded, load } from "./loading";
import { among, PUBLISHED, type Sources, TOKENIZER, WEIGHTS } from "./sources";

/** Its result is null while there is no model to write with. */
export function setUpModelPanel(isWriting: ReadonlySignal<boolean>): ReadonlySignal<Loaded | null> {
  const loaded = signal<Loaded | null>(null);
  const task = signal<{ doing: string; abort: AbortController } | null>(null);
  const isKept = signal(false);
  const picked = signal<Partial<Sources>>({});
  const failure = signal("");
  const isIdle = computed(() => !task.value && !isWriting.value);
  const progress = byId<HTMLProgressElement>("loading");
  const input = byId<HTMLInputElement>("files");

  function onProgress(share: number): void {
    progress.value = share;
    byId("share").textContent = percent(share);
  }

  function unload(): void {
    const old = loaded.value;
    loaded.value = null;
    old?.model.program.dispose();
  }

  async function take(sources: Sources, doing: string, copy: Copy | null): Promise<void> {
    const abort = new AbortController();
    task.value = { doing, abort };
    onProgress(0);
    try {
      const fresh = await load(sources, {
        signal: abort.signal,
        copy,
        onAccepted: unload,
        onProgress,
      });
      loaded.value = fresh;
      isKept.value ||= fresh.isKept;
      void fresh.model.program.device.lost.then(() => {
        if (loaded.value !== fresh) return;
        failure.value = "The browser took its GPU away from this page. Reload the page.";
        unload();
      });
    } catch (error) {
      if (!abort.signal.aborted) failure.value ||= messageOf(error);
    }
    task.value = null;
  }

  async function restore(): Promise<void> {
    const kept = await keptFiles();
    isKept.value = kept !== null;
    if (kept && !task.value && !loaded.value) await take(kept, "Loading the kept weights…", null);
  }

  async function replace(sources: Sources, doing: string): Promise<void> {
    failure.value = "";
    picked.value = {};
    await take(sources, doing, new Copy());
    if (!loaded.value) await restore();
  }

  input.addEventListener("change", () => {
    const files = [...input.files!];
    input.value = ""; // So that picking the same file again is a change.
    const found = among(files);
    const { weights = picked.value.weights, tokenizer = picked.value.tokenizer } = found;
    const isOfNoUse = files.length > 0 && !found.weights && !found.tokenizer;
    failure.value = isOfNoUse
      ? `${files[0].name} is not ${WEIGHTS} or ${TOKENIZER}. Pick those two.`
      : "";
    picked.value = { weights, tokenizer };
    if (weights && tokenizer) void replace({ weights, tokenizer }, "Loading the weights…");
  });
  onClick("download", () => replace(PUBLISHED, "Downloading from huggingface.co…"));
  onClick("cancel", () => task.value?.abort.abort());
  onClick("remove", async () => {
    failure.value = "";
    unload();
    try {
      if (isKept.value) await removeKept();
      isKept.value = false;
    } catch {
      failure.value =
        "The weights could not be removed. Close this page's other tabs, and try again.";
    }
  });

  bindText("model-status", () => {
    const { weights, tokenizer } = picked.value;
    if (task.value) return task.value.doing;
    if (weights || tokenizer) return `Now pick ${weights ? TOKENIZER : WEIGHTS} as well.`;
    if (!loaded.value)
      return isKept.value ? "Kept in this browser, but not loaded." : "Not loaded yet.";
    return loaded.value.isKept
      ? "Ready, and kept in this browser for your next visit."
      : "Ready. This browser has no room to keep the files for your next visit.";
  });
  bindText("model-failure", () => failure.value);
  bindShown("task", () => task.value);
  bindShown("download", () => !loaded.value);
  bindShown("remove", () => loaded.value || isKept.value);
  for (const id of ["download", "remove"]) bindEnabled(id, () => isIdle.value);
  effect(() => {
    input.disabled = !isIdle.value;
  });

  void restore();
  return computed(() => (task.value ? null : loaded.value));
}
