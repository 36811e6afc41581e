"""Scans, scatters, sorts and FFTs of seeded, awkward sizes, each with a form pinned on it."""

from dataclasses import replace
from zlib import crc32

import jax
import jax.numpy as jnp
import numpy as np

from tests.cases.algorithms import Case, backwards, fft, scan, scatter, sort, topk
from tests.cases.schedules import pinned


def _lines(random, least, most):
    """A shape, and the axis of its lines."""
    shape, axis = [int(random.choice([1, 2, 3]))], int(random.integers(2))
    shape.insert(axis, int(random.integers(least, most)))
    return tuple(shape), axis


def _scan(says, random):
    if random.random() < 0.3:
        return backwards(says, (int(random.integers(70, 3000)), 2))
    item, step = [("i32", "addi"), ("f32", "maximumf")][random.integers(2)]
    is_dynamic = random.random() < 0.3 and says != "one thread"
    return scan(says, *_lines(random, 5, 5000), item, step, is_dynamic=is_dynamic)


def _sort(says, random):
    item, order = [("i8", "sgt"), ("f16", "olt")][random.integers(2)]
    return sort(says, *_lines(random, 1100, 3000), item, order)


def _topk(says, random):
    return topk(says, (2, int(random.integers(300, 3000))), int(random.integers(1, 17)))


def _fft(says, random):
    length = int(random.choice([60, 84, 120] if "factor" in says else [360, 500, 770]))
    return fft(says, (int(random.choice([1, 3])), length), random.random() < 0.5)


def _scatter(says, random):
    """With places that may be skewed."""
    shape = int(random.choice([3, 70, 700])), int(random.choice([2, 3, 5]))
    item, step = [("f32", "addf"), ("i32", "maxsi")][random.integers(2)]
    count, is_dynamic = int(random.integers(70, 400)), "cache" in says or "rows" in says
    return scatter(says, shape, count, step, item, is_dynamic=is_dynamic and random.random() < 0.5)


def _overwrite(says, random):
    return scatter(says, (int(random.integers(2, 50)), 3), int(random.integers(2, 20)), None)


def added(says, random, count=3001, places=9001, window=()):
    """As JAX adds: a few places take half of the points, and some points are dropped."""
    count, places = (n + int(random.integers(99)) for n in (count, places))
    at = random.integers(-9, places + 99, count).astype("i4")
    at = np.where(random.random(count) < 0.5, at % 3 * 2048 % places, at)
    at[:2] = 2**31 - 1, -(2**31)
    terms = random.integers(-9, 10, (count, *window)).astype("f4")
    expected, kept = np.zeros((places, *window), "f4"), (at >= 0) & (at < places)
    np.add.at(expected, at[kept], terms[kept])
    function = jax.jit(lambda terms, at: jax.ops.segment_sum(terms, at, places))
    return Case(function.lower(jnp.asarray(terms), at).as_text(), [terms, at], [expected], says)


def _added_rows(says, random):
    return added(says, random, 501, 300, [(3,), (2, 5), (33,)][random.integers(3)])


# What makes a case for each pin, and what `explain` then says.
PINS = {
    "scan by=lines": (_scan, "one thread"),
    "scan by=chunks elements=1": (_scan, "by chunks"),
    "scan by=chunks elements=256": (_scan, "by chunks"),
    "scan by=tiles threads=32 elements=4": (_scan, "tiles of 128"),
    "scan by=tiles threads=128 elements=32": (_scan, "by workgroups"),
    "sort by=steps": (_sort, "one step"),
    "sort by=bitonic tile=8 steps=3": (_sort, "tiles of 8"),
    "sort by=bitonic tile=1024 steps=2": (_sort, "tiles of 1024"),
    "sort by=bitonic tile=64 steps=2": (_topk, "each tile of 64"),
    "sort by=radix tile=256": (_sort, "radix"),
    "fft by=sums": (_fft, "factor of"),
    "fft by=passes": (_fft, "factor of"),
    "fft by=tiles tile=64 points=1": (_fft, "in workgroup memory"),
    "fft by=tiles tile=1024 points=32": (_fft, "in workgroup memory"),
    "fft by=convolution": (lambda says, random: fft(says, (3, 22)), "convolution"),
    "scatter by=thread": (_scatter, "one thread"),
    "scatter by=election": (_overwrite, "last point"),
    "scatter by=sorting": (_scatter, "combined in order"),
    "scatter by=atomics": (_scatter, "by atomics"),
    "scatter by=copies groups=3": (_scatter, "own copy"),
    "scatter by=cache": (_scatter, "cache"),
    "scatter by=cache groups=1": (added, "cache"),
    "scatter by=buckets groups=2": (added, "buckets"),
    "scatter by=rows": (_scatter, "of rows"),
    "scatter by=rows rows=7": (_added_rows, "of rows"),
}


def with_pin(case, pin):
    marker = next(each for each in ("%r:", "stablehlo.fft", '"stablehlo.') if each in case.source)
    return replace(case, source=pinned(case.source, marker, pin))


def forced(pin, seed):
    make, says = PINS[pin]
    return with_pin(make(says, np.random.default_rng([seed, crc32(pin.encode())])), pin)
