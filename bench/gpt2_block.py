"""Runs the GPT-2 example at the size of the real model, checks it, and times it beside NumPy.

python -m bench.gpt2_block [--tokens 1024] [--width 768] [--heads 12]
"""

import argparse
import math
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kernelpad

EXAMPLE = Path(__file__).parents[1] / "static" / "examples" / "08-gpt2-block.mlir"
TOLERANCE = 1e-3
Array = NDArray[Any]


@dataclass(frozen=True)
class Sizes:
    tokens: int
    width: int
    heads: int

    @property
    def all(self) -> tuple[int, ...]:
        """Those three, then a head's size and the number of hidden units."""
        return self.tokens, self.width, self.heads, self.width // self.heads, 4 * self.width

    @property
    def flops(self) -> int:
        """In the matrix products alone."""
        return 24 * self.tokens * self.width**2 + 4 * self.tokens**2 * self.width


def source(sizes: Sizes) -> str:
    """The example, with other numbers in its type aliases."""
    new = dict(zip(Sizes(tokens=24, width=32, heads=4).all, sizes.all, strict=True))

    def resize(alias: re.Match[str]) -> str:
        return re.sub(r"\d+(?=x)", lambda size: str(new[int(size[0])]), alias[0])

    return re.sub(r"(?m)^!.*", resize, EXAMPLE.read_text(encoding="utf-8"))


def random_arguments(sizes: Sizes) -> list[Array]:
    tokens, width, heads, head, hidden = sizes.all
    numbers = np.random.default_rng(0)

    def normal(scale: float, *shape: int) -> Array:
        return (scale * numbers.standard_normal(shape)).astype(np.float32)

    def norm() -> list[Array]:
        return [1 + normal(0.1, width), normal(0.1, width)]

    arrays = [normal(1, tokens, width), *norm()]
    for _ in ("query", "key", "value"):
        arrays += [normal(width**-0.5, width, heads, head), normal(0.1, heads, head)]
    arrays += [normal(width**-0.5, heads, head, width), normal(0.1, width), *norm()]
    arrays += [normal(width**-0.5, width, hidden), normal(0.1, hidden)]
    return [*arrays, normal(hidden**-0.5, hidden, width), normal(0.1, width)]


def layer_norm(x: Array, gain: Array, shift: Array) -> Array:
    deviation = x - x.mean(axis=1, keepdims=True)
    return deviation / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * gain + shift


def block(x: Array, *weights: Array) -> Array:
    """The same block in NumPy, with every product left to BLAS."""
    tokens, width = x.shape
    merge, merge_bias, gain, shift, up, up_bias, down, down_bias = weights[8:]
    normal = layer_norm(x, *weights[:2])
    queries, keys, values = (
        ((normal @ w.reshape(width, width)).reshape(tokens, *bias.shape) + bias).swapaxes(0, 1)
        for w, bias in zip(weights[2:8:2], weights[3:8:2], strict=True)
    )
    scores = queries @ keys.swapaxes(1, 2) / math.sqrt(keys.shape[2])
    scores = np.where(np.tri(tokens, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(axis=2, keepdims=True))
    shares /= shares.sum(axis=2, keepdims=True)
    mixed = (shares @ values).swapaxes(0, 1).reshape(tokens, width)
    x = x + mixed @ merge.reshape(width, width) + merge_bias
    h = layer_norm(x, gain, shift) @ up + up_bias
    h = h / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h * h * h)))
    return x + h @ down + down_bias


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"tokens": 1024, "width": 768, "heads": 12, "repeats": 7}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    if min(vars(given).values()) < 1 or given.width % given.heads:
        parser.error("each number must be positive, and the heads must divide the width")
    sizes = Sizes(given.tokens, given.width, given.heads)
    arrays, program = random_arguments(sizes), kernelpad.compile(source(sizes))

    result = program.run(*arrays)
    exact = block(*(array.astype(np.float64) for array in arrays))
    error = float(np.abs(result.results[0] - exact).max())
    print(f"{sizes}: {result.dispatches} dispatches, largest error {error:.1e} against float64")
    if not error < TOLERANCE:
        raise SystemExit(f"The error is over {TOLERANCE}.")

    resident = [kernelpad.to_device(array) for array in arrays]
    program.run(*resident, keep=True)  # Uploads them.
    for name, work in {
        "Kernelpad, arrays on the device": lambda: program.run(*resident, keep=True),
        "Kernelpad, from NumPy arrays": lambda: program.run(*arrays),
        "NumPy, float32": lambda: block(*arrays),
    }.items():
        seconds = median_seconds(work, given.repeats)
        print(f"{name:<34}{seconds * 1e3:9.1f} ms{sizes.flops / seconds / 1e9:9.1f} GFLOP/s")


if __name__ == "__main__":
    main()
