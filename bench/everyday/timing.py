"""Compiles, checks and times one program on both sides."""

import os
import statistics
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import NamedTuple

import jax
import numpy as np

import kernelpad
from bench.everyday.programs import PROGRAMS

TOLERANCE = 5e-4  # Of the largest value, for both sides round in f32. Integers must be equal.
_SECONDS, _FEWEST_CALLS = 0.15, 5


class Timing(NamedTuple):
    dispatches: int
    kernelpad_ms: float
    jax_ms: float
    jax_device: str


def prepare(job: tuple[str, bool]) -> Callable[[], Timing]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Many processes share the device.
    jax.config.update("jax_default_matmul_precision", "highest")  # Not TF32.
    (function, arguments), numbers = PROGRAMS[job[0]], np.random.default_rng(0)
    arrays = [argument.make(numbers, is_small=job[1]) for argument in arguments]
    text = jax.jit(function).trace(*arrays).lower(lowering_platforms=("cpu",)).as_text()
    ours = partial(kernelpad.compile(text).run, *map(kernelpad.to_device, arrays), keep=True)
    theirs = partial(jax.jit(function), *jax.device_put(arrays))
    ours()
    warm = ours()  # The path that is timed is the one that is checked.
    for found, expected in zip(warm.results, jax.tree.leaves(theirs()), strict=True):
        _check(found.numpy(), np.asarray(expected))
    dispatches = warm.dispatches
    return lambda: Timing(
        dispatches,
        _median_ms(ours),
        _median_ms(lambda: jax.block_until_ready(theirs())),
        jax.devices()[0].device_kind,
    )


def _check(found: np.ndarray, expected: np.ndarray) -> None:
    if found.shape != expected.shape:
        raise ValueError(f"a result has the shape {found.shape}, and JAX's has {expected.shape}")
    error = np.abs(found - expected).max() / np.abs(expected).max()
    if not error <= TOLERANCE * (expected.dtype.kind == "f"):
        raise ValueError(f"a result is off by {error:.1e} of its largest value")


def _median_ms(call: Callable[[], object]) -> float:
    call()
    times: list[float] = []
    while len(times) < _FEWEST_CALLS or sum(times) < _SECONDS:
        started = perf_counter()
        call()
        times.append(perf_counter() - started)
    return 1e3 * statistics.median(times)
