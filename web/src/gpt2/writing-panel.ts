// Takes a prompt, and shows the model's tokens as they come.

import { type ReadonlySignal, type Signal, signal } from "@preact/signals-core";
import { bindEnabled, bindText, byId, onClick } from "../page";
import { count, messageOf, percent, significant } from "../ui/format";
import type { Loaded } from "./loading";

export function setUpWritingPanel(
  loaded: ReadonlySignal<Loaded | null>,
  isWriting: Signal<boolean>,
): void {
  const prompt = byId<HTMLTextAreaElement>("prompt");
  const [slider, length] = ["temperature", "length"].map(byId<HTMLInputElement>);
  const [echo, output, pace] = ["echo", "output", "pace"].map(byId);
  const temperature = signal(slider.valueAsNumber);
  const status = signal("");
  const failure = signal("");
  let isStopped = false;

  /** Gives why it ended. */
  async function write({ model, vocabulary }: Loaded): Promise<string> {
    const tokens = vocabulary.encode(prompt.value);
    const limit = count(model.context, "token");
    if (tokens.length > model.context) {
      const found = count(tokens.length, "token");
      throw new Error(`The prompt has ${found}, and GPT-2's limit is ${limit}. Shorten it.`);
    }
    const [most, heat] = [length.valueAsNumber, temperature.value];
    echo.textContent = prompt.value;
    output.textContent = pace.textContent = "";
    status.value = "Reading the prompt…";
    for await (const share of model.read(tokens)) {
      if (isStopped) return "Stopped.";
      pace.textContent = share ? percent(share) : "";
    }
    status.value = "Writing…";
    pace.textContent = "";
    const decode = vocabulary.decoder();
    let [written, start] = [0, 0];
    for await (const token of model.write(tokens, heat, most)) {
      if (token === vocabulary.endOfText) return "The model ended its text.";
      output.append(decode(token));
      // The first token waits for shaders to compile, so the clock starts after it.
      start ||= performance.now();
      const rate = (1000 * written++) / (performance.now() - start);
      const speed = rate && Number.isFinite(rate) ? ` · ${significant(rate)} tokens a second` : "";
      pace.textContent = count(written, "token") + speed;
      if (isStopped) return "Stopped.";
      if (written === most) return "Done.";
    }
    return `The text has reached GPT-2's limit of ${limit}.`;
  }

  onClick("generate", async () => {
    if (!length.reportValidity()) return;
    [isWriting.value, isStopped, failure.value] = [true, false, ""];
    try {
      status.value = await write(loaded.value!);
    } catch (error) {
      [status.value, failure.value] = ["", messageOf(error)];
    }
    isWriting.value = false;
  });
  onClick("stop", () => {
    isStopped = true;
  });
  prompt.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) byId("generate").click();
  });
  slider.addEventListener("input", () => {
    temperature.value = slider.valueAsNumber;
  });

  bindEnabled("generate", () => loaded.value && !isWriting.value);
  bindEnabled("stop", () => isWriting.value);
  bindText("temperature-value", () =>
    temperature.value ? temperature.value.toFixed(1) : "Greedy",
  );
  bindText("status", () => status.value);
  bindText("failure", () => failure.value);
}
