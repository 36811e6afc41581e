"""What each integer op makes of the ranges of its operands.

A value is a polynomial in signed unknowns. One that may have wrapped is a new unknown, of which
nothing is known. `ranges.py` goes forward through a function with this, and `reader.py` backward.
"""

from collections.abc import Sequence

from xdsl.dialects.arith import IntegerOverflowAttr, IntegerOverflowFlag
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.algebra import RING
from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.intervals import Interval, clipped, hull, is_within, signed
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Index, constant_of, producer
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.traits import may_overflow
from kernelpad.ir.types import INDEX, INTEGER_BITS, name_of, scalar_of

_OVERFLOW = "overflowFlags"
_CASTS = ("index_cast", "index_castui", "extsi", "extui", "trunci")
_DIVISIONS = ("divsi", "divui", "floordivsi", "ceildivsi", "ceildivui", "remsi", "remui")
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}
_MAX_TERMS, _MAX_TESTS = 16, 32

Case = tuple[Polynomial, Facts]  # A value, and what holds where it is the one that is taken.


def is_number(value: SSAValue) -> bool:
    """An i1 is not: it is read as a condition."""
    return INTEGER_BITS.get(name_of(value.type), 0) > 1


def bits_of(value: SSAValue) -> int:
    return INTEGER_BITS[scalar_of(value)]


def is_cast(op: Operation) -> bool:
    """From one width of integer to another."""
    return op.name.removeprefix("arith.") in _CASTS


def is_unsigned_cast(op: Operation) -> bool:
    return is_cast(op) and op.name.endswith("ui")


def can_wrap(op: Operation) -> bool:
    """True if some operands give a result that its type cannot hold."""
    if is_cast(op):
        return bits_of(op.operands[0]) > bits_of(op.results[0])
    return may_overflow(op) or op.name == "math.absi"


def never_wraps(op: Operation) -> bool:
    """True if it says `overflow<nsw>`: where it runs, its true result fits its type."""
    flags = op.get_attr_or_prop(_OVERFLOW)
    return isinstance(flags, IntegerOverflowAttr) and IntegerOverflowFlag.NSW in flags.data


def promise_no_wrap(op: Operation, holds: bool = True) -> None:
    """A cast has no such property, so there it is an attribute."""
    if _OVERFLOW in op.properties:
        op.properties[_OVERFLOW] = IntegerOverflowAttr([IntegerOverflowFlag.NSW] * holds)
    elif holds:
        op.attributes[_OVERFLOW] = IntegerOverflowAttr([IntegerOverflowFlag.NSW])
    else:
        op.attributes.pop(_OVERFLOW, None)


def relation_of(comparison: Operation, *, holds: bool) -> str:
    """The predicate that is true of an `arith.cmpi`'s operands, where it holds or does not."""
    predicate = predicate_of(comparison)
    return predicate if holds else predicate[:-2] + _OPPOSITE[predicate[-2:]]


def _modulus(op: Operation) -> SSAValue | None:
    """The `b` of `a - floor(a / b) * b`, which is how an affine `mod` is lowered."""
    product = producer(op.operands[-1], "arith.muli") if op.name == "arith.subi" else None
    quotient = product and producer(product.operands[0], "arith.floordivsi")
    if product and quotient and tuple(quotient.operands) == (op.operands[0], product.operands[1]):
        return product.operands[1]
    return None


