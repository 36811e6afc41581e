"""Drives gpt2.html as a visitor does, on a device that has only WebGPU's default limits."""

import json
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect

# Also notes each buffer, so that a test can read the logits, which the page itself never does.
PLAIN_DEVICE = """
const { requestDevice } = GPUAdapter.prototype;
GPUAdapter.prototype.requestDevice = function () {
  return requestDevice.call(this);
};
const { createBuffer } = GPUDevice.prototype;
globalThis.buffers = [];
GPUDevice.prototype.createBuffer = function (options) {
  const buffer = createBuffer.call(this, options);
  buffers.push({ device: this, buffer });
  return buffer;
};
"""
# Of the newest device's buffers, the first that is just large enough.
LOGITS = """async (words) => {
  const { device } = buffers.at(-1);
  const { buffer } = buffers.find(({ device: owner, buffer: { size } }) =>
    owner === device && size >= 4 * words && size < 4 * words + 256);
  const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
  const copy = device.createBuffer({ size: 4 * words, usage });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, copy, 0, 4 * words);
  device.queue.submit([encoder.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  return JSON.stringify([...new Float32Array(copy.getMappedRange())]);
}"""


class Visitor:
    def __init__(self, page: Page, site_url: str) -> None:
        self.page, self.url = page, f"{site_url}gpt2.html"
        page.add_init_script(PLAIN_DEVICE)
        self.weights = page.get_by_role("region", name="Weights")
        self.writing = page.get_by_role("region", name="Writing")
        self.log = page.get_by_role("log", name="Generated text")

    def open(self) -> None:
        self.page.goto(self.url)

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name).click()

    def pick(self, *files: Path) -> None:
        expect(self.page.get_by_label("Model files")).to_be_enabled()
        self.page.get_by_label("Model files").set_input_files(files)

    def expect_weights(self, status: str) -> None:
        expect(self.weights.get_by_role("status")).to_contain_text(status)

    def expect_refusal(self, message: str) -> None:
        expect(self.weights.get_by_role("alert")).to_contain_text(message)

    def start(self, prompt: str, tokens: int) -> None:
        self.page.get_by_role("textbox", name="Prompt").fill(prompt)
        self.page.get_by_label("Tokens").fill(str(tokens))
        self.press("Generate")

    def generate(self, prompt: str, tokens: int, ending: str = "Done.") -> str:
        self.start(prompt, tokens)
        expect(self.writing.get_by_role("status")).to_contain_text(ending, timeout=600_000)
        return self.log.text_content() or ""

    def logits(self, words: int):
        """From which the last token was chosen."""
        return np.array(json.loads(self.page.evaluate(LOGITS, words)))
