"""Where algebra on real numbers would change a float result by more than rounding.

Each method takes the forms of an op's operands, notes which values need a guard, and gives the
form of the result. A plain sum and a multiply that feeds an add are left to the driver.
"""

import math
from collections.abc import Collection, Sequence

from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.ir.traits import allows
from kernelpad.legalize.guards.forms import (
    CONVERSION,
    FIXED,
    LITERAL,
    OPEN,
    ORDERED,
    PRODUCT,
    RESIDUE,
    ROUNDED,
    SUM,
    Form,
    Names,
    Rank,
    Terms,
    constant,
    guarded,
    include,
    leaf,
    merged,
    negated,
    whole_terms,
)

_SPREAD = 8  # Coefficients of one sign, and within this ratio of each other, merge harmlessly.
_MAX_FACTORED = 8  # Terms of a sum that are followed through a product.
_ADDS = ("arith.addf", "arith.subf", "math.fma")


def may_reassociate(op: Operation) -> bool:
    return allows(op, "reassoc")


class Hazards:
    def __init__(self, names: Names) -> None:
        self.values: dict[SSAValue, None] = {}  # To be hidden from all their users.
        self.twins: dict[Operation, None] = {}  # Whose last operand must seem unlike the others.
        self.fused: dict[Operation, None] = {}  # Each an fma that recovers its product's error.
        self._names = names
        self._one = constant(names, 1.0).name

    def add(self, op: Operation, a: Form, b: Form) -> Form:
        return self._sum(op, a, b, op.operands)

    def subtract(self, op: Operation, a: Form, b: Form) -> Form:
        return self._sum(op, a, negated(b), op.operands)

    def fma(self, op: Operation, a: Form, b: Form, c: Form) -> Form:
        product = self.multiply(op, a, b)
        product.result = None
        if not may_reassociate(op):
            if product.name == -c.name:
                self.fused[op] = None
            elif not c.traits & OPEN and self._meet(product, c) != ([], False):
                self.twins[op] = None
        return self._sum(op, product, c, (None, op.operands[2]))

    def multiply(self, op: Operation, a: Form, b: Form) -> Form:
        if not _is_power(a, b) and not _is_power(b, a):
            a, b = self._factor(op, 0, a, b), self._factor(op, 1, b, a)
        return self._product(op, a, b)

    def divide(self, op: Operation, a: Form, b: Form) -> Form:
        if abs(a.name) == abs(b.name):
            self._tell_apart(op)
        a = self._factor(op, 0, a, b)
        if b.traits & (PRODUCT | RESIDUE):
            b = self.hide(op, op.operands[1], b)
        inverse = leaf(self._names.of("1/", abs(b.name)) * (1 if b.name > 0 else -1), b.rank)
        inverse.traits, inverse.number = b.traits & RESIDUE, b.number and 1 / b.number
        return self._product(op, a, inverse)

    def compare(self, op: Operation, a: Form, b: Form) -> None:
        """Drivers move terms and factors across: a + b == a would be b == 0."""
        cancelled, folds = self._meet(a, negated(b))
        self._freeze(op, (a, b), cancelled)
        for value, x in zip(op.operands, (a, b), strict=True):
            if folds or x.traits & LITERAL or _square_root(x):
                self.hide(op, value, x)

    def call(self, op: Operation, arguments: Sequence[Form]) -> None:
        """The library's functions are inlined, and have constants of their own."""
        for value, x in zip(op.operands, arguments, strict=True):
            if x.traits & LITERAL or (x.traits & PRODUCT and op.name.endswith("sqrt")):
                self.hide(op, value, x)

    def to_integer(self, op: Operation, x: Form) -> None:
        if x.traits & CONVERSION:
            self.hide(op, op.operands[0], x)

    def hide(self, user: Operation, value: SSAValue | None, x: Form) -> Form:
        if value is None or not x.traits & OPEN or _is_licensed(x, may_reassociate(user)):
            return x
        self.values[value] = None
        return guarded(x)

    def _sum(self, op: Operation, a: Form, b: Form, values: Sequence[SSAValue | None]) -> Form:
        cancelled, folds = self._meet(a, b)
        traits = self._traits(op, SUM, a, b)
        if a.name == -b.name:
            self._tell_apart(op)
        if cancelled and (a.traits | b.traits) & ROUNDED:
            self._freeze(op, (a, b), cancelled)
            traits |= RESIDUE
        is_delicate = folds or traits & RESIDUE
        if is_delicate or _is_offset(a) or _could_factor(op, a, b):
            a = self.hide(op, values[0], a)
        if is_delicate or _is_offset(b):
            b = self.hide(op, values[1], b)
        self._keep_lerp(op, a, b)
        self._keep_lerp(op, b, a)
        name = self._names.of_sum(a.name, b.name)
        terms = include(merged(a.terms, b.terms), name)
        return Form(name, terms, max(a.rank, b.rank), traits, (a, b), op.results[0])

    def _meet(self, a: Form, b: Form) -> tuple[list[int], bool]:
        """The terms that cancel in a + b, and whether any other coefficients must not fold."""
        cancelled, folds = [], False
        for name in a.terms.keys() & b.terms.keys() if a.name != b.name else ():
            p, q = a.terms[name], b.terms[name]
            if p == -q:
                cancelled.append(name)
            elif not 1 / _SPREAD <= (p / q if q else 0) <= _SPREAD:
                folds = True  # With unlike signs, as in (a + a) - a, that could hide an overflow.
        return cancelled, folds

    def _freeze(self, op: Operation, operands: Sequence[Form], cancelled: Collection[int]) -> None:
        """Hides every rounding between the values that cancel and the op where they do."""
        waiting = [(x, may_reassociate(op)) for x in operands if cancelled]
        seen: set[Form] = set()
        while waiting:
            x, is_free = waiting.pop()
            if x in seen:
                continue
            seen.add(x)
            if x.result is not None:
                if not _is_licensed(x, is_free):
                    self.values[x.result] = None
                is_free = not x.traits & ORDERED
                if abs(x.name) in cancelled or x.terms.keys().isdisjoint(cancelled):
                    continue
            waiting += [(part, is_free) for part in x.parts]

    def _tell_apart(self, op: Operation) -> None:
        """x - x is not 0 for every x. The printer guards it where the two are one value."""
        if op.operands[0] is not op.operands[1] and not may_reassociate(op):
            self.twins[op] = None

    def _keep_lerp(self, op: Operation, start: Form, step: Form) -> None:
        """a + t * (b - a) may become a * (1 - t) + b * t, which is noise for a large t."""
        while step.result is None and len(step.parts) == 1 and step.traits & PRODUCT:
            step = step.parts[0]
        if step.traits & PRODUCT and step.result is not None:
            for gap, t in (step.parts, step.parts[::-1]):
                is_gap = gap.traits & SUM and any(x.name == -start.name for x in gap.parts)
                if is_gap and (t.number is None or abs(t.number) > 1):
                    self.hide(op, gap.result, gap)

    def _factor(self, op: Operation, position: int, x: Form, other: Form) -> Form:
        """A regrouped product may overflow, and a distributed one loses an exact difference."""
        distributes = FIXED in x.terms and (other.rank <= Rank.PARAMETER or self._one in x.terms)
        if x.traits & (PRODUCT | RESIDUE) or (x.traits & SUM and distributes):
            return self.hide(op, op.operands[position], x)
        return x

    def _product(self, op: Operation, a: Form, b: Form) -> Form:
        name, terms = self._names.of_product(a.name, b.name), Terms()
        for x, weight in ((a, b), (b, a)):
            if weight.rank < x.rank or _is_offset(weight):
                include(terms, x.name, math.nan if weight.number is None else weight.number)
            if x.traits & SUM and len(x.terms) <= _MAX_FACTORED:  # For w * (a + b) - w * a.
                for term, sign in whole_terms(x).items():
                    include(terms, self._names.of_product(term, weight.name), sign)
        if (rank := max(a.rank, b.rank)) <= Rank.PARAMETER:
            terms[FIXED] = math.nan
        traits = self._traits(op, PRODUCT, a, b)
        return Form(name, include(terms, name), rank, traits, (a, b), op.results[0])

    def _traits(self, op: Operation, kind: int, a: Form, b: Form) -> int:
        traits = kind | ROUNDED | (a.traits | b.traits) & RESIDUE
        if (a.rank == Rank.CONSTANT and a.terms) or (b.rank == Rank.CONSTANT and b.terms):
            traits |= LITERAL
        return traits if may_reassociate(op) else traits | ORDERED


