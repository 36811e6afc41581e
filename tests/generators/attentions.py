"""Seeded attention of awkward sizes, as JAX prints it, pinned to one kernel of any tiles."""

from random import Random

import jax
import jax.numpy as jnp
import numpy as np

from kernelpad.schedule.schedules import Attention, as_text
from tests.cases.schedules import pinned


def _scores(np, mask, q, k, bias):
    scores = np.einsum("...qd,...kd->...qk", q, k) * 0.5
    if mask == "bias":
        return scores + bias
    past = np.arange(q.shape[-2])[:, None] >= np.arange(k.shape[-2])
    hidden = {"causal": (past, -1e30), "future": (~past, -np.inf), "flags": (bias > 0, -np.inf)}
    return np.where(hidden[mask][0], scores, hidden[mask][1]) if mask else scores


def attend(np, mask, divides_last, q, k, v, bias):
    """With NumPy or with JAX's. A row that sees no key is NaN."""
    scores = _scores(np, mask, q, k, bias)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    totals = weights.sum(-1, keepdims=True)
    if divides_last:
        return np.einsum("...qk,...kd->...qd", weights, v) / totals
    return np.einsum("...qk,...kd->...qd", weights / totals, v)


def source_of(function, arrays):
    return jax.jit(function, keep_unused=True).lower(*arrays).as_text()


def make_attention(seed):
    """Gives the text, its arguments and the answer."""
    random, numbers = Random(seed), np.random.default_rng(seed)
    rows, keys = random.choice([24, 37]), random.choice([29, 48])
    depth, width = random.choice([3, 8, 13]), random.choice([5, 8, 16])
    batch = random.choice([(), (2,), (2, 2)])
    shapes = (*batch, rows, depth), (*batch, keys, depth), (*batch, keys, width), (rows, keys)
    arrays = [numbers.standard_normal(shape, "f") for shape in shapes]
    if seed % 3 == 0:  # Even a weight of zero hands it on.
        arrays[2][..., -1, 0] = np.inf
    mask, divides_last = [None, "causal", "future", "flags", "bias"][seed % 5], seed % 4 == 2
    across = random.choice([2, 4])
    scores = random.choice([4, 8]), random.choice([1, 2])
    schedule = Attention((across, random.choice([2, 3])), scores, random.choice([4, 8]))
    source = source_of(lambda *each: attend(jnp, mask, divides_last, *each), arrays)
    with np.errstate(invalid="ignore"):
        expected = attend(np, mask, divides_last, *(each.astype(float) for each in arrays))
    return pinned(source, "dot_general", as_text(schedule)), arrays, expected
