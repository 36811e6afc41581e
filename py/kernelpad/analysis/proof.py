"""Tells, from a kernel and a launch's sizes and scalars, what the kernel must check as it runs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.facts import Facts
from kernelpad.analysis.faults import Check, arrays_of, divisor_in, indices_of
from kernelpad.analysis.integers import is_number
from kernelpad.analysis.overflow import divides_unsigned, sensitive_ops
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.ranges import Array, Given, Ranges, Slice
from kernelpad.analysis.slices import must_fit, points_behind
from kernelpad.ir.builder import AnyOp, constant_of, find, producer, walk
from kernelpad.ir.dialects.memref_atomics import UpdateOp
from kernelpad.ir.traits import may_overflow
from kernelpad.ir.types import INDEX, MAX_ELEMENTS

_MAX_REMEMBERED = 256
_MAX_POSITION = MAX_ELEMENTS // 4  # Which leaves room for padding, and for two words an element.


@dataclass(frozen=True)
class Verdict:
    checks: tuple[Check, ...]  # For the accesses and divisions that may fault.
    check_indices: bool  # Whether 32 bits may change the answer, or a step may not be positive.
    wrap_indices: bool  # Whether any index arithmetic may overflow, harmlessly or not.


class Proof(Generic[AnyOp]):
    """Without `finds_faults` it looks only at the range of indices."""

    def __init__(self, function: AnyOp, *, finds_faults: bool = True) -> None:
        self.function, ops = function, walk(function)
        self._risky = {
            op: number
            for number, op in enumerate(ops if finds_faults else ())
            if arrays_of(op) or must_fit(op) or _may_divide_by_zero(op)
        }
        self._sensitive = sensitive_ops(function)
        self._growing = [op for op in ops if may_overflow(op) and op.results[0].type == INDEX]
        self._stepped = [op for op in find(function, scf.ForOp) if constant_of(op.step) is None]
        wanted: dict[Operation, list[SSAValue]] = {
            op: [*op.results[:1]] for op in (*self._sensitive, *self._growing) if not op.regions
        }
        wanted |= {op: [] for op in (*self._sensitive, *self._stepped) if op.regions}
        for op in self._risky:
            arrays = [op.operands[at] for at in arrays_of(op)]
            wanted[op] = [*arrays, *(indices_of(op) or ())] if arrays else [*op.operands]
            wanted[op] += op.results if must_fit(op) else ()
        self._part = Slice(function, wanted)
        self._verdicts: dict[Hashable, Verdict] = {}

    @property
    def telling(self) -> list[int]:
        """The positions of the arguments that the verdict may depend on."""
        return [each.index for each in self._part.parameters if each in self._part.values]

    def verdict(self, given: Given) -> Verdict:
        numbers = [*given.grid, *given.block]
        shapes: list[Hashable] = []
        for value in (given.arguments[position] for position in self.telling):
            if isinstance(value, Array):
                numbers += [value.view.offset, *value.view.sizes, *value.view.strides, value.length]
            elif value is not None:
                numbers.append(value)
            shapes.append(value.is_inside if isinstance(value, Array) else value and "known")
        if not all(number.is_constant for number in numbers):
            return self._judge(_Judge(Ranges(self._part, given)))
        if (key := (*shapes, *(number.constant for number in numbers))) not in self._verdicts:
            if len(self._verdicts) == _MAX_REMEMBERED:
                self._verdicts.clear()
            self._verdicts[key] = self._judge(_Judge(Ranges(self._part, given)))
        return self._verdicts[key]

    def _judge(self, judge: "_Judge") -> Verdict:
        checks = tuple(c for op, number in self._risky.items() for c in judge.checks(op, number))
        is_unsure = any(map(judge.may_overflow, self._sensitive))
        is_unsure = is_unsure or any(map(judge.may_stall, self._stepped))
        may_wrap = any(map(judge.may_overflow, self._growing)) or judge.is_far
        return Verdict(checks, is_unsure, is_unsure or may_wrap or bool(checks))


def _may_divide_by_zero(op: Operation) -> bool:
    return (position := divisor_in(op)) is not None and not constant_of(op.operands[position])


class _Judge:
    """An op that no thread can reach has no facts, and no fault."""

    def __init__(self, ranges: Ranges) -> None:
        self._ranges, self._integers = ranges, ranges.integers
        self._reaches: dict[SSAValue, int] = {}
        self.is_far = False  # Whether the terms of an address may overflow, once multiplied out.

    def may_overflow(self, op: Operation) -> bool:
        if (facts := self._ranges.facts.get(op.parent)) is None:
            return False
        if divides_unsigned(op) and self._ranges.bounds(op.operands[0], facts)[0] < 0:
            return True
        return op in self._integers.wrapped or isinstance(op, UpdateOp)

    def may_stall(self, loop: scf.ForOp) -> bool:
        facts = self._ranges.facts.get(loop.parent)
        return facts is not None and not self._shows(facts, loop.step, least=1)

    def checks(self, op: Operation, number: int) -> Iterator[Check]:
        if (facts := self._ranges.facts.get(op.parent)) is None:
            return
        if (place := divisor_in(op)) is not None:
            divisor = op.operands[place]
            is_safe = is_number(divisor) and facts.shows_nonzero(self._integers.read(divisor))
            if not is_safe and not (op.name == "math.ipowi" and self._shows(facts, op.operands[1])):
                yield Check(number, place)
            return
        if must_fit(op):
            if 0 in self._sources_left(op.results[0], *self._any_point(op.results[0], facts)):
                yield Check(number, 0, sources=(0,))
            return
        if (indices := indices_of(op)) is None:
            point, facts = self._any_point(op.operands[0], facts)
        else:
            point = [*map(self._integers.read, indices)]
        for operand in arrays_of(op):
            array = self._ranges.array(op.operands[operand])
            pairs = [*zip(point, array.view.sizes, strict=True)]
            axes = tuple(at for at, pair in enumerate(pairs) if not facts.shows_within(*pair))
            may_stray = False
            if not array.is_inside:
                inside = facts.assuming(each for at, n in pairs for each in (at, n - at - 1))
                position = array.view.position(point)
                may_stray = not inside.shows_within(position, array.length)
            sources = self._sources_left(op.operands[operand], point, facts)
            if axes or may_stray or sources:
                is_wide = indices is not None and any(self._may_wrap(indices[at]) for at in axes)
                yield Check(number, operand, axes, is_wide, may_stray, sources)
            elif indices and not self.is_far:
                self.is_far = (
                    self._address_reach(facts, op.operands[operand], indices) > _MAX_POSITION
                )

    def _any_point(self, array: SSAValue, facts: Facts) -> tuple[list[Polynomial], Facts]:
        sizes = self._ranges.array(array).view.sizes
        point = [self._integers.between(0, max(0, facts.bounds(n)[1] - 1)) for n in sizes]
        return point, facts.assuming(n - at - 1 for n, at in zip(sizes, point, strict=True))

    def _sources_left(
        self, array: SSAValue, point: Sequence[Polynomial], facts: Facts
    ) -> tuple[int, ...]:
        """The subviews behind an array that may put its element outside their sources."""
        if not (behind := [*points_behind(array, point, self._integers.read)]):
            return ()
        pairs = zip(point, self._ranges.array(array).view.sizes, strict=True)
        facts = facts.assuming(each for at, n in pairs for each in (at, n - at - 1))
        return tuple(
            number
            for number, (source, there) in enumerate(behind)
            if not all(map(facts.shows_within, there, self._ranges.array(source).view.sizes))
        )

    def _shows(self, facts: Facts, value: SSAValue, least: int = 0) -> bool:
        return is_number(value) and facts.shows(self._integers.read(value) - least)

    def _may_wrap(self, index: SSAValue) -> bool:
        reached = {index}
        waiting = [index]
        while waiting:
            op = waiting.pop().owner
            if op in self._integers.wrapped:
                return True
            if isinstance(op, Operation) and may_overflow(op):
                waiting += set(op.operands) - reached
                reached.update(op.operands)
        return False

    def _address_reach(self, facts: Facts, array: SSAValue, indices: Sequence[SSAValue]) -> int:
        view = self._ranges.array(array).view
        offset, *strides = (max(map(abs, facts.bounds(n))) for n in (view.offset, *view.strides))
        return offset + sum(self._reach(i) * s for i, s in zip(indices, strides, strict=True))

    def _reach(self, value: SSAValue, depth: int = 24) -> int:
        """A limit on any sum of the terms that the value is made of."""
        if value not in self._reaches:
            if depth and (op := producer(value, "arith.addi", "arith.subi", "arith.muli")):
                a, b = (self._reach(operand, depth - 1) for operand in op.operands)
                reach = a * b if op.name == "arith.muli" else a + b
            else:
                ends = Facts(self._integers.unknowns).bounds(self._integers.read(value))
                reach = max(map(abs, ends))
            self._reaches[value] = min(reach, MAX_ELEMENTS)
        return self._reaches[value]
