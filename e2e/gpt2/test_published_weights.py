"""The published GPT-2, through the page as it is built."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from safetensors.numpy import load_file

from bench.gpt2 import reference
from e2e.gpt2.visitor import Visitor

PROMPT = "Alan Turing theorized that computers would one day become"
# That, and " the most powerful machines on the planet".
TOKENS = [36235, 39141, 18765, 1143, 326, 9061, 561, 530, 1110, 1716]
TOKENS += [262, 749, 3665, 8217, 319, 262, 5440]


@pytest.mark.models
def test_it_goes_on_as_gpt2_does(page, site_url):
    from huggingface_hub import hf_hub_download  # Only --models installs it.

    names = "model.safetensors", "tokenizer.json"
    files = [Path(hf_hub_download("openai-community/gpt2", name)) for name in names]
    visitor = Visitor(page, site_url)
    visitor.open()
    visitor.pick(*files)
    visitor.expect_weights("Ready")
    assert page.evaluate("buffers[0].device.limits.maxStorageBufferBindingSize") == 128 << 20

    assert visitor.generate(PROMPT, 8) == " the most powerful machines on the planet."
    expected = reference.logits(load_file(files[0]), TOKENS)[-1]
    np.testing.assert_allclose(visitor.logits(len(expected)), expected, atol=2e-3)

    visitor.start(" word" * 1025, 1)
    message = "The prompt has 1,025 tokens, and GPT-2's limit is 1,024 tokens. Shorten it."
    expect(visitor.writing.get_by_role("alert")).to_have_text(message)
