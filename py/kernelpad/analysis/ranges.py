"""Follows a kernel's integers and views through its branches and loops, for one launch."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.flow import flows_of
from kernelpad.analysis.integers import Case, Integers, is_number
from kernelpad.analysis.intervals import Interval, clipped, hull, is_within
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import is_unsigned
from kernelpad.analysis.views import View, derive
from kernelpad.ir.builder import terminator_of, walk
from kernelpad.ir.dialects import gpu
from kernelpad.ir.traits import is_arithmetic, is_view
from kernelpad.ir.types import MAX_ELEMENTS, dense_strides, is_memref, shape_of

_MAX_GUESSING = 3  # Loops in a nest whose carried values are looked into.
Amount = int | Polynomial
Amounts = Sequence[Amount]

_Placing = memref.SubviewOp | memref.ReinterpretCastOp


@dataclass(frozen=True)
class Array:
    """In the program's own terms: no row is padded."""

    view: View
    length: Polynomial  # Its allocation has at least so many elements.
    is_inside: bool  # Whether each of its elements is sure to be one of those.

    @staticmethod
    def of(
        value: SSAValue, offset: Amount, sizes: Amounts, strides: Amounts, length: Amount
    ) -> "Array":
        """One that is known to lie within its allocation."""
        sizes, strides = ([*map(Polynomial.of, each)] for each in (sizes, strides))
        view = View(Polynomial.of(offset), sizes, strides, value)
        return Array(view, Polynomial.of(length), True)

    def judged(self, facts: Facts) -> "Array":
        """With `is_inside` as far as the facts show it."""
        first = last = self.view.offset
        for size, stride in zip(self.view.sizes, self.view.strides, strict=True):
            if facts.shows(stride):
                last += (size - 1) * stride
            elif facts.shows(stride * -1):
                first += (size - 1) * stride
            else:
                return replace(self, is_inside=False)
        is_empty = any(not size.terms for size in self.view.sizes)
        is_inside = is_empty or (facts.shows(first) and facts.shows(self.length - last - 1))
        return replace(self, is_inside=is_inside)


@dataclass(frozen=True)
class Given:
    """What is known where a function starts, in terms of the unknowns of `facts`."""

    arguments: Sequence[Polynomial | Array | None]  # None where nothing is, or it is a float.
    facts: Facts = field(default_factory=lambda: Facts(Unknowns()))
    grid: Sequence[Polynomial] = ()
    block: Sequence[Polynomial] = ()


class Slice:
    """The part of a function that some of its ops depend on. It serves every launch."""

    def __init__(self, function: Operation, wanted: Mapping[Operation, Iterable[SSAValue]]) -> None:
        self.body = function.regions[0]
        self.parameters = self.body.block.args
        self.sources: dict[SSAValue, list[SSAValue]] = {}
        self.values: set[SSAValue] = set()
        self.ops: dict[Block | None, list[Operation]] = {}
        ops, needed = walk(function), {function}
        for op in ops:
            if op.name.startswith("scf.") or op.name == "arith.select":
                for user, position, target in flows_of(op):
                    self.sources.setdefault(target, []).append(user.operands[position])
        waiting: list[Operation | SSAValue] = [*wanted, *(v for vs in wanted.values() for v in vs)]
        while waiting:
            if isinstance(each := waiting.pop(), Operation):
                if each not in needed:
                    needed.add(each)
                    waiting += [cast(Operation, each.parent_op()), *_controls(each)]
            elif each not in self.values and (
                is_number(each) or is_memref(each) or each.type == i1
            ):
                self.values.add(each)
                op = each.op if isinstance(each, OpResult) else each.owner.parent_op()
                assert op is not None
                waiting += [op, *self.sources.get(each, ())]
                waiting += op.operands if _is_followed(op) else ()
        for op in ops:
            if op in needed and (op.regions or not self.values.isdisjoint(op.results)):
                self.ops.setdefault(op.parent, []).append(op)

    def origins(self, array: SSAValue) -> list[SSAValue]:
        """The arrays that a chosen or carried one may be."""
        reached = [array]
        for value in reached:
            reached += [s for s in dict.fromkeys(self.sources.get(value, ())) if s not in reached]
        return [value for value in reached if value not in self.sources]


def _controls(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, scf.WhileOp):
        return terminator_of(op.before_region).operands[:1]
    if isinstance(op, scf.ParallelOp):
        return op.operands[: 3 * len(op.step)]
    return op.operands[: 3 if isinstance(op, scf.ForOp) else int(isinstance(op, scf.IfOp))]


def _is_followed(op: Operation) -> bool:
    is_question = isinstance(op, memref.DimOp | memref.ExtractStridedMetaDataOp)
    return is_arithmetic(op) or is_question or is_view(op)


