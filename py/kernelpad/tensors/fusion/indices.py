"""Subscripts as polynomials over counters, which can be split and merged after they are used."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Index, constant_of

Point = Sequence[Polynomial]
Range = tuple[float, float]
ZERO = Polynomial.of(0)


@dataclass(frozen=True, eq=False)
class Counter:
    extent: Index


@dataclass(frozen=True, eq=False)
class Division:
    dividend: Polynomial
    divisor: int
    is_remainder: bool


Unknown = Counter | Division | SSAValue


class Indices:
    def __init__(self) -> None:
        self.unknowns: list[Unknown] = []
        self._known: dict[Hashable, Polynomial] = {}
        self._meanings: dict[int, Polynomial] = {}  # Of counters that were split or merged.

    def counter(self, extent: Index) -> Polynomial:
        return ZERO if extent == 1 else self._add(Counter(extent))

    def given(self, index: Index) -> Polynomial:
        """A number that is the same at all points."""
        if (number := constant_of(index)) is not None:
            return Polynomial.of(number)
        assert isinstance(index, SSAValue)
        return self._once(index, index)

    def apply(self, expression: AffineExpr, point: Point) -> Polynomial:
        if isinstance(expression, AffineDimExpr):
            return point[expression.position]
        if isinstance(expression, AffineConstantExpr):
            return Polynomial.of(expression.value)
        assert isinstance(expression, AffineBinaryOpExpr)
        a, b = self.apply(expression.lhs, point), self.apply(expression.rhs, point)
        match expression.kind:
            case AffineBinaryOpKind.Add:
                return a + b
            case AffineBinaryOpKind.Mul:
                return a * b
            case AffineBinaryOpKind.CeilDiv:
                a += b.constant - 1
        return self.divide(a, b.constant)[expression.kind == AffineBinaryOpKind.Mod]

    def divide(self, dividend: Polynomial, divisor: int) -> tuple[Polynomial, Polynomial]:
        """Splits a counter in two where that makes the quotient and the remainder linear."""
        while True:
            dividend = self.resolve(dividend)
            rest = Polynomial({m: c for m, c in dividend.terms.items() if c % divisor or not m})
            low, high = self.range(rest)
            if math.isfinite(high - low) and low // divisor == high // divisor:
                remainder = rest - int(low // divisor) * divisor
                return (dividend - remainder).divided_by(divisor) or ZERO, remainder
            if not self._split_within(rest, divisor):
                quotient, remainder = (
                    self._once((dividend.key, divisor, which), Division(dividend, divisor, which))
                    for which in (False, True)
                )
                return quotient, remainder

    def merge(self, old: Sequence[int], new: Sequence[int]) -> None:
        self._meanings |= {a: _unknown(b) for a, b in zip(old, new, strict=True)}

    def resolve(self, index: Polynomial) -> Polynomial:
        """In terms of the counters that there are now."""
        while stale := self._meanings.keys() & index.unknowns:
            for number in stale:
                index += index.coefficient(number) * (self._meanings[number] - _unknown(number))
        return index

    def key(self, point: Point) -> Hashable:
        return tuple(self.resolve(index).key for index in point)

    def parts(self, counters: Point) -> list[int]:
        """The counters that these have become, slowest first."""
        resolved = (self.resolve(counter).terms.items() for counter in counters)
        return [m[0] for terms in resolved for m, _ in sorted(terms, key=lambda term: -term[1])]

    def extent(self, counter: int) -> Index:
        unknown = self.unknowns[counter]
        assert isinstance(unknown, Counter)
        return unknown.extent

    def counters_in(self, point: Point) -> set[int]:
        found = set[int]()
        for number in (n for index in point for n in self.resolve(index).unknowns):
            if isinstance(unknown := self.unknowns[number], Division):
                found |= self.counters_in([unknown.dividend])
            elif isinstance(unknown, Counter):
                found.add(number)
        return found

    def is_linear(self, point: Point) -> bool:
        numbers = (n for index in point for n in self.resolve(index).unknowns)
        return not any(isinstance(self.unknowns[number], Division) for number in numbers)

    def range(self, index: Polynomial) -> Range:
        low = high = 0.0
        for monomial, coefficient in self.resolve(index).terms.items():
            if len(monomial) > 1:
                return -math.inf, math.inf
            ends = self._range_of(self.unknowns[monomial[0]]) if monomial else (1, 1)
            low += min(end * coefficient for end in ends)
            high += max(end * coefficient for end in ends)
        return low, high

    def _range_of(self, unknown: Unknown) -> Range:
        if isinstance(unknown, Counter):
            return 0, unknown.extent - 1 if isinstance(unknown.extent, int) else math.inf
        if not isinstance(unknown, Division):
            return -math.inf, math.inf
        if unknown.is_remainder:
            return 0, unknown.divisor - 1
        low, high = (
            end // unknown.divisor if math.isfinite(end) else end
            for end in self.range(unknown.dividend)
        )
        return low, high

    def _split_within(self, index: Polynomial, divisor: int) -> bool:
        for monomial, coefficient in index.terms.items():
            unknown = self.unknowns[monomial[0]] if len(monomial) == 1 else None
            if not isinstance(unknown, Counter) or not isinstance(unknown.extent, int):
                continue
            inner, is_inexact = divmod(divisor, abs(coefficient))
            if not is_inexact and 1 < inner < unknown.extent and unknown.extent % inner == 0:
                slow, fast = self.counter(unknown.extent // inner), self.counter(inner)
                self._meanings[monomial[0]] = slow * inner + fast
                return True
        return False

    def _add(self, unknown: Unknown) -> Polynomial:
        self.unknowns.append(unknown)
        return _unknown(len(self.unknowns) - 1)

    def _once(self, key: Hashable, unknown: Unknown) -> Polynomial:
        if key not in self._known:
            self._known[key] = self._add(unknown)
        return self._known[key]


def _unknown(number: int) -> Polynomial:
    return Polynomial({(number,): 1})
