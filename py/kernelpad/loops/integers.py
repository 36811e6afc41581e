"""Reads integer values as polynomials over unknowns, and knows what bounds each unknown.

A sum or product is read as one only if it cannot wrap: the ranges show that, or a guard tests it.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import product

from xdsl.dialects import memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Builder, Index, constant_of, producer
from kernelpad.ir.dialects.memref import kept_axes, mixed, slice_of
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.types import INDEX, INTEGER_BITS, MAX_ELEMENTS, scalar_of, shape_of
from kernelpad.loops import EXACT
from kernelpad.loops.shapes import range_of

Interval = tuple[int, int]

_RING = {"addi": Polynomial.__add__, "subi": Polynomial.__sub__, "muli": Polynomial.__mul__}
_SIGNED_CASTS = ("index_cast", "extsi", "trunci")
_UNSIGNED_CASTS = ("index_castui", "extui")
_SMALL = 1 << 12  # An end of a range that is nearer than this may stand in for a bound.
_MAX_DEPTH, _MAX_TERMS, _MAX_CHOICES = 24, 16, 8


@dataclass(eq=False)
class Unknown:
    sources: Sequence[SSAValue] | None  # It changes only when one of these does; None: at will.
    emit: Callable[[Builder], SSAValue]  # Computes it as an index, where its sources are defined.
    range: Interval
    _: KW_ONLY
    lowers: list[Polynomial] = field(default_factory=list)
    uppers: list[Polynomial] = field(default_factory=list)
    facts: list[Polynomial] = field(default_factory=list)  # None of these is negative.
    zeros: list[Polynomial] = field(default_factory=list)
    is_opaque: bool = False


def bits_of(value: SSAValue) -> int:
    return INTEGER_BITS[scalar_of(value)]


def _limits(bits: int) -> Interval:
    return -(1 << bits - 1), (1 << bits - 1) - 1


def _within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def to_index(builder: Builder, value: SSAValue, cast: str = "arith.index_cast") -> SSAValue:
    return value if value.type == INDEX else builder.compute(cast, value, type=INDEX)


class Integers:
    """Good only until the IR that it has read changes."""

    def __init__(self) -> None:
        self.unknowns: list[Unknown] = []
        self._known: dict[Hashable, Polynomial] = {}

    def read(self, value: Index, depth: int = 0) -> Polynomial:
        if isinstance(value, int):
            return Polynomial.of(value)
        if value not in self._known:
            found = self._expand(value, depth + 1) if depth < _MAX_DEPTH else None
            self._known[value] = self._opaque(value) if found is None else found
        return self._known[value]

    def is_opaque(self, value: SSAValue) -> bool:
        """True if it is read as an unknown of its own, of which only a range is known."""
        return self.read(value) is self._known.get(("opaque", value))

    def interval(self, polynomial: Polynomial) -> Interval:
        low = high = 0
        for monomial, coefficient in polynomial.terms.items():
            ends = [coefficient]
            for unknown in map(self.unknowns.__getitem__, monomial):
                corners = [a * b for a, b in product(ends, unknown.range)]
                ends = [min(corners), max(corners)]
            low, high = low + ends[0], high + ends[-1]
        return low, high

    def fits(self, polynomial: Polynomial, bits: int) -> bool:
        return _within(self.interval(polynomial), _limits(bits))

    def size(self, array: SSAValue, axis: int, depth: int = 0) -> Polynomial:
        while (size := shape_of(array.type)[axis]) is None:
            op = array.owner
            if isinstance(op, memref.AllocOp | memref.AllocaOp):
                return self.read(mixed(op.memref.type.get_shape(), op.dynamic_sizes)[axis], depth)
            if isinstance(op, memref.SubviewOp):
                return self.read(slice_of(op)[1][kept_axes(op)[axis]], depth)
            cast = producer(array, "memref.cast")
            if cast is None or not hasattr(cast.operands[0].type, "shape"):
                return self._open_size(array, axis)
            array = cast.operands[0]
        return Polynomial.of(size)

    def quotient(self, dividend: Polynomial, divisor: int) -> Polynomial:
        """Rounded down."""
        if (whole := dividend.divided_by(divisor)) is not None:
            return whole
        if dividend.is_constant:
            return Polynomial.of(dividend.constant // divisor)
        if (key := (dividend.key, divisor)) not in self._known:
            low, high = self.interval(dividend)
            parts = [self.unknowns[number].sources for number in dividend.unknowns]
            unknown = Unknown(
                None if None in parts else [source for part in parts for source in part or ()],
                lambda at: at.compute(
                    "arith.floordivsi", at.value(self.write(at, dividend)), divisor
                ),
                (low // divisor, high // divisor),
            )
            rest = dividend - self.add(key, unknown) * divisor
            unknown.facts += [rest, rest * -1 + (divisor - 1)]
        return self._known[key]

    def highest(
        self, polynomial: Polynomial, moves: Callable[[Unknown], bool]
    ) -> Polynomial | None:
        """An upper bound that is free of the unknowns that move; a constant if one is found."""
        choices, found = [polynomial], []
        while choices and len(choices) + len(found) <= _MAX_CHOICES:
            bound = choices.pop()
            # An unknown's own bounds have lower numbers, so this ends.
            last = max((u for u in bound.unknowns if moves(self.unknowns[u])), default=None)
            if last is None:
                found.append(bound)
            elif (times := bound.coefficient(last)).is_constant:
                unknown, is_rising = self.unknowns[last], times.constant > 0
                ends = unknown.uppers if is_rising else unknown.lowers
                if not ends and abs(end := unknown.range[is_rising]) <= _SMALL:
                    ends = [Polynomial.of(end)]
                choices += [bound + (end - Polynomial({(last,): 1})) * times for end in ends]
        return min(found, key=lambda each: (not each.is_constant, each.constant), default=None)

    def write(self, builder: Builder, polynomial: Polynomial) -> Index:
        total: Index = 0
        terms = sorted(polynomial.terms.items(), key=lambda term: (-len(term[0]), -term[1]))
        for monomial, coefficient in terms:
            term: Index = 1
            for unknown in monomial:
                term = builder.mul(term, self.unknowns[unknown].emit(builder))
            total = builder.add(total, builder.mul(term, coefficient))
        return total

    def add(self, key: Hashable, unknown: Unknown) -> Polynomial:
        self.unknowns.append(unknown)
        self._known[key] = Polynomial({(len(self.unknowns) - 1,): 1})
        return self._known[key]

    def _name(self, value: SSAValue, range: Interval) -> Unknown:
        low, high = _limits(bits_of(value))
        clipped = max(low, range[0]), min(high, range[1])
        return Unknown([value], lambda builder: to_index(builder, value), clipped)

    def _opaque(self, value: SSAValue) -> Polynomial:
        if (key := ("opaque", value)) not in self._known:
            unknown = self._name(value, _own_range(value))
            unknown.is_opaque = True
            self.add(key, unknown)
        return self._known[key]

    def _open_size(self, array: SSAValue, axis: int) -> Polynomial:
        if (key := (array, axis)) not in self._known:

            def emit(builder: Builder) -> SSAValue:
                return builder.compute("memref.dim", array, builder.constant(axis))

            self.add(key, Unknown([array], emit, (0, MAX_ELEMENTS)))
        return self._known[key]

    def _expand(self, value: SSAValue, depth: int) -> Polynomial | None:
        if bits_of(value) == 1:
            return None
        if (number := constant_of(value)) is not None:
            return Polynomial.of(number)
        if isinstance(value, BlockArgument):
            return self._counter(value, depth)
        op = value.owner
        assert isinstance(op, Operation)
        if isinstance(op, memref.DimOp):
            axis, rank = constant_of(op.index), len(getattr(op.source.type, "shape", ()))
            return self.size(op.source, axis, depth) if axis in range(rank) else None
        dialect, _, name = op.name.partition(".")
        if dialect != "arith" or any(scalar_of(each) not in INTEGER_BITS for each in op.operands):
            return None
        divisor = constant_of(op.operands[-1])
        if name in _RING:
            return self._checked(op, _RING[name](*(self.read(o, depth) for o in op.operands)))
        if name in ("minsi", "maxsi"):
            return self._extreme(value, [self.read(o, depth) for o in op.operands], name == "minsi")
        if name == "select":
            return self._selected(op, depth)
        if name in _SIGNED_CASTS + _UNSIGNED_CASTS:
            return self._cast(op, name in _UNSIGNED_CASTS, depth)
        if len(op.operands) != 2 or divisor is None or divisor <= 0:
            return None
        if name in ("shli", "shrsi", "shrui"):
            if divisor >= bits_of(value):
                return None
            divisor = 1 << divisor
        if name == "shli":
            return self._checked(op, self.read(op.operands[0], depth) * divisor)
        return self._divided(name, self.read(op.operands[0], depth), divisor)

    def _checked(self, op: Operation, result: Polynomial) -> Polynomial | None:
        is_exact = EXACT in op.attributes or self.fits(result, bits_of(op.results[0]))
        return result if is_exact and len(result.terms) <= _MAX_TERMS else None

    def _selected(self, op: Operation, depth: int) -> Polynomial | None:
        """If the ranges decide it, as in the sign tests of a lowered `mod` or `floordiv`."""
        test = producer(op.operands[0], "arith.cmpi")
        if test is None or (predicate := predicate_of(test))[0] != "s":
            return None
        if bits_of(test.operands[0]) == 1:
            return None
        less, more = (self._range(operand, depth) for operand in test.operands)
        if predicate[1] == "g":
            less, more = more, less
        gap = predicate[2] == "t"
        holds = less[1] + gap <= more[0]
        if not holds and less[0] + gap <= more[1]:
            return None
        return self.read(op.operands[1 if holds else 2], depth)

    def _range(self, value: SSAValue, depth: int) -> Interval:
        """A remainder's is narrower than its polynomial shows."""
        op = producer(value, "arith.remsi")
        divisor = (op and constant_of(op.operands[1])) or 0
        if op and divisor > 0 and self.interval(self.read(op.operands[0], depth))[0] >= 0:
            return 0, divisor - 1
        return self.interval(self.read(value, depth))

    def _cast(self, op: Operation, is_unsigned: bool, depth: int) -> Polynomial | None:
        source = op.operands[0]
        polynomial, bits = self.read(source, depth), bits_of(source)
        may_be_negative = EXACT not in op.attributes and self.interval(polynomial)[0] < 0
        if bits == 1 or (is_unsigned and may_be_negative):
            return None
        if bits <= bits_of(op.results[0]):
            return polynomial
        return self._checked(op, polynomial)

    def _divided(self, name: str, dividend: Polynomial, divisor: int) -> Polynomial | None:
        if name in ("floordivsi", "shrsi"):
            return self.quotient(dividend, divisor)
        if name == "ceildivsi":
            return self.quotient(dividend + (divisor - 1), divisor)
        if name == "andi" and (divisor + 1).bit_count() == 1:
            return dividend - self.quotient(dividend, divisor + 1) * (divisor + 1)
        if self.interval(dividend)[0] < 0:
            return None
        if name in ("divsi", "divui", "shrui"):
            return self.quotient(dividend, divisor)
        if name in ("remsi", "remui"):
            return dividend - self.quotient(dividend, divisor) * divisor
        return None

    def _extreme(self, value: SSAValue, parts: list[Polynomial], is_least: bool) -> Polynomial:
        pick = min if is_least else max
        a, b = map(self.interval, parts)
        unknown = self._name(value, (pick(a[0], b[0]), pick(a[1], b[1])))
        (unknown.uppers if is_least else unknown.lowers).extend(parts)
        return self.add(value, unknown)

    def _counter(self, counter: BlockArgument, depth: int) -> Polynomial | None:
        if (bounds := range_of(counter)) is None:
            return None
        lower, upper, step = (self.read(bound, depth) for bound in bounds)
        loop = counter.block.parent_op()
        (low, _), (least, high) = self.interval(lower), self.interval(upper)
        if isinstance(loop, scf.ForOp) and UNSIGNED in loop.attributes and min(low, least) < 0:
            return None
        unknown = self._name(counter, (low, max(low, high - 1)))
        unknown.lowers, unknown.uppers = [lower], [upper - 1]
        name = self.add(counter, unknown)
        if step.is_constant and step.constant > 1:
            steps = self.quotient(name - lower, step.constant)
            unknown.zeros.append(name - lower - steps * step.constant)
        return name


def _own_range(value: SSAValue) -> Interval:
    """What the op that makes a value says of it, whatever its operands are."""
    bits = bits_of(value)
    op = producer(value, "arith.extui", "arith.index_castui")
    if op and (source := bits_of(op.operands[0])) < bits:
        return 0, (1 << source) - 1
    op = producer(value, "arith.remui", "arith.remsi", "arith.andi")
    if op and (limit := constant_of(op.operands[1]) or 0) > 0:
        top = limit - (op.name != "arith.andi")
        return -top * (op.name == "arith.remsi"), top
    return _limits(bits)


def closure(integers: Integers, polynomials: Iterable[Polynomial]) -> list[int]:
    """The unknowns of these polynomials, and of all that is known about them."""
    found = list({unknown for each in polynomials for unknown in each.unknowns})
    for number in found:
        unknown = integers.unknowns[number]
        for each in (*unknown.lowers, *unknown.uppers, *unknown.facts, *unknown.zeros):
            found += each.unknowns.difference(found)
    return found
