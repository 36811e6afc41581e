"""Nests that run over a box of points, and what takes their place where the box is large enough."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import cast

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.integers import bits_of
from kernelpad.analysis.trips import is_unsigned, static_trips, trip_count
from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    body_of,
    constant_of,
    move_before,
    named,
    replace,
)
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.types import INDEX
from kernelpad.loops.edits import hoisted, slice_for
from kernelpad.loops.effects import is_idle
from kernelpad.loops.integers import to_index
from kernelpad.loops.sizes import UNKNOWN_COUNT

MOST_POINTS = 1 << 30  # And no bound is further from zero. So all that counts them fits 32 bits.


def only_loop_in(loop: scf.ForOp) -> scf.ForOp | None:
    """The loop that its body ends in, if all before that only computes values."""
    *before, last = body_of(loop.body) or [None]
    is_alone = all(is_idle(cast(Operation, op)) for op in before)
    return last if is_alone and isinstance(last, scf.ForOp) else None


class Box:
    """Of loops that each hold the next."""

    def __init__(self, loops: Sequence[scf.ForOp]) -> None:
        self.loops = loops
        self.counts: list[Index] = []  # Once it is `entered`.
        self._starts: list[SSAValue] = []
        self._guard: Operation | None = None

    @property
    def is_regular(self) -> bool:
        """True if the host can count each loop beforehand, and they may be enough for a launch."""
        counts = [static_trips(loop.body.block.args[0]) for loop in self.loops]
        return (
            all(_is_plain(loop, self.loops[0]) for loop in self.loops)
            and math.prod(n or 1 for n in counts) <= MOST_POINTS
            and math.prod(UNKNOWN_COUNT if n is None else n for n in counts) >= UNKNOWN_COUNT
        )

    def enter(self, shortest: int = 1, within: Sequence[SSAValue] = ()) -> Builder:
        """A builder for what stands in for the nest. Call `leave` when that is written.

        Sizes that only the run knows are tested then: the nest runs as written if its points are
        too few or too many, a side is too short, or they outnumber the elements `within` arrays.
        """
        first = self.loops[0]
        host, tests = Builder.before(first), list[SSAValue]()

        def require(low: Index, high: Index) -> None:
            if not (isinstance(low, int) and isinstance(high, int) and low <= high):
                tests.append(host.compare("sle", low, high))

        points: Index = 1
        for loop in self.loops:
            bounds = cast(list[SSAValue], hoisted(loop.operands[:3], first))
            lower, upper, step = (_as_index(host, each) for each in bounds)
            self._starts.append(bounds[0])
            self.counts.append(count := trip_count(host, lower, upper, step))
            require(-MOST_POINTS, lower)
            require(upper, MOST_POINTS)
            require(shortest, count)
            require(points := host.mul(points, count), MOST_POINTS)
        require(UNKNOWN_COUNT, points)
        for array in within:
            require(points, reduce(host.mul, host.sizes(array), cast(Index, 1)))
        if not tests:
            return host
        fits = reduce(lambda a, b: host.compute("arith.andi", a, b), tests)
        then, otherwise = host.inside(), host.inside()
        self._guard = host.op("scf.if", [fits], first.result_types, [then.block, otherwise.block])
        return then

    def leave(self, builder: Builder, results: Sequence[SSAValue] = ()) -> None:
        first = self.loops[0]
        if self._guard is None:
            return replace(first, results)
        builder.op("scf.yield", results)
        for old, new in zip(first.results, self._guard.results, strict=True):
            old.replace_all_uses_with(new)
        end = Builder(self._guard.regions[1].block, first).op("scf.yield", first.results)
        move_before(end, [first])
        set_origin(first, Origin.FALLBACK)

    def counters(self, builder: Builder, point: Sequence[Index]) -> dict[SSAValue, SSAValue]:
        """Their values at a point, which counts from zero in ones."""
        found: dict[SSAValue, SSAValue] = {}
        for loop, start, position in zip(self.loops, self._starts, point, strict=True):
            counter, offset = loop.body.block.args[0], builder.mul(position, constant_of(loop.step))
            value = builder.value(builder.add(offset, _as_index(builder, start)))
            if counter.type != INDEX:
                value = builder.compute("arith.index_cast", value, type=counter.type)
            found[counter] = named(value, counter.name_hint)
        return found

    @property
    def ops(self) -> list[Operation]:
        """All that a point runs."""
        return [op for loop in self.loops for op in body_of(loop.body) if op not in self.loops]


def _is_plain(loop: scf.ForOp, first: scf.ForOp) -> bool:
    lower, upper, step = map(constant_of, loop.operands[:3])
    return (
        0 < (step or 0) <= MOST_POINTS
        and max(abs(lower or 0), abs(upper or 0)) <= MOST_POINTS
        and not is_unsigned(loop)
        and bits_of(loop.lb) >= 32
        and slice_for(loop.operands[:2], first) is not None
    )


def _as_index(builder: Builder, value: SSAValue) -> Index:
    number = as_index(value)
    return number if isinstance(number, int) else to_index(builder, value)