def _is_licensed(x: Form, is_user_free: bool) -> bool:
    """As in LLVM, two ops are rearranged only if both allow it."""
    return is_user_free and not x.traits & ORDERED


def _is_offset(x: Form) -> bool:
    """Drivers move a sum's constant outwards, though x - 1 may be exact and x + y - 1 is not."""
    return x.traits & (SUM | LITERAL) == SUM | LITERAL


def _is_power(x: Form, base: Form) -> bool:
    """True of base * base times base, or times itself, whose grouping cannot matter."""
    root = _square_root(x)
    return root is not None and not x.traits & RESIDUE and base.name in (root.name, x.name)


def _square_root(x: Form) -> Form | None:
    is_square = x.traits & PRODUCT and x.result and x.parts[0].name == x.parts[1].name
    return x.parts[0] if is_square else None


def _could_factor(op: Operation, a: Form, b: Form) -> bool:
    """w * x + w * y is written so that x + y cannot overflow, unless it is part of a longer sum."""
    if not a.traits & b.traits & PRODUCT or _factors(a).isdisjoint(_factors(b)):
        return False
    is_carried = any(isinstance(operand, BlockArgument) for operand in op.operands)
    return not is_carried and all(use.operation.name not in _ADDS for use in op.results[0].uses)


def _factors(x: Form) -> set[int]:
    while len(x.parts) == 1:
        x = x.parts[0]
    return {abs(part.name) for part in x.parts}