class Integers:
    MAX_DEGREE = 3  # Of a result that is kept as a polynomial, and not only as a range.

    def __init__(self, unknowns: Unknowns, index_bits: int) -> None:
        self.unknowns, self._index_bits = unknowns, index_bits
        self.values: dict[SSAValue, Polynomial] = {}
        self.wrapped: set[Operation] = set()  # Those whose true result may not fit.

    def limits(self, value: SSAValue) -> Interval:
        return signed(self._index_bits if value.type == INDEX else bits_of(value))

    def read(self, value: Index) -> Polynomial:
        if isinstance(value, int):
            return Polynomial.of(value)
        if value not in self.values:
            number = constant_of(value)
            self.values[value] = self._unread(value) if number is None else Polynomial.of(number)
        return self.values[value]

    def any(self, value: SSAValue) -> Polynomial:
        return self.unknowns.add(*self.limits(value))

    def between(self, low: int, high: int) -> Polynomial:
        return Polynomial.of(low) if low == high else self.unknowns.add(low, high)

    def evaluate(self, op: Operation, facts: Facts) -> None:
        self.values[op.results[0]] = self.result_of(op, facts)

    def result_of(self, op: Operation, facts: Facts) -> Polynomial:
        found = self._exactly(op, facts)
        self.wrapped.discard(op)
        if found is not None and self._may_wrap(op, found, facts):
            self.wrapped.add(op)
        elif found is not None:
            is_long = len(found.terms) > _MAX_TERMS or any(
                len(m) > self.MAX_DEGREE for m in found.terms
            )
            return self.between(*facts.bounds(found)) if is_long else found
        return self.any(op.results[0])

    def given(self, facts: Facts, condition: SSAValue, holds: bool) -> Facts:
        waiting = [(condition, holds)]
        for condition, holds in waiting:
            op = producer(condition, "arith.cmpi", "arith.andi", "arith.ori", "arith.xori")
            if (truth := constant_of(condition)) is not None and bool(truth) != holds:
                return facts.assuming([Polynomial.of(-1)])
            if op is None or len(waiting) > _MAX_TESTS:
                continue
            if op.name == ("arith.andi" if holds else "arith.ori"):
                waiting += [(each, holds) for each in op.operands]
            elif op.name == "arith.xori" and constant_of(op.operands[1]) is not None:
                waiting.append((op.operands[0], holds != bool(constant_of(op.operands[1]))))
            elif op.name == "arith.cmpi" and is_number(op.operands[0]):
                facts = self._compared(facts, op, holds)
        return facts

    def one_of(self, cases: Sequence[Case]) -> Polynomial:
        """It keeps any order between the cases, so a clamp is known to be within its limits."""
        cases = [case for case in cases if not case[1].is_impossible] or cases[:1]
        if all(value == cases[0][0] for value, _ in cases):
            return cases[0][0]
        chosen = self.unknowns.add(*hull([facts.bounds(value) for value, facts in cases]))
        unknown = self.unknowns[-1]
        for limit, _ in cases:
            low, high = hull([facts.bounds(value - limit) for value, facts in cases])
            least, most = hull([facts.bounds(limit) for _, facts in cases])
            if low >= 0:
                unknown.lowers.append(limit)
                unknown.range = clipped(unknown.range, (least, unknown.range[1]))
            if high <= 0:
                unknown.uppers.append(limit)
                unknown.range = clipped(unknown.range, (unknown.range[0], most))
        return chosen

    def _unread(self, value: SSAValue) -> Polynomial:
        return self.any(value)

    def _may_wrap(self, op: Operation, result: Polynomial, facts: Facts) -> bool:
        return not is_within(facts.bounds(result), self.limits(op.results[0]))

    def _compared(self, facts: Facts, op: Operation, holds: bool) -> Facts:
        predicate, (a, b) = relation_of(op, holds=holds), map(self.read, op.operands)
        order = predicate[-2:]
        if order in ("eq", "ne"):
            return (
                facts.assuming([a - b, b - a]) if order == "eq" else facts.assuming_nonzero(a - b)
            )
        less, more = (a, b) if order[0] == "l" else (b, a)
        gap = more - less - (order[1] == "t")
        if predicate[0] == "s":
            return facts.assuming([gap])
        return facts.assuming([less, gap]) if facts.bounds(more)[0] >= 0 else facts

    def _exactly(self, op: Operation, facts: Facts) -> Polynomial | None:
        """The result before it wraps."""
        name, bits = op.name.partition(".")[2], self.limits(op.results[0])[1].bit_length() + 1
        if name == "select":
            sides = [self.given(facts, op.operands[0], holds) for holds in (True, False)]
            return self.one_of([*zip(map(self.read, op.operands[1:]), sides, strict=True)])
        if name in _CASTS and not is_number(op.operands[0]):
            return self.between(0, 1) if name.endswith("ui") else self.between(-1, 0)
        if not op.operands or not all(map(is_number, op.operands)):
            return None
        a, b = self.read(op.operands[0]), self.read(op.operands[-1])
        if (modulus := _modulus(op)) and facts.bounds(self.read(modulus))[0] > 0:
            return self._divided("remui", a, self.read(modulus), facts)
        if op.name in RING:
            return RING[op.name](a, b)
        (a_low, a_high), (b_low, b_high) = facts.bounds(a), facts.bounds(b)
        if name in _CASTS:
            source, target = map(bits_of, (*op.operands, *op.results))
            is_changed = name.endswith("ui") and a_low < 0 and source < target
            return self.between(0, (1 << source) - 1) if is_changed else a
        if name.endswith("ui") and a_low < 0 and name in (*_DIVISIONS, "shrui"):
            if op.results[0].type == INDEX and name != "remui":
                return None
            a = self.between(0, (1 << bits) - 1)
        match name:
            case "shli" if b_low < 0 or b_high >= bits:
                return self.between(0, 1 << bits)
            case "shli":
                return a * self.between(1 << b_low, 1 << b_high)
            case "shrsi" | "shrui" if b_low >= 0 and b_high < bits:
                return self._divided("floordivsi", a, self.between(1 << b_low, 1 << b_high), facts)
            case "andi" if b_low == b_high and (b_low + 1).bit_count() == 1 <= b_low:
                return self._divided("remui", a, Polynomial.of(b_low + 1), facts)
            case "minsi" | "maxsi" | "minui" | "maxui" if name[3] == "s" or min(a_low, b_low) >= 0:
                gap = b - a if name.startswith("min") else a - b
                return self.one_of([(a, facts.assuming([gap])), (b, facts.assuming([gap * -1]))])
            case "andi" | "minui" if max(a_low, b_low) >= 0:
                limits = [value for value, low in ((a, a_low), (b, b_low)) if low >= 0]
                least = self.unknowns.add(0, min(facts.bounds(limit)[1] for limit in limits))
                self.unknowns.define_last(*(limit - least for limit in limits))
                return least
            case "ori" | "xori" if min(a_low, b_low) >= 0:
                return self.between(0, (1 << max(a_high, b_high).bit_length()) - 1)
            case "absi":
                return self.one_of([(each, facts.assuming([each])) for each in (a, a * -1)])
            case "ctlz" | "cttz" | "ctpop":
                return self.between(0, bits_of(op.results[0]))
        if name in _DIVISIONS and b_low > 0:
            return self._divided(name, a, b, facts)
        ends = _magnitude(name, facts.bounds(a), (b_low, b_high))
        limits = self.limits(op.results[0])
        return self.between(*ends) if ends and ends != limits and is_within(ends, limits) else None

    def _divided(self, name: str, a: Polynomial, b: Polynomial, facts: Facts) -> Polynomial:
        """By a positive number."""
        if name.startswith("ceil"):
            a += b - 1
        (low, high), (least, most) = facts.bounds(a), facts.bounds(b)
        if low < 0 and name == "remsi":
            return self.between(max(low, 1 - most), max(0, min(high, most - 1)))
        if low < 0 and name == "divsi":
            first, last = _quotients((low, high), (least, most))
            return self.between(first, last + (high < 0))
        return self._floored(a, b, facts, is_remainder=name.startswith("rem"))

    def _floored(
        self, a: Polynomial, b: Polynomial, facts: Facts, *, is_remainder: bool
    ) -> Polynomial:
        (low, high), (least, most) = facts.bounds(a), facts.bounds(b)
        whole = a.divided_by(least) if least == most else None
        quotient = whole or self.between(*_quotients((low, high), (least, most)))
        rest = a - quotient * b
        if whole or quotient.is_constant:
            return rest if is_remainder else quotient
        if not is_remainder:
            self.unknowns.define_last(rest, b - rest - 1, *[a - quotient] * (low >= 0))
            return quotient
        remainder = self.unknowns.add(0, most - 1 if low < 0 else min(high, most - 1))
        self.unknowns.define_last(rest - remainder, remainder - rest, b - remainder - 1)
        return remainder


def _quotients(dividends: Interval, divisors: Interval) -> Interval:
    corners = [dividend // divisor for dividend in dividends for divisor in divisors]
    return min(corners), max(corners)


def _magnitude(name: str, a: Interval, b: Interval) -> Interval | None:
    """A rough range, whatever the signs. A division by zero faults, so has no result to hold."""
    is_signed, far = not name.endswith("ui"), max(map(abs, a))
    if name in ("andi", "ori", "xori", "minui", "maxui"):
        reach = 1 << max(~min(a[0], b[0]), a[1], b[1], 0).bit_length()
        return -reach, reach - 1
    if name not in (*_DIVISIONS, "shrsi", "shrui") or (not is_signed and min(a[0], b[0]) < 0):
        return None
    if name.startswith("rem"):
        return clipped(hull([a, (0, 0)]), (-(limit := max(map(abs, b))), limit))
    return hull([a, (0, 0)]) if b[0] >= 0 or name.startswith("shr") else (-far, far)
