"""Tokens a second of the exported GPT-2 on Dawn under Node, beside JAX. The weights are random."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from bench.gpt2.reference import FULL, TINY, Checkpoint, random_checkpoint

TOLERANCE = 1e-3  # Of the largest logit.


def on_dawn(packed: Path, weights: Checkpoint, prompt: list[int], count: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        save_file(dict(weights), checkpoint := Path(scratch, "model.safetensors"))
        command = [packed / "node", packed / "gpt2.mjs", checkpoint, *map(str, (count, *prompt))]
        return json.loads(subprocess.check_output(command).splitlines()[-1])


def compare(packed: Path, weights: Checkpoint) -> None:
    """A quarter of the context is prompt, and the model writes the rest."""
    words, context = len(weights["wte.weight"]), len(weights["wpe.weight"])
    prompt_length, count = context // 4 + 1, context - context // 4
    prompt = np.random.default_rng(1).integers(words, size=prompt_length).tolist()
    dawn = on_dawn(packed, weights, prompt, count)
    print(f"Kernelpad's module on Dawn, {dawn['adapter']}:")
    print(f"{count / dawn['writing']:10.1f} tokens a second")
    print(f"{(prompt_length - 1) / dawn['reading']:10.1f} tokens a second of the prompt")

    from bench.gpt2.with_jax import JaxModel  # Only now, for JAX takes most of the GPU's memory.

    jax, text = JaxModel(weights), [*prompt, *dawn["tokens"]]
    for position in range(prompt_length - 1):
        int(jax.step(text[position], position))
    # It follows Kernelpad's text, so that one near tie does not part the two for good.
    start = time.perf_counter()
    tokens = [jax.step(text[at], at) for at in range(prompt_length - 1, len(text) - 1)]
    tokens[-1].block_until_ready()
    print(f"{jax.device}:\n{count / (time.perf_counter() - start):10.1f} tokens a second")

    same = sum(int(a) == b for a, b in zip(tokens, dawn["tokens"], strict=True))
    error = np.abs(jax.logits() - dawn["logits"]).max() / np.abs(jax.logits()).max()
    print(f"{same} of {count} tokens agree, and the last logits to {error:.1e} of the largest.")
    if not (error < TOLERANCE and same >= 0.98 * count):
        sys.exit("The two models differ.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpt2", description=__doc__)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--packed", type=Path, help="a folder made by python -m bench.dawn.pack")
    where.add_argument("--small", action="store_true", help="a tiny model, to try the command")
    given = parser.parse_args()
    sizes = TINY if given.small else FULL
    with tempfile.TemporaryDirectory() as scratch:
        packed = (given.packed or Path(scratch)).resolve()
        if not given.packed:
            from bench.dawn.pack import pack_node
            from bench.gpt2.pack import pack_gpt2

            pack_node(packed)
            pack_gpt2(packed, sizes)
        compare(packed, random_checkpoint(sizes))


if __name__ == "__main__":
    main()
