"""Estimates how much work loops are, from the sizes that are known when compiling."""

import math
from collections.abc import Iterable, Sequence

from xdsl.dialects import scf
from xdsl.ir import BlockArgument, Operation

from kernelpad.analysis.integers import bits_of
from kernelpad.analysis.trips import (
    Counted,
    counters_of,
    is_unsigned,
    length,
    range_of,
    static_count,
)
from kernelpad.ir.builder import body_of, children, constant_of
from kernelpad.ir.types import MAX_ELEMENTS, is_memref
from kernelpad.loops.edits import slice_for
from kernelpad.loops.effects import is_timeless
from kernelpad.loops.integers import LoopIntegers

# Iterations in one thread, in all. Mesa's software driver cuts them off at 65535.
THREAD_BUDGET = 60_000
# The host takes a nest whose threads would pass that, if either of these bounds it. Compiled, it is
# about as quick as a dozen of a GPU's threads.
HOST_THREADS = 16
HOST_BUDGET = 1 << 22  # Iterations, for which it needs some milliseconds.
UNKNOWN_COUNT = 1 << 10


def most_along(counter: BlockArgument) -> int | None:
    if (bounds := range_of(counter)) is None:
        return None
    integers, (lower, upper, step) = LoopIntegers(), bounds
    span = integers.highest(integers.read(upper) - integers.read(lower))
    stride = max(1, constant_of(step) or 1)
    return None if span is None else length(range(0, span.constant, stride))


def most(*loops: Operation, unknown: int = 1) -> int:
    """The most iterations that a nest has, with `unknown` for each axis of open length."""
    total = 1
    for loop in loops:
        if (count := static_count(loop)) is None:
            counts = map(most_along, counters_of(loop))
            count = math.prod(unknown if each is None else each for each in counts)
        total *= count
    return total


def is_open(*loops: Operation) -> bool:
    return any(most_along(counter) is None for loop in loops for counter in counters_of(loop))


def iterations(ops: Iterable[Operation]) -> int:
    """Of all the loops among and in these ops, as far as that is known."""
    total = 0
    for op in ops:
        if op.regions:
            inner = iterations(children(op))
            total += most(op) * (1 + inner) if isinstance(op, Counted) else inner
    return total


def deserves_tree(outputs: int, terms: int, work: int) -> bool:
    """For so many reductions of so many terms, each of which would take one thread that work."""
    if outputs <= 1:
        return terms > 16
    return (terms >= UNKNOWN_COUNT and terms >= 16 * outputs) or (
        terms > 1 and work > THREAD_BUDGET
    )


def strip_length(outer: Sequence[Counted], loop: Operation, *, unknown: int = 1) -> int | None:
    """For a loop in the body of a parallel nest: how much of it one launch can run.

    None if it cannot stop and go on in a later launch.
    """
    if not isinstance(loop, scf.ForOp) or outer[0].results:
        return None
    own = (op for op in body_of(outer[-1].body) if not is_timeless(op))
    if any(is_memref(result) for op in own for result in op.results):
        return None
    strip = longest_strip(loop)
    is_long = strip is not None and strip < most(loop, unknown=unknown)
    return strip if is_long and slice_for(loop.operands[:3], outer[0]) is not None else None


def longest_strip(loop: scf.ForOp) -> int | None:
    """How many of its iterations one thread may run, if it can be cut at any of them."""
    strip, step = THREAD_BUDGET // (1 + iterations(children(loop))), constant_of(loop.step) or 0
    if is_unsigned(loop) or bits_of(loop.lb) < 32 or step <= 0 or not strip:
        return None
    return strip if most(loop, unknown=strip) * step <= MAX_ELEMENTS else None
