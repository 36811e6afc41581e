"""Index arithmetic as polynomials, which shows what is contiguous, aligned or shared."""

from collections.abc import Iterable
from dataclasses import dataclass

Monomial = tuple[int, ...]  # The numbers of the unknowns that are multiplied, in order.


@dataclass(frozen=True)
class Polynomial:
    terms: dict[Monomial, int]

    @staticmethod
    def of(value: "int | Polynomial") -> "Polynomial":
        return value if isinstance(value, Polynomial) else _collect([((), value)])

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def is_constant(self) -> bool:
        return not any(self.terms)

    @property
    def key(self) -> frozenset[tuple[Monomial, int]]:
        return frozenset(self.terms.items())

    def __add__(self, other: "int | Polynomial") -> "Polynomial":
        return _collect([*self.terms.items(), *Polynomial.of(other).terms.items()])

    def __sub__(self, other: "int | Polynomial") -> "Polynomial":
        return self + other * -1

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


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    return Polynomial({monomial: c for monomial, c in sums.items() if c})
