"""Each is a function of a NumPy-like module, so that linalg, NumPy and JAX get the same one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench.gpt2_block import Sizes
from bench.overheads.linalg import Shape, text_of
from kernelpad.benchmark.cases import Array

STEPS = 500
TOLERANCE = 1e-4


def softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def mean(xp: Any, x: Any) -> Any:
    return xp.sum(x, axis=-1, keepdims=True) / x.shape[-1]


def layer_norm(xp: Any, x: Any, gain: Any, shift: Any) -> Any:
    deviation = x - mean(xp, x)
    return deviation / xp.sqrt(mean(xp, deviation * deviation) + 1e-5) * gain + shift


def linear_gelu(xp: Any, x: Any, weights: Any, bias: Any) -> Any:
    h = xp.einsum("ik,kj->ij", x, weights) + bias
    return h * 0.5 * (xp.tanh((h + h * h * h * 0.044715) * 0.7978845608) + 1)


def block(xp: Any, x: Any, mask: Any, *weights: Any) -> Any:
    normal = layer_norm(xp, x, *weights[:2])
    queries, keys, values = (xp.einsum("tw,hwd->htd", normal, each) for each in weights[2:5])
    scores = xp.einsum("htd,hsd->hts", queries, keys) / keys.shape[-1] ** 0.5
    mixed = xp.einsum("hts,hsd->htd", softmax(xp, scores + mask), values)
    x = x + xp.einsum("htd,hdw->tw", mixed, weights[5])
    hidden = linear_gelu(xp, layer_norm(xp, x, *weights[6:8]), *weights[8:10])
    return x + xp.einsum("ik,kj->ij", hidden, weights[10]) + weights[11]


def tiny_loop(xp: Any, x: Any) -> Any:
    """Each step takes a little of the mean away, so the answer tells how many there were."""
    return xp.repeat(STEPS, lambda x: x - mean(xp, x) / STEPS, x + 1)


def with_repeat(module: Any, repeat: Callable[..., Any]) -> Any:
    names = ("exp", "sqrt", "tanh", "sum", "max", "einsum")
    return SimpleNamespace(repeat=repeat, **{name: getattr(module, name) for name in names})


@dataclass(frozen=True)
class Program:
    function: Callable[..., Any]
    shapes: Sequence[Shape]

    @property
    def text(self) -> str:
        return text_of(self.function, self.shapes)

    def arguments(self) -> list[Array]:
        """Matrices after the first are scaled as weights are, to keep sums near 1."""
        numbers = np.random.default_rng(0)
        arrays = [numbers.standard_normal(shape, np.float32) for shape in self.shapes]
        return arrays[:1] + [x / x.shape[-2] ** 0.5 if x.ndim > 1 else x for x in arrays[1:]]

    def exact(self, arguments: Sequence[Array]) -> Array:
        xp = with_repeat(np, lambda n, step, x: reduce(lambda x, _: step(x), range(n), x))
        xp.einsum = partial(np.einsum, optimize=True)
        return self.function(xp, *(each.astype(np.float64) for each in arguments))


def transformer(sizes: Sizes, layers: int) -> Program:
    tokens, width, heads, head, hidden = sizes.all
    norm, projections = [(width,)] * 2, [(heads, width, head)] * 3
    shapes = [*norm, *projections, (heads, head, width), *norm]
    shapes += [(width, hidden), (hidden,), (hidden, width), (width,)]

    def function(xp: Any, x: Any, mask: Any, *weights: Any) -> Any:
        for first in range(0, len(weights), len(shapes)):
            x = block(xp, x, mask, *weights[first : first + len(shapes)])
        return x

    return Program(function, [(tokens, width), (tokens, tokens), *shapes * layers])
