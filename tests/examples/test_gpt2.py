"""The MLIR of gpt2.html at small sizes, on wgpu-py against NumPy."""

import subprocess

import numpy as np
import pytest

import kernelpad
from bench.gpt2 import reference
from bench.gpt2.reference import LAYERS, MODEL, TINY
from tools.system import MLIR_OPT

WEIGHTS = reference.random_checkpoint(TINY)
TEXT = np.random.default_rng(1).integers(TINY.words, size=TINY.context + 1, dtype=np.int32)


@pytest.fixture(scope="module")
def program():
    return kernelpad.compile(reference.source(TINY))


@pytest.fixture(scope="module")
def step(program):
    words = np.split(WEIGHTS["wte.weight"], [TINY.early_words])
    arrays = {"wte_early": words[0], "wte_late": words[1], "text": TEXT}
    for name, array in WEIGHTS.items():
        if part := name.partition("h.0.")[2]:
            stack = np.stack([WEIGHTS[f"h.{n}.{part}"] for n in range(LAYERS)])
            arrays[part.replace(".", "_")] = stack
        elif name.startswith(("wpe", "ln_f")):
            arrays[name.replace(".", "_")] = array
    # What lies past the newest position must never count.
    arrays["cache"] = np.full((LAYERS, TINY.context, 2 * TINY.width), np.nan, np.float32)
    arrays["logits"] = np.zeros(TINY.words, np.float32)
    resident = {name: kernelpad.to_device(array) for name, array in arrays.items()}

    def step(position, reading=False):
        resident["text"] = kernelpad.to_device(TEXT)
        program.run(position=position, reading=reading, seed=0, **resident)
        return resident["text"].numpy()[position + 1], resident["logits"].numpy()

    return step


def test_it_is_valid_mlir():
    subprocess.run([MLIR_OPT.require(), MODEL], check=True, stdout=subprocess.DEVNULL)


def test_a_block_and_then_single_tokens_give_the_logits_of_the_whole_text(step):
    expected = reference.logits(WEIGHTS, TEXT[:18])
    step(0, reading=True)
    for position in (16, 17):
        token, logits = step(position)
        np.testing.assert_allclose(logits, expected[position], atol=1e-3)
        assert token == expected[position].argmax()


def test_draws_follow_the_softmax_at_that_temperature(program):
    draws, temperature = 1000, 0.7
    logits = np.zeros(TINY.words, np.float32)
    logits[[0, 1, 200, -1]] = 4, 3, 3.5, 2.5
    resident = kernelpad.to_device(logits)
    seeds = np.random.default_rng(2).integers(-(2**31), 2**31, draws).tolist()
    tokens = [int(program.run(resident, temperature, s, entry="choose").value) for s in seeds]
    chances = np.exp(logits / temperature) / np.exp(logits / temperature).sum()
    counts = np.bincount(tokens, minlength=TINY.words)
    assert np.all(abs(counts - draws * chances) < 3 * np.sqrt(draws * chances) + 3)


def test_a_position_past_the_text_is_refused(step):
    with pytest.raises(kernelpad.KernelpadError, match="past the end of the text"):
        step(TINY.context)
