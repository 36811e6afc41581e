"""Reads the integers of a loop as polynomials over unknowns that can be computed again.

A sum or product is read as one only if it cannot wrap: the ranges show that, or the op says so.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import arith, memref
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.analysis import algebra
from kernelpad.analysis.facts import Facts
from kernelpad.analysis.integers import can_wrap, never_wraps
from kernelpad.analysis.intervals import clipped
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.reader import Reader, maker_of
from kernelpad.analysis.trips import is_unsigned, range_of
from kernelpad.ir.builder import Builder, Index, constant_of, is_outside, producer
from kernelpad.ir.dialects.memref import kept_axes, mixed, slice_of
from kernelpad.ir.types import INDEX, MAX_ELEMENTS, shape_of

_SMALL = 1 << 12  # An end of a range that is nearer than this may stand in for a bound.
_MAX_CHOICES = 8


@dataclass(frozen=True, eq=False)
class Meaning:
    """What an unknown stands for."""

    sources: Sequence[SSAValue] | None  # It changes only when one of these does; None: at will.
    # Computes it as an index, where its sources are defined. A step within an op has none.
    emit: Callable[[Builder], SSAValue] | None = None
    is_opaque: bool = False  # It is some value, of which little more than a range is known.


class _Quotient(NamedTuple):
    dividend: Hashable
    divisor: int


def to_index(builder: Builder, value: SSAValue) -> SSAValue:
    return value if value.type == INDEX else builder.compute("arith.index_cast", value, type=INDEX)


class LoopIntegers(Reader):
    MAX_DEGREE = 16

    def __init__(self) -> None:
        super().__init__()
        self.meanings: dict[int, Meaning] = {}
        self._made: dict[Hashable, Polynomial] = {}

    def is_opaque(self, value: SSAValue) -> bool:
        """True if it is read as an unknown of its own."""
        meanings = (self.meanings[number] for number in self.read(value).unknowns)
        return any(each.is_opaque and each.sources == [value] for each in meanings)

    def size(self, array: SSAValue, axis: int) -> Polynomial:
        while (size := shape_of(array.type)[axis]) is None:
            op = array.owner
            if isinstance(op, memref.AllocOp | memref.AllocaOp):
                return self.read(mixed(op.memref.type.get_shape(), op.dynamic_sizes)[axis])
            if isinstance(op, memref.SubviewOp):
                return self.read(slice_of(op)[1][kept_axes(op)[axis]])
            cast = producer(array, "memref.cast")
            if cast is None or not hasattr(cast.operands[0].type, "shape"):
                return self._open_size(array, axis)
            array = cast.operands[0]
        return Polynomial.of(size)

    def any_below(self, end: Polynomial) -> Polynomial:
        """A number from 0 on that belongs to no value, and so may differ at each use."""
        found = self._add(Meaning(None), 0, self.interval(end)[1] - 1)
        self.unknowns[-1].uppers.append(end - 1)
        return found

    def quotient(self, dividend: Polynomial, divisor: int) -> Polynomial:
        """Rounded down. Equal ones are one unknown, so that a quotient and a remainder add up."""
        if (whole := dividend.divided_by(divisor)) is not None:
            return whole
        low, high = (end // divisor for end in self.interval(dividend))
        if low == high:
            return Polynomial.of(low)
        if (key := _Quotient(dividend.key, divisor)) not in self._made:

            def emit(at: Builder) -> SSAValue:
                return at.compute("arith.floordivsi", at.value(self.write(at, dividend)), divisor)

            parts = [self.meanings[number].sources for number in dividend.unknowns]
            sources = None if None in parts else [value for part in parts for value in part or ()]
            self._made[key] = self._add(Meaning(sources, emit), low, high)
            rest = dividend - self._made[key] * divisor
            self.unknowns.define_last(rest, rest * -1 + (divisor - 1))
            self.facts.note(rest, (0, divisor - 1))
        return self._made[key]

    def highest(
        self, polynomial: Polynomial, moves: Callable[[int], bool] = lambda number: True
    ) -> Polynomial | None:
        """An upper bound that is free of the unknowns that move; a constant if one is found."""
        choices, found = [polynomial], []
        while choices and len(choices) + len(found) <= _MAX_CHOICES:
            bound = choices.pop()
            # An unknown's own bounds have lower numbers, so this ends.
            last = max(filter(moves, bound.unknowns), default=None)
            if last is None:
                found.append(bound)
            elif (times := bound.coefficient(last)).is_constant:
                unknown, is_rising = self.unknowns[last], times.constant > 0
                ends = unknown.uppers if is_rising else unknown.lowers
                if not ends and abs(end := unknown.range[is_rising]) <= _SMALL:
                    ends = [Polynomial.of(end)]
                choices += [bound + (end - Polynomial.unknown(last)) * times for end in ends]
        return min(found, key=lambda each: (not each.is_constant, each.constant), default=None)

    def highest_before(self, loop: Operation, polynomial: Polynomial) -> Polynomial | None:
        """An upper bound that can be computed before the loop."""

        def moves(number: int) -> bool:
            return not all(is_outside(each, loop) for each in self.meanings[number].sources or ())

        return self.highest(polynomial, moves)

    def closure(self, polynomials: Iterable[Polynomial]) -> list[int]:
        """The unknowns of these polynomials, and of all that is known about them."""
        found = list({unknown for each in polynomials for unknown in each.unknowns})
        for number in found:
            unknown = self.unknowns[number]
            for each in (*unknown.lowers, *unknown.uppers, *unknown.definitions, *unknown.zeros):
                found += each.unknowns.difference(found)
        return found

    def write(self, builder: Builder, polynomial: Polynomial) -> Index:
        def unknown(number: int) -> SSAValue:
            emit = self.meanings[number].emit
            assert emit is not None
            return emit(builder)

        # An offset is added even if it is negative, so that it merges with later ones.
        offset = polynomial.constant
        return builder.add(algebra.write(builder, polynomial - offset, unknown), offset)

    def _add(self, meaning: Meaning, low: int, high: int) -> Polynomial:
        self.meanings[len(self.unknowns)] = meaning
        return self.unknowns.add(low, high)

    def _can_write(self, polynomial: Polynomial) -> bool:
        return all(n in self.meanings and self.meanings[n].emit for n in polynomial.unknowns)

    def _open_size(self, array: SSAValue, axis: int) -> Polynomial:
        if (key := (array, axis)) not in self._made:

            def emit(builder: Builder) -> SSAValue:
                return builder.compute("memref.dim", array, builder.constant(axis))

            self._made[key] = self._add(Meaning([array], emit), 0, MAX_ELEMENTS)
        return self._made[key]

    def _unread(self, value: SSAValue) -> Polynomial:
        """Gives a meaning to each unknown that reading the value adds."""
        first = len(self.unknowns)
        found = super()._unread(value)
        if not self._can_write(found):
            if found != Polynomial.unknown(len(self.unknowns) - 1):
                found = self.unknowns.add(*self.interval(found))
            unknown, op = self.unknowns[-1], maker_of(value)
            unknown.range = clipped(unknown.range, self.limits(value))
            is_opaque = isinstance(op, arith.SelectOp) or not (unknown.lowers or unknown.uppers)
            meaning = Meaning([value], lambda builder: to_index(builder, value), is_opaque)
            self.meanings[len(self.unknowns) - 1] = meaning
        for number in range(first, len(self.unknowns)):
            self.meanings.setdefault(number, Meaning([value]))
        return found

    def _expand(self, value: SSAValue) -> Polynomial | None:
        if isinstance(value, BlockArgument):
            return self._counter(value)
        if isinstance(op := value.owner, memref.DimOp):
            axis, rank = constant_of(op.index), len(getattr(op.source.type, "shape", ()))
            return self.size(op.source, axis) if axis in range(rank) else None
        return super()._expand(value)

    def _may_wrap(self, op: Operation, result: Polynomial, facts: Facts) -> bool:
        """An operand fits its type, even where its polynomial's range does not show that."""
        if self._can_write(result):
            is_exact = never_wraps(op) or not can_wrap(op)
        else:
            is_exact = isinstance(op, arith.MinSIOp | arith.MaxSIOp)
        return not is_exact and super()._may_wrap(op, result, facts)

    def _floored(
        self, a: Polynomial, b: Polynomial, facts: Facts, *, is_remainder: bool
    ) -> Polynomial:
        if not (b.is_constant and self._can_write(a)):
            return super()._floored(a, b, facts, is_remainder=is_remainder)
        quotient = self.quotient(a, b.constant)
        return a - quotient * b if is_remainder else quotient

    def _counter(self, counter: BlockArgument) -> Polynomial | None:
        if (bounds := range_of(counter)) is None:
            return None
        lower, upper, step = map(self.read, bounds)
        (low, _), (least, high) = self.interval(lower), self.interval(upper)
        if is_unsigned(maker_of(counter)) and min(low, least) < 0:
            return None
        meaning = Meaning([counter], lambda builder: to_index(builder, counter))
        name = self._add(meaning, *clipped((low, high - 1), self.limits(counter)))
        unknown = self.unknowns[-1]
        unknown.lowers, unknown.uppers = [lower], [upper - 1]
        if step.is_constant and step.constant > 1:
            steps = self.quotient(name - lower, step.constant)
            unknown.zeros.append(name - lower - steps * step.constant)
        return name
