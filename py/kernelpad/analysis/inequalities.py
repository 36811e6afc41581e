"""Tells whether polynomial constraints may have an integer solution. Only "no" is certain.

Linear systems go through Fourier-Motzkin elimination, tightened to the integers at each step. A
product of unknowns counts as one more unknown, except that an equation of a flattened index,
`stride * q + r = 0`, is also split on the value of `q`.
"""

import math
from collections import Counter
from collections.abc import Sequence

from kernelpad.analysis.polynomial import Monomial, Polynomial

Row = dict[Monomial, int]
_MAX_ROWS = 160
_MAX_SPLITS = 4


def may_hold(zeros: Sequence[Polynomial], nonnegatives: Sequence[Polynomial]) -> bool:
    equations = [dict(each.terms) for each in zeros]
    rows = [dict(each.terms) for each in nonnegatives]
    return _substitute(equations, rows) and _eliminate(rows)


def may_hold_flattened(
    zeros: Sequence[Polynomial],
    nonnegatives: Sequence[Polynomial],
    strides: Sequence[Polynomial],
    splits: int = _MAX_SPLITS,
) -> bool:
    """As `may_hold`, given the polynomials that counters are multiplied by, the shortest first."""
    if not may_hold(zeros, nonnegatives):
        return False
    for position, equation in enumerate(zeros if splits else ()):
        for stride in strides:
            quotient, rest = equation.divide(stride)
            if quotient.is_constant or may_hold(zeros, [*nonnegatives, stride * -1 - 1]):
                continue
            others = [*zeros[:position], *zeros[position + 1 :]]
            slower = [q for each in strides if not (q := each.divide(stride)[0]).is_constant]
            # The stride is not negative, so |q| >= 2 makes |r| at least twice the stride.
            return any(
                may_hold(zeros, [*nonnegatives, quotient * sign - 2, rest * -sign - stride * 2])
                for sign in (1, -1)
            ) or any(
                may_hold_flattened(
                    [*others, quotient - q, rest + stride * q],
                    nonnegatives,
                    [*slower, *strides],
                    splits - 1,
                )
                for q in (0, 1, -1)
            )
    return True


def _combined(a: Row, times_a: int, b: Row, times_b: int) -> Row:
    total = {unknown: c * times_a for unknown, c in a.items()}
    for unknown, c in b.items():
        if value := total.get(unknown, 0) + c * times_b:
            total[unknown] = value
        else:
            total.pop(unknown, None)
    return total


def _substitute(equations: list[Row], rows: list[Row]) -> bool:
    """Solves each equation for one unknown, in place. False if one has no integer solution."""
    while equations:
        equation = equations.pop()
        divisor = math.gcd(*(c for unknown, c in equation.items() if unknown))
        constant = equation.get((), 0)
        if constant % divisor if divisor else constant:
            return False
        if not divisor:
            continue
        equation = {unknown: c // divisor for unknown, c in equation.items()}
        pivot = min((unknown for unknown in equation if unknown), key=lambda u: abs(equation[u]))
        size = equation[pivot]
        if abs(size) == 1:
            shift = {unknown: c * size for unknown, c in equation.items()}
        else:  # A step of Euclid's algorithm: a change of unknown that shrinks the coefficients.
            shift = {unknown: c // size for unknown, c in equation.items() if unknown != pivot}
            equations.append(equation)
        for system in (equations, rows):
            system[:] = [_combined(r, 1, shift, -r[pivot]) if pivot in r else r for r in system]
    return True


def _eliminate(rows: list[Row]) -> bool:
    while True:
        tightest: dict[frozenset[tuple[Monomial, int]], Row] = {}
        for row in rows:
            divisor = math.gcd(*(c for unknown, c in row.items() if unknown))
            if not divisor:
                if row.get((), 0) < 0:
                    return False
                continue
            if divisor > 1:
                row = {unknown: c // divisor for unknown, c in row.items()}
            key = frozenset(term for term in row.items() if term[0])
            if key not in tightest or row.get((), 0) < tightest[key].get((), 0):
                tightest[key] = row
        rows = list(tightest.values())
        if not rows or len(rows) > _MAX_ROWS:
            return True
        pivot = _cheapest(rows)
        above = [row for row in rows if row.get(pivot, 0) < 0]
        below = [row for row in rows if row.get(pivot, 0) > 0]
        rows = [row for row in rows if pivot not in row]
        rows += [_combined(a, b[pivot], b, -a[pivot]) for a in above for b in below]


def _cheapest(rows: Sequence[Row]) -> Monomial:
    """An unknown whose elimination makes few rows, and if possible loses no precision."""
    signs: Counter[tuple[Monomial, bool]] = Counter()
    scaled: set[tuple[Monomial, bool]] = set()
    for row in rows:
        for unknown, c in row.items():
            if unknown:
                signs[unknown, c > 0] += 1
                if abs(c) > 1:
                    scaled.add((unknown, c > 0))

    def cost(unknown: Monomial) -> tuple[bool, int, int]:
        sides = (unknown, True), (unknown, False)
        pairs = signs[sides[0]] * signs[sides[1]]
        return pairs > 0, len(scaled.intersection(sides)), pairs

    return min((unknown for unknown, _ in signs), key=cost)
