"""What a driver can know of a float: the terms that add up to it, and how it was made."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from xdsl.ir import SSAValue

# Traits, as plain bits, since a Flag would take most of the analysis's time.
SUM, PRODUCT, CONVERSION = 1, 2, 4  # The last op, where a driver can still undo its rounding.
OPEN = SUM | PRODUCT | CONVERSION
LITERAL = 8  # That op has a constant operand.
ORDERED = 16  # That op lacks fastmath<reassoc>.
ROUNDED = 32  # There is such an op, though a guard may hide it.
RESIDUE = 64  # It comes of a cancellation, so every rounding on its way counts.

FIXED = 0  # Among terms: some constant or parameter, which a driver may fold with any other.
_MAX_TERMS = 256  # Keeps the work linear.

Terms = dict[int, float]  # Coefficients by name. NaN is one that only the run knows.


class Rank(IntEnum):
    CONSTANT = 0
    PARAMETER = 1
    TABLE = 2  # Loaded from a constant place.
    VARYING = 3


@dataclass(slots=True, eq=False)
class Form:
    """One lane of a value."""

    name: int  # The same for equal values, and negated for opposite ones.
    terms: Terms  # Itself, its terms, and each partial sum between: any of them may cancel.
    rank: Rank = Rank.VARYING
    traits: int = 0
    parts: Sequence["Form"] = ()
    result: SSAValue | None = None  # Of the op that rounds it.
    number: float | None = None


class Names:
    def __init__(self) -> None:
        self._names: dict[Hashable, int] = {}

    def of(self, *key: Hashable) -> int:
        return self._names.setdefault(key, len(self._names) + 1)

    def fresh(self) -> int:
        return self.of(object())

    def of_sum(self, a: int, b: int) -> int:
        if abs(a) > abs(b):
            a, b = b, a
        return self.of("+", a, b) if a > 0 else -self.of("+", -a, -b)

    def of_product(self, a: int, b: int) -> int:
        name = self.of("*", *sorted((abs(a), abs(b))))
        return name if a * b > 0 else -name


def include(terms: Terms, name: int, coefficient: float = 1) -> Terms:
    terms[abs(name)] = coefficient if name > 0 else -coefficient
    return terms


def leaf(name: int, rank: Rank = Rank.VARYING) -> Form:
    return Form(name, include({FIXED: math.nan} if rank <= Rank.PARAMETER else {}, name), rank)


def constant(names: Names, number: float) -> Form:
    name = names.of("constant", abs(number))
    form = leaf(-name if number < 0 else name, Rank.CONSTANT)
    form.number = number
    if number == 0:
        form.terms = {}
    return form


def negated(x: Form) -> Form:
    terms = {name: -coefficient for name, coefficient in x.terms.items()}
    return Form(-x.name, terms, x.rank, x.traits, (x,), None, x.number and -x.number)


def merged(a: Terms, b: Terms) -> Terms:
    terms = a | b
    for name in a.keys() & b.keys():
        terms[name] = a[name] + b[name]
        if terms[name] == 0:
            del terms[name]
    return _trimmed(terms)


def _trimmed(terms: Terms) -> Terms:
    if len(terms) <= _MAX_TERMS:
        return terms
    items, kept = [*terms.items()], _MAX_TERMS // 3
    return dict(items[:kept] + items[-kept:])


def whole_terms(x: Form) -> Terms:
    """Those that it has just once, unscaled."""
    return {name: c for name, c in x.terms.items() if c == 1 or c == -1}


def one_of(name: int, options: Sequence[Form]) -> Form:
    """Only whole terms pass a choice, or the fused steps of a stencil would be one great sum."""
    terms, traits = Terms(), 0
    for option in options:
        terms |= whole_terms(option)
        traits |= option.traits
        if FIXED in option.terms:
            terms[FIXED] = math.nan
    rank = max(option.rank for option in options)
    return Form(name, include(_trimmed(terms), name), rank, traits, options)


def guarded(x: Form) -> Form:
    """It keeps its whole terms: to take one away again still leaves a residue."""
    rank = max(x.rank, Rank.PARAMETER)
    return Form(x.name, whole_terms(x), rank, x.traits & ~(OPEN | LITERAL), (x,))
