"""GPT-2 in NumPy, with random checkpoints and the model's MLIR at other sizes."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MODEL = Path(__file__).parents[2] / "static/models/gpt2.mlir"
LAYERS, HEADS, BLOCK = 12, 12, 16
Array = NDArray[Any]
Checkpoint = Mapping[str, Array]


class Sizes(NamedTuple):
    head: int
    early_words: int
    late_words: int
    context: int  # A power of two.

    @property
    def width(self) -> int:
        return HEADS * self.head

    @property
    def words(self) -> int:
        return self.early_words + self.late_words

    @property
    def numbers(self) -> list[int]:
        """All that the MLIR derives from these."""
        lasts = self.words - 1, self.context - 1, self.context + 1, self.context - BLOCK
        return [*self, *(n * self.width for n in (1, 2, 3, 4)), self.words, *lasts]


FULL, TINY = Sizes(64, 32768, 17489, 1024), Sizes(4, 160, 101, 32)


def source(sizes: Sizes) -> str:
    new = dict(zip(map(str, FULL.numbers), map(str, sizes.numbers), strict=True))
    whole_number = r"(?<![^\s<\[x])\d+"
    return re.sub(whole_number, lambda old: new.get(old[0], old[0]), MODEL.read_text("utf-8"))


def random_checkpoint(sizes: Sizes) -> dict[str, Array]:
    """Attention is sharp and the layers outweigh the embedding, so a text depends on its past."""
    numbers, width = np.random.default_rng(0), sizes.width

    def noise(deviation: float, *shape: int) -> Array:
        return (numbers.random(shape, np.float32) - 0.5) * (deviation * math.sqrt(12))

    made = {"wte.weight": noise(0.2, sizes.words, width)}
    made["wpe.weight"] = noise(0.2, sizes.context, width)
    for name in ["ln_f", *(f"h.{n}.ln_{k}" for n in range(LAYERS) for k in (1, 2))]:
        made |= {f"{name}.weight": 1 + noise(0.1, width), f"{name}.bias": noise(0.1, width)}
    for name, (inputs, outputs, gain) in {
        "attn.c_attn": (width, 3 * width, 1.5),
        "attn.c_proj": (width, width, 0.2),
        "mlp.c_fc": (width, 4 * width, 1),
        "mlp.c_proj": (4 * width, width, 0.5),
    }.items():
        for layer in range(LAYERS):
            made[f"h.{layer}.{name}.weight"] = noise(gain / math.sqrt(inputs), inputs, outputs)
            made[f"h.{layer}.{name}.bias"] = noise(0.02, outputs)
    return made


def logits(weights: Checkpoint, tokens: Sequence[int]) -> Array:
    """A row for each token, of the word after it. All at once, with no cache."""

    def norm(x: Array, name: str) -> Array:
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(x: Array, name: str) -> Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = weights["wte.weight"][list(tokens)] + weights["wpe.weight"][:count]
    for layer in (f"h.{n}" for n in range(LAYERS)):
        qkv = dense(norm(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        queries, keys, values = qkv.reshape(count, 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = queries @ keys.swapaxes(1, 2) / math.sqrt(keys.shape[2])
        scores = np.where(np.tri(count, dtype=bool), scores, -np.inf)
        shares = np.exp(scores - scores.max(2, keepdims=True))
        mixed = shares @ values / shares.sum(2, keepdims=True)
        x = x + dense(mixed.swapaxes(0, 1).reshape(count, -1), f"{layer}.attn.c_proj")
        h = dense(norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        h = h / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h * h * h)))
        x = x + dense(h, f"{layer}.mlp.c_proj")
    return norm(x, "ln_f") @ weights["wte.weight"].T
