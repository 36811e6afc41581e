"""A band is loops that are each all of the one before. Tiling and interchange reorder it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

from xdsl.dialects import scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import Counted
from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    body_of,
    captured_by,
    constant_of,
    is_outside,
    move_before,
    terminator_of,
)
from kernelpad.ir.diagnostics import error, line_of
from kernelpad.ir.traits import may_fault
from kernelpad.lab.loops.forms import (
    Values,
    add_loop,
    advanced,
    bounds_of,
    carried_in,
    counter_of,
    guarded,
    initial_of,
    name_of_loop,
    normalised,
    replace_loop,
)
from kernelpad.lab.loops.headroom import assert_headroom
from kernelpad.loops.dependence import Dependences, Order
from kernelpad.loops.effects import (
    accesses_in,
    is_idle,
    is_timeless,
    may_assert_anywhere,
    ordered_effect,
)
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.proof import Prover
from kernelpad.loops.reductions import carried_name, recognise


@dataclass(frozen=True)
class Level:
    """One loop of the new nest: all of an old loop, its tiles, or the points of one tile."""

    axis: int
    part: Literal["whole", "tiles", "points"] = "whole"
    size: int = 1


def band_at(prover: Prover, outer: Counted) -> list[Counted]:
    loops = [outer]
    while (inner := only_loop(prover, loops[-1], outer)) is not None:
        loops.append(inner)
    return loops


def only_loop(prover: Prover, loop: Counted, outer: Counted) -> Counted | None:
    """The loop that is all of its body, but for values that could as well be computed inside."""
    work = [op for op in body_of(loop.body) if not is_idle(op)]
    if len(work) != 1 or not isinstance(inner := work[0], Counted):
        return None
    if isinstance(loop, scf.ParallelOp) and loop.results:
        return None
    passed = tuple(carried_in(loop)), tuple(terminator_of(loop.body).operands)
    if passed != (tuple(initial_of(inner)), inner.results):
        return None
    if not all(value.has_one_use() for value in (*carried_in(loop), *inner.results)):
        return None
    if loads := [a for op in body_of(loop.body) if op is not inner for a in accesses_in(op)]:
        dependences = Dependences(prover.aliases, outer)
        if ordered_effect(outer) or dependences.conflict(loads, dependences.accesses):
            return None
    return inner


def why_it_ends(loop: Counted) -> str:
    """For a band that is shorter than was asked for."""
    inner = [op for op in body_of(loop.body) if isinstance(op, Counted)]
    if not inner:
        return f"{name_of_loop(loop)} has no loop directly in it"
    if inner[0].results:
        return f"{name_of_loop(inner[0])} carries a value that the loop around it does not"
    other = next((op for op in body_of(loop.body) if op is not inner[0] and not is_idle(op)), None)
    if other is None:
        return f"{name_of_loop(loop)} loads what the nest writes"
    return f"line {line_of(other)} stands beside {name_of_loop(inner[0])}. Run distribute first"


class Band:
    def __init__(self, prover: Prover, outer: Counted, depth: int) -> None:
        self.loops = [normalised(outer)]
        while len(self.loops) < depth:
            inner = next(op for op in body_of(self.loops[-1].body) if isinstance(op, Counted))
            self.loops.append(normalised(inner))
        self.counters = [*map(counter_of, self.loops)]
        self._prover, self._outer = prover, self.loops[0]
        self._hoist_invariants()

    def _hoist_invariants(self) -> None:
        for op in self._between():
            is_fixed = all(is_outside(value, self._outer) for value in op.operands)
            if is_fixed and is_timeless(op) and not may_fault(op):
                move_before(self._outer, [op])

    def _between(self) -> list[Operation]:
        return [op for loop in self.loops[:-1] for op in body_of(loop.body) if op not in self.loops]

    @cached_property
    def integers(self) -> LoopIntegers:
        return LoopIntegers()

    def needs(self, values: Iterable[SSAValue]) -> set[int]:
        """The axes whose counters must have their values before these can be computed."""
        axes, pending, seen = set[int](), list(values), set[SSAValue]()
        while pending:
            if (value := pending.pop()) in seen or is_outside(value, self._outer):
                continue
            seen.add(value)
            if value in self.counters:
                axes.add(self.counters.index(cast(BlockArgument, value)))
                continue
            op = cast(Operation, value.owner)
            pending += op.operands
            if not is_timeless(op) or may_fault(op):  # It may count on those loops to run at all.
                axes.update(at for at, loop in enumerate(self.loops) if loop.is_ancestor(op))
        return axes

    def highest(self, builder: Builder, polynomial: Polynomial) -> Index | None:
        """The most that it is anywhere in the band, computed before that."""
        bound = self.integers.highest_before(self._outer, polynomial)
        return None if bound is None else self.integers.write(builder, bound)

    def obstacle(self, swaps: Iterable[tuple[int, int, Iterable[int]]]) -> str | None:
        """Why the new order is not legal. A swap is an axis, an inner one that is to run outside
        it, and the axes that then run outside both."""
        if not (swaps := list(swaps)):
            return None
        outer = self._outer
        if effect := ordered_effect(outer, but_asserts=may_assert_anywhere(outer)):
            return f"{effect}, in an order that must stay"
        for position, carried in enumerate(carried_in(outer)):
            found = recognise(cast(scf.ForOp, outer), position)
            if found is None or found.forgetful or found.tie:
                return f"each iteration passes {carried_name(carried)} on"
            if why := self._prover.keeps_order(found):
                return f"its {found.combiner.noun} keeps its order, {why}"
        dependences = Dependences(self._prover.aliases, outer)
        for first, second, outside in swaps:
            if isinstance(self.loops[first], scf.ParallelOp):
                continue
            same = tuple(self.counters[axis] for axis in sorted({*range(first), *outside}))
            forward, back = self.counters[first], self.counters[second]
            order = Order(forward, forward, same=same, back=back)
            if pair := dependences.conflict(dependences.accesses, dependences.accesses, order):
                a, b = name_of_loop(self.loops[first]), name_of_loop(self.loops[second])
                what = dependences.describe(
                    *pair, forward, f"in an earlier iteration of {a} and a later one of {b}"
                )
                return what
        return None

    def reorder(self, levels: Sequence[Level]) -> None:
        builder = Builder.before(self._outer)
        nest = _Nest(self, levels, builder)
        replace_loop(self._outer, nest.build(builder, 0, {}, initial_of(self._outer), ()))

    def compute(
        self, builder: Builder, value: SSAValue, known: dict[SSAValue, SSAValue]
    ) -> SSAValue:
        """A value from between the loops, where `known` has the counters that it needs."""
        if value not in known and not is_outside(value, self._outer):
            op = cast(Operation, value.owner)
            for operand in op.operands:
                self.compute(builder, operand, known)
            builder.keep(op.clone_without_regions(known))
        return known.get(value, value)


class _Nest:
    """Writes a band's points in a new order."""

    def __init__(self, band: Band, levels: Sequence[Level], before: Builder) -> None:
        self._band, self._levels, self._before = band, levels, before
        self._tiles: dict[int, tuple[SSAValue, bool]] = {}  # The start, and whether it is boxed.

    def build(
        self,
        builder: Builder,
        depth: int,
        known: dict[SSAValue, SSAValue],
        carried: Values,
        boxed: Sequence[int],
    ) -> Values:
        """`boxed` are the axes that run over more than their own range, and so need a test."""
        band = self._band
        if depth == len(self._levels):
            return self._point(builder, known, carried, boxed)
        level = self._levels[depth]
        loop, counter = band.loops[level.axis], band.counters[level.axis]
        builder.origin = loop
        settled = {at for at, each in enumerate(band.counters) if each in known} - {*boxed}
        is_boxed = not band.needs(bounds_of(loop)) <= settled
        if is_boxed:
            lower, upper, step = self._box(loop)
        else:
            lower, upper, step = (
                as_index(band.compute(builder, b, known)) for b in bounds_of(loop)
            )
        name = counter.name_hint
        if level.part == "tiles":
            assert_headroom(builder, loop, upper, step)
            name, step = self._tile_name(name), advanced(builder, 0, level.size, step)
            if sum(each for each in (upper, step) if isinstance(each, int)) >= 1 << 63:
                why = "its last tile would end past the largest index. Count from 0 instead"
                raise error(loop, f"{name_of_loop(loop)} cannot be tiled: {why}.")
        elif level.part == "points":
            lower, upper = self._within_tile(builder, level, lower, upper, step)

        def body(inner: Builder, at: SSAValue, carried: Values) -> Values:
            if level.part == "tiles":
                self._tiles[level.axis] = at, is_boxed
                return self.build(inner, depth + 1, dict(known), carried, boxed)
            tested = [*boxed, *[level.axis] * is_boxed]
            return self.build(inner, depth + 1, {**known, counter: at}, carried, tested)

        # It is still parallel unless a serial loop that stood around it now runs inside.
        inside = {each.axis for each in self._levels[depth + 1 :] if each.axis < level.axis}
        is_parallel = all(
            isinstance(band.loops[at], scf.ParallelOp) for at in (level.axis, *inside)
        )
        bounds = lower, upper, step
        return add_loop(builder, bounds, carried, body, name, is_parallel=is_parallel).results

    def _tile_name(self, name: str | None) -> str:
        taken, parent = {each.name_hint for each in self._band.counters}, self._band.loops[0]
        while (parent := parent.parent_op()) is not None:
            taken |= {counter_of(parent).name_hint} if isinstance(parent, Counted) else set()
        stem = f"{name}_tile" if name else "tile"
        return next(
            each for n in range(1, 99) if (each := f"{stem}{n if n > 1 else ''}") not in taken
        )

    def _box(self, loop: Counted) -> tuple[Index, Index, Index]:
        """Bounds that hold the loop's own, whatever the other counters are."""
        band, before, (lower, upper, step) = self._band, self._before, bounds_of(loop)
        low = high = None
        if not band.needs([step]) and (constant_of(step) == 1 or not band.needs([lower])):
            read = band.integers.read
            low = band.highest(before, read(lower) * -1) if band.needs([lower]) else as_index(lower)
            high = band.highest(before, read(upper)) if band.needs([upper]) else as_index(upper)
        if low is None or high is None:
            raise error(
                loop,
                f"{name_of_loop(loop)} cannot move out of the loops that its bounds come from, "
                "for it has no range that holds in all of their iterations.",
            )
        return before.sub(0, low) if band.needs([lower]) else low, high, as_index(step)

    def _within_tile(
        self, builder: Builder, level: Level, lower: Index, upper: Index, step: Index
    ) -> tuple[Index, Index]:
        start, is_boxed = self._tiles[level.axis]
        end = advanced(builder, start, level.size, step)
        own = [*map(self._band.integers.read, bounds_of(self._band.loops[level.axis]))]
        if (
            not is_boxed
            and isinstance(step, int)
            and (own[1] - own[0]).divided_by(step * level.size) is not None
        ):
            return start, end  # No tile is ragged.
        end = builder.compute("arith.minsi", end, builder.value(upper))
        if is_boxed and self._band.needs(bounds_of(self._band.loops[level.axis])[:1]):
            return builder.compute("arith.maxsi", start, lower), end
        return start, end

    def _point(
        self,
        builder: Builder,
        known: dict[SSAValue, SSAValue],
        carried: Values,
        boxed: Sequence[int],
    ) -> Values:
        band = self._band
        if boxed:  # Outer axes first, for an inner one's bounds may fault outside their ranges.
            axis, *others = sorted(boxed)
            at = known[band.counters[axis]]
            lower, upper = (
                band.compute(builder, b, known) for b in bounds_of(band.loops[axis])[:2]
            )
            sides = zip(bounds_of(band.loops[axis]), ("sge", "slt"), (lower, upper), strict=False)
            tests = [
                builder.compare(test, at, end) for old, test, end in sides if band.needs([old])
            ]
            return guarded(
                builder, tests, carried, lambda then: self._point(then, known, carried, others)
            )
        last = band.loops[-1]
        for value in captured_by(last):
            band.compute(builder, value, known)
        return builder.clone(last.body, known | dict(zip(carried_in(last), carried, strict=True)))
