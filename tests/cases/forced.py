"""Seeded JAX programs of awkward sizes, each with a schedule forced on it by a pin."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.cases.schedules import pinned
from tests.support.jax_answers import assert_agrees


@dataclass
class Forced:
    function: Callable
    arguments: list
    marker: str  # In the line to pin.
    schedule: str
    most_dispatches: int

    @property
    def source(self):
        text = jax.jit(self.function).lower(*self.arguments).as_text()
        return pinned(text, self.marker, self.schedule) if self.schedule else text

    def check(self, results, dispatches):
        assert_agrees(results, jax.jit(self.function)(*self.arguments), 1e-4)
        assert dispatches <= self.most_dispatches


def standardised(x, axis):
    centred = x - x.mean(axis, keepdims=True)
    return centred * lax.rsqrt((centred * centred).mean(axis, keepdims=True) + 1e-5)


def moments(x, axis):
    return x.sum(axis), (x * x).max(axis)


def searches(x, axis):
    """With ties, zeros of both signs, and NaNs."""
    x = jnp.where(x > 2.9, jnp.nan, jnp.round(x))
    return x.argmax(axis), x.argmin(axis)


def log_softmax_of_a_sum(x, axis):
    return jax.nn.log_softmax(jnp.tanh(x) + x[:1], axis)


def _array_with_terms(random, least):
    """Gives the axis of the terms too. Half of the sizes suit vectors."""
    shape = [int(random.choice([1, 3, 4, 5, 8, 37])) for _ in range(random.integers(1, 3))]
    axis, terms = int(random.integers(len(shape) + 1)), int(random.integers(least, 700))
    shape.insert(axis, terms + -terms % random.choice([1, 4]))
    return random.standard_normal(shape, "f4"), axis


def reduction(seed):
    random = np.random.default_rng(seed)
    x, axis = _array_with_terms(random, 200)
    threads, groups = random.choice([1, 5, 8, 24, 64]), random.choice([1, 1, 3])
    schedule = f"tree threads={threads} groups={groups} unroll={random.integers(1, 6)}"
    function = [moments, searches][seed % 2]
    return Forced(lambda x: function(x, axis), [x], "stablehlo.reduce", schedule, 2)


def rows_used_again(seed):
    random = np.random.default_rng(seed)
    x, axis = _array_with_terms(random, 64)
    threads = random.choice([2, 8, 20, 64])
    schedule = f"tree threads={threads} groups=1 unroll={random.choice([1, 3, 8])}"
    function = [jax.nn.softmax, standardised, log_softmax_of_a_sum][seed % 3]
    return Forced(lambda x: function(x, axis), [x], "stablehlo.reduce", schedule, 1)


KINDS = [reduction, rows_used_again]
