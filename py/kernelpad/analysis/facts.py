"""What is known of some integers at one place in a program, and what follows from it."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from kernelpad.analysis.inequalities import may_hold
from kernelpad.analysis.intervals import Interval, interval_of, scaled
from kernelpad.analysis.polynomial import Polynomial

_MAX_ROWS = 32


@dataclass(eq=False)
class Unknown:
    """With what is true of it wherever it is defined."""

    range: Interval
    lowers: list[Polynomial] = field(default_factory=list)  # Bounds, in earlier unknowns.
    uppers: list[Polynomial] = field(default_factory=list)
    definitions: list[Polynomial] = field(default_factory=list)  # None of these is negative.
    zeros: list[Polynomial] = field(default_factory=list)


class Unknowns(list[Unknown]):
    def add(self, low: int, high: int) -> Polynomial:
        self.append(Unknown((low, max(low, high))))
        return Polynomial.unknown(len(self) - 1)

    def define_last(self, *nonnegatives: Polynomial) -> None:
        self[-1].definitions += nonnegatives

    def range_of(self, number: int) -> Interval:
        return self[number].range

    def nonnegatives_of(self, number: int) -> list[Polynomial]:
        unknown, name = self[number], Polynomial.unknown(number)
        rows = [name - each for each in unknown.lowers] + [each - name for each in unknown.uppers]
        return rows + unknown.definitions + [z * sign for z in unknown.zeros for sign in (1, -1)]


@dataclass(frozen=True)
class Facts:
    unknowns: Unknowns
    given: tuple[Polynomial, ...] = ()  # None of these is negative.
    nonzero: tuple[Polynomial, ...] = ()
    is_impossible: bool = False
    # What `given` says of each unknown, and of each sum of them that it names.
    _narrowed: dict[Hashable, Interval] = field(default_factory=dict)

    def bounds(self, polynomial: Polynomial) -> Interval:
        """Quick, and not always the tightest."""
        low, high = interval_of(polynomial, self.unknowns.range_of, self._narrowed.get)
        if self._narrowed and len(polynomial.terms) > 1:
            key, scale = _direction(polynomial)
            if (known := self._narrowed.get(key)) is not None:
                a, b = scaled(known, scale)
                low, high = max(low, a + polynomial.constant), min(high, b + polynomial.constant)
        return low, max(low, high)

    def note(self, polynomial: Polynomial, interval: Interval) -> None:
        """Has `bounds` know, in place, the range of a polynomial that is not constant."""
        key, scale = _direction(polynomial)
        a, b = (end - polynomial.constant for end in interval[:: 1 if scale > 0 else -1])
        self._narrowed[key] = -(-a // scale), b // scale

    def assuming(self, nonnegatives: Iterable[Polynomial]) -> "Facts":
        facts = self
        for polynomial in nonnegatives:
            low, high = facts.bounds(polynomial)
            if high < 0 or facts.is_impossible:
                return Facts(self.unknowns, is_impossible=True)
            if low < 0:
                given = (*facts.given, polynomial)
                facts = Facts(self.unknowns, given, self.nonzero, False, facts._narrowed.copy())
                facts.note(polynomial, (0, high))
        return facts

    def assuming_nonzero(self, polynomial: Polynomial) -> "Facts":
        low, high = self.bounds(polynomial)
        if low >= 0 or high <= 0:
            return self.assuming([(polynomial if low >= 0 else polynomial * -1) - 1])
        nonzero = (*self.nonzero, polynomial, polynomial * -1)
        return Facts(self.unknowns, self.given, nonzero, self.is_impossible, self._narrowed)

    def shows_nonzero(self, polynomial: Polynomial) -> bool:
        return (
            polynomial in self.nonzero
            or self.shows(polynomial - 1)
            or self.shows(polynomial * -1 - 1)
        )

    def shows_within(self, polynomial: Polynomial, size: Polynomial) -> bool:
        return self.shows(polynomial) and self.shows(size - polynomial - 1)

    def shows(self, nonnegative: Polynomial) -> bool:
        if self.is_impossible or self.bounds(nonnegative)[0] >= 0:
            return True
        if not (rows := self._related(nonnegative)):
            return False
        rows.append(nonnegative * -1 - 1)
        for monomial in {monomial for row in rows for monomial in row.terms if monomial}:
            low, high = self.bounds(term := Polynomial({monomial: 1}))
            rows += [term - low, term * -1 + high]
        return not may_hold([], rows)

    def _related(self, polynomial: Polynomial) -> list[Polynomial]:
        """The facts that tie its unknowns to others, the nearest first."""
        pool, seen = [*self.given], set[int]()
        for each in (polynomial, *self.given):
            waiting = [each]
            while waiting and len(pool) < 4 * _MAX_ROWS:
                for unknown in waiting.pop(0).unknowns - seen:
                    seen.add(unknown)
                    pool += (known := self.unknowns.nonnegatives_of(unknown))
                    waiting += known
        rows, reached = list[Polynomial](), polynomial.unknowns
        rest = [(row, unknowns) for row in pool if len(unknowns := row.unknowns) > 1]
        while len(rows) < _MAX_ROWS and (near := [pair for pair in rest if pair[1] & reached]):
            rest = [pair for pair in rest if not pair[1] & reached]
            rows += [row for row, _ in near]
            reached = reached.union(*(unknowns for _, unknowns in near))
        return rows[:_MAX_ROWS]


def _direction(polynomial: Polynomial) -> tuple[Hashable, int]:
    """A key that its multiples share, whatever their constants, and which multiple it is."""
    terms = sorted(term for term in polynomial.terms.items() if term[0])
    if len(terms) == 1:
        return terms[0]
    scale = math.gcd(*(c for _, c in terms)) * (1 if terms[0][1] > 0 else -1)
    return frozenset((monomial, c // scale) for monomial, c in terms), scale
