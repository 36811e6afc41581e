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


def _shifted(u, mode, shifts):
    """What each point finds so far away, past a border of that mode."""
    if mode == "roll":
        return jnp.roll(u, [-n for n in shifts], range(u.ndim))
    edged = jnp.pad(u, 2, mode)
    return edged[tuple(slice(2 + n, 2 + n + size) for n, size in zip(shifts, u.shape, strict=True))]


def steps_with_borders(seed):
    """On one field or two, which may swap as a wave's do."""
    random = np.random.default_rng(seed)
    mode = ["roll", "constant", "edge", "fixed", "wrap", "reflect"][seed % 6]
    shape = [*random.integers(6, 12, int(seed % 4 == 3)), *random.integers(19, 50, 2)]
    shape[-1] += -shape[-1] % random.choice([1, 4])
    reach = 1 if mode == "fixed" or shape[2:] else 2
    taps = random.integers(-reach, reach + 1, (3, len(shape)))
    inside = (slice(1, -1),) * len(shape)

    def spread(u):
        near = (_shifted(u, "roll" if mode == "fixed" else mode, tap) for tap in taps.tolist())
        return 0.4 * u + 0.2 * sum(near)

    def fixed(u):
        ends = [[slice(1 + n, n - 1 or None) for n in tap] for tap in taps.tolist()]
        return u.at[inside].set(0.4 * u[inside] + 0.2 * sum(u[tuple(x)] for x in ends) + 0.1)

    def step(_, fields):
        new = (fixed if mode == "fixed" else spread)(fields[0])
        return [new] if not fields[1:] else [new - 0.1 * fields[1], fields[0]]

    fields = [random.standard_normal(shape, "f4") for _ in range(1 + (seed % 5 == 4))]
    threads = "8x8 rows=2" if shape[2:] else "8x2 rows=1"
    schedule = f"fused steps=3 threads={threads} chunk=7 prefetch=1 unroll=1 subgroups=no"
    return Forced(lambda *u: lax.fori_loop(0, 41, step, [*u]), fields, "while", schedule, 30)


def points_on_their_own(seed):
    """A recurrence that takes a row in each step and gives one, or else only counts."""
    random = np.random.default_rng(seed)
    shape, steps = random.choice([1, 3, 8], random.integers(1, 4)), [7, 1500][seed % 2]

    def step(state, row):
        x, v, t = state
        return (0.9 * x + 0.1 * jnp.sin(v + row), x, t + 0.25), x * t

    def run(x, rows):
        if seed % 3:
            return lax.scan(step, (x, -x, 0.0), rows)
        return lax.fori_loop(0, steps, lambda n, state: step(state, n % 3)[0], (x, -x, 0.0))

    rows = random.standard_normal((steps, *shape), "f4")
    function = run if seed % 3 else lambda x: run(x, None)
    return Forced(function, [rows[0], rows][: 1 + bool(seed % 3)], "", "", 6)


def solver(seed):
    """Its loop runs ahead, and ends at a turn that only the device can tell."""
    random = np.random.default_rng(seed)
    rate, most = random.uniform(0.75, 0.97), random.choice([9, 1000, 1000])

    def step(state):
        x, _, turns, trail = state
        x = rate * jnp.roll(x, 1)
        return x, (x * x).sum(), turns + 1, trail.at[turns % 5].add(x[0])

    def run(x):
        start = x, jnp.float32(1), 0, jnp.zeros(5)
        return lax.while_loop(lambda s: (s[1] > 0.1) & (s[2] < most), step, start)

    return Forced(run, [random.standard_normal(random.integers(20, 99), "f4")], "", "", 10_000)


KINDS = [reduction, rows_used_again, steps_with_borders, points_on_their_own, solver]