class Ranges:
    INDEX_BITS = 32

    def __init__(self, part: Slice, given: Given) -> None:
        self.integers = Integers(given.facts.unknowns, self.INDEX_BITS)
        self.arrays: dict[SSAValue, Array] = {}
        self.facts: dict[Block | None, Facts] = {}  # For each block that a thread may reach.
        self._part, self._given, facts = part, given, given.facts
        self._ids: dict[tuple[str, int], Polynomial] = {}
        self._guessing = 0
        for parameter, value in zip(part.parameters, given.arguments, strict=True):
            if isinstance(value, Array):
                view = replace(value.view, root=parameter)
                self.arrays[parameter] = replace(value, view=view)
            elif value is not None:  # The runtime refuses an index that does not fit.
                ends, limits = facts.bounds(value), self.integers.limits(parameter)
                if not is_within(ends, limits):
                    value = self.integers.between(*clipped(ends, limits))
                self.integers.values[parameter] = value
        self._run(part.body, facts)

    def _run(self, region: Region, facts: Facts) -> Facts:
        if not facts.is_impossible:
            self.facts[region.block] = facts
            for op in self._part.ops.get(region.block, ()):
                self._step(op, facts)
        return facts

    def _step(self, op: Operation, facts: Facts) -> None:
        integers = self.integers
        match op:
            case scf.IfOp():
                sides = (True, False) if op.false_region.blocks else (True,)
                self._branch(op, [integers.given(facts, op.cond, holds) for holds in sides])
            case scf.IndexSwitchOp():
                self._branch(op, [facts] * len(op.regions))
            case scf.ForOp():
                self._for(op, facts)
            case scf.WhileOp():
                self._while(op, facts)
            case scf.ParallelOp():
                for counter in op.body.block.args:
                    facts = self._count(
                        counter, _controls(op)[counter.index :: len(op.step)], facts
                    )
                self._run(op.body, facts)
            case gpu.IdOp():
                integers.values[op.results[0]] = self._id(op.name, op.axis)
            case memref.DimOp():
                sizes, (low, high) = self.array(op.source).view.sizes, self.bounds(op.index, facts)
                asked = sizes[low : high + 1] if 0 <= low <= high < len(sizes) else ()
                cases = [(size, facts) for size in asked or [integers.any(op.result)]]
                integers.values[op.result] = integers.one_of(cases)
            case memref.ExtractStridedMetaDataOp():
                array = self.array(op.source)
                numbers = (array.view.offset, *array.view.sizes, *array.view.strides)
                integers.values.update(zip(op.results[1:], numbers, strict=True))
                base = Array.of(op.base_buffer, 0, (), (), array.length)
                self.arrays[op.base_buffer] = base.judged(facts)
            case memref.AllocOp() | memref.AllocaOp():
                shape = op.memref.type.get_shape()
                array = Array.of(op.memref, 0, shape, dense_strides(shape), math.prod(shape))
                self.arrays[op.memref] = array.judged(facts)
            case _ if is_view(op):
                source = self.array(op.operands[0])
                view = derive(op, source.view, integers.read)
                is_placed = isinstance(op, _Placing) or len(op.operands) > 1
                is_inside = source.is_inside and not is_placed
                self.arrays[op.results[0]] = Array(view, source.length, is_inside)
            case _ if op.regions:
                for region in (region for region in op.regions if region.blocks):
                    self._run(region, facts)
            case _ if is_arithmetic(op) and op.operands and len(op.results) == 1:
                if is_number(op.results[0]):
                    integers.evaluate(op, facts)

    def bounds(self, value: SSAValue, facts: Facts) -> Interval:
        return facts.bounds(self.integers.read(value))

    def array(self, value: SSAValue) -> Array:
        """Of a chosen or carried one, what is true of all that it may be."""
        if value in self.arrays:
            return self.arrays[value]
        return self._one_of(value, [self.arrays.get(each) for each in self._part.origins(value)])

    def _one_of(self, value: SSAValue, origins: Sequence[Array | None]) -> Array:
        # A view that the kernel places may be an earlier turn's, of which nothing is known now.
        known = [each for each in origins if each and each.is_inside]
        is_inside, shape = bool(known) and len(known) == len(origins), shape_of(value.type)
        views = [each.view for each in known] if is_inside else []

        def common(numbers: Sequence[Polynomial], least: int = -MAX_ELEMENTS) -> Polynomial:
            is_fixed = numbers and all(n.is_constant and n == numbers[0] for n in numbers)
            return numbers[0] if is_fixed else self.integers.between(least, MAX_ELEMENTS)

        sizes = [
            common([view.sizes[axis] for view in views], 0) if size is None else Polynomial.of(size)
            for axis, size in enumerate(shape)
        ]
        strides = [common([view.strides[axis] for view in views]) for axis in range(len(shape))]
        view = View(common([view.offset for view in views]), sizes, strides, value)
        lengths = [each.length.constant * each.length.is_constant for each in known]
        return Array(view, Polynomial.of(min(lengths) if is_inside else 0), is_inside)

    def _id(self, name: str, axis: int) -> Polynomial:
        blocks, threads = self._given.grid[axis], self._given.block[axis]
        if name in ("gpu.block_dim", "gpu.grid_dim"):
            size = threads if name == "gpu.block_dim" else blocks
            if size.is_constant:
                return size
        if (name, axis) not in self._ids:
            count = {"gpu.thread_id": threads, "gpu.block_id": blocks}.get(name, blocks * threads)
            # The runtime refuses more threads along an axis than an index can count.
            if name.endswith("_dim"):
                count = threads if name == "gpu.block_dim" else blocks
                found = self.integers.unknowns.add(1, self._most(count))
                self.integers.unknowns.define_last(found - count, count - found)
            elif not (found := self.integers.between(0, self._most(count) - 1)).is_constant:
                self.integers.unknowns.define_last(*[count - found - 1] * (not count.is_constant))
            self._ids[name, axis] = found
        return self._ids[name, axis]

    def _most(self, count: Polynomial) -> int:
        return max(1, min(self._given.facts.bounds(count)[1], MAX_ELEMENTS))

    def _numbers(self, values: Sequence[SSAValue]) -> list[int]:
        """The positions of those that are followed."""
        return [at for at, v in enumerate(values) if v in self._part.values and is_number(v)]

    def _branch(self, op: Operation, sides: Sequence[Facts]) -> None:
        arms = [*zip(op.regions, map(self._run, op.regions, sides), strict=False)]
        for at in self._numbers(op.results):
            cases: list[Case] = [
                (self.integers.read(terminator_of(region).operands[at]), facts)
                for region, facts in arms
            ]
            # What holds of an arm's own values holds only where it is taken, so none is kept.
            ends = [facts.bounds(value) for value, facts in cases if not facts.is_impossible]
            self.integers.values[op.results[at]] = self.integers.between(*hull(ends or [(0, 0)]))

    def _count(self, counter: SSAValue, bounds: Sequence[SSAValue], facts: Facts) -> Facts:
        """What holds in a loop's body."""
        integers, loop = self.integers, cast(Operation, counter.owner.parent_op())
        if not is_number(counter):
            return facts
        lower, upper, step = map(integers.read, bounds)
        (first, _), (least, end), (shortest, longest) = map(facts.bounds, (lower, upper, step))
        integers.wrapped.discard(loop)
        if end - 1 + longest > self.integers.limits(counter)[1]:
            integers.wrapped.add(loop)
        if is_unsigned(loop) and min(first, least, shortest) < 0:
            integers.values[counter] = integers.any(counter)
            return facts
        # A loop does not run if its step is not positive, or if its index would wrap.
        if shortest == longest > 1:
            at = lower + integers.between(0, max(0, end - 1 - first) // longest) * longest
        else:
            at = integers.between(first, max(first, end - 1))
        integers.values[counter] = at
        return facts.assuming([at - lower, upper - at - 1])

    def _for(self, loop: scf.ForOp, facts: Facts) -> None:
        counter, *carried = loop.body.block.args
        inside = self._count(counter, _controls(loop), facts)
        ranges = self._settle(
            carried, loop.iter_args, facts, loop.body, lambda: self._run(loop.body, inside), loop
        )
        for at, ends in ranges.items():
            self.integers.values[loop.results[at]] = self.integers.between(*ends)

    def _while(self, loop: scf.WhileOp, facts: Facts) -> None:
        (before, after), integers = loop.regions, self.integers
        condition, *passed = terminator_of(before).operands

        def turn() -> Facts:
            self._run(before, facts)
            for at in self._numbers(after.block.args):
                integers.values[after.block.args[at]] = integers.read(passed[at])
            return self._run(after, integers.given(facts, condition, True))

        self._settle(before.block.args, loop.operands, facts, after, turn)
        for at in self._numbers(loop.results):
            integers.values[loop.results[at]] = integers.between(*self.bounds(passed[at], facts))

    def _settle(
        self,
        carried: Sequence[SSAValue],
        initial: Sequence[SSAValue],
        facts: Facts,
        last: Region,
        turn: Callable[[], Facts],
        loop: Operation | None = None,
    ) -> dict[int, Interval]:
        """Widens a guess at the range of each carried value, until a turn stays within it."""
        followed = {*self._numbers(carried), *self._numbers(loop.results if loop else ())}
        ranges = {at: self.bounds(initial[at], facts) for at in followed}
        guesses = 3 * (self._guessing < _MAX_GUESSING)
        self._guessing += bool(followed)
        for attempt in range(guesses + 1):
            if attempt == guesses:
                ranges = {at: self.integers.limits(carried[at]) for at in followed}
            for at, ends in ranges.items():
                self.integers.values[carried[at]] = self.integers.between(*ends)
            end, following = turn(), terminator_of(last).operands
            if end.is_impossible or attempt == guesses:
                break
            wider = {
                at: _widened(
                    old, self.bounds(following[at], end), self.integers.limits(carried[at]), attempt
                )
                for at, old in ranges.items()
            }
            if wider == ranges:
                break
            ranges = wider
        self._guessing -= bool(followed)
        return ranges


def _widened(old: Interval, new: Interval, limits: Interval, attempt: int) -> Interval:
    low, high = hull([old, new])
    if attempt and low < old[0]:
        low = 0 if low >= 0 else limits[0]
    return low, limits[1] if attempt and high > old[1] else high
