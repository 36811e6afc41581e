"""Index arithmetic as polynomials, which shows what is contiguous, aligned or shared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

Monomial = tuple[int, ...]  # The numbers of the unknowns that are multiplied, in order.


@dataclass(frozen=True)
class Polynomial:
    terms: dict[Monomial, int]

    @staticmethod
    def of(value: "int | Polynomial") -> "Polynomial":
        return value if isinstance(value, Polynomial) else Polynomial({(): value} if value else {})

    @staticmethod
    def unknown(number: int) -> "Polynomial":
        return Polynomial({(number,): 1})

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def is_constant(self) -> bool:
        return not any(self.terms)

    @property
    def key(self) -> frozenset[tuple[Monomial, int]]:
        return frozenset(self.terms.items())

    @property
    def unknowns(self) -> set[int]:
        return {unknown for monomial in self.terms for unknown in monomial}

    def __add__(self, other: "int | Polynomial") -> "Polynomial":
        return self._plus(other, 1)

    def __sub__(self, other: "int | Polynomial") -> "Polynomial":
        return self._plus(other, -1)

    def _plus(self, other: "int | Polynomial", sign: int) -> "Polynomial":
        terms = self.terms.copy()
        for monomial, c in other.terms.items() if isinstance(other, Polynomial) else [((), other)]:
            if total := terms.get(monomial, 0) + c * sign:
                terms[monomial] = total
            else:
                terms.pop(monomial, None)
        return Polynomial(terms)

    def __mul__(self, other: "int | Polynomial") -> "Polynomial":
        return _collect(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms.items()
            for right, b in Polynomial.of(other).terms.items()
        )

    def divided_by(self, divisor: int) -> "Polynomial | None":
        """None unless every coefficient is a multiple of the divisor."""
        if any(coefficient % divisor for coefficient in self.terms.values()):
            return None
        return Polynomial({monomial: c // divisor for monomial, c in self.terms.items()})

    def divide(self, divisor: "Polynomial") -> tuple["Polynomial", "Polynomial"]:
        """A quotient and the remainder, from the terms that the divisor's longest term divides."""
        lead = max(divisor.terms, key=_rank)
        quotient, rest = Polynomial({}), self
        while lead:
            for monomial in sorted(rest.terms, key=_rank, reverse=True):
                times, left = divmod(rest.terms[monomial], divisor.terms[lead])
                if not left and (factors := _without(monomial, lead)) is not None:
                    term = Polynomial({factors: times})
                    quotient, rest = quotient + term, rest - term * divisor
                    break
            else:
                break
        return quotient, rest

    def coefficient(self, unknown: int) -> "Polynomial":
        """What the unknown is multiplied by."""
        return self.divide(Polynomial.unknown(unknown))[0]

    def renamed(self, rename: Callable[[int], int]) -> "Polynomial":
        return _collect((tuple(sorted(map(rename, m))), c) for m, c in self.terms.items())


def _rank(monomial: Monomial) -> tuple[int, Monomial]:
    return len(monomial), monomial


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for factor in factors:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    return Polynomial({monomial: c for monomial, c in sums.items() if c})
