"""Interval arithmetic: what a polynomial may be, given what each of its unknowns may be."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from kernelpad.analysis.polynomial import Monomial, Polynomial

Interval = tuple[int, int]  # The least and the most.
End = TypeVar("End", int, float)  # A float may be infinite.


def signed(bits: int) -> Interval:
    return -(1 << bits - 1), (1 << bits - 1) - 1


def is_within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def hull(intervals: Sequence[Interval]) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def clipped(interval: Interval, limits: Interval) -> Interval:
    low, high = (min(max(end, limits[0]), limits[1]) for end in interval)
    return low, high


def scaled(interval: tuple[End, End], times: int) -> tuple[End, End]:
    low, high = interval
    return (low * times, high * times) if times > 0 else (high * times, low * times)


def interval_of(
    polynomial: Polynomial,
    range_of: Callable[[int], tuple[End, End]],
    known: Callable[[Monomial], tuple[End, End] | None] = lambda monomial: None,
) -> tuple[End, End]:
    """`known` may give a narrower range for an unknown, or for a product of them."""
    low = high = polynomial.constant
    for monomial, coefficient in polynomial.terms.items():
        if monomial:
            a, b = scaled(_product(monomial, range_of, known), coefficient)
            low, high = low + a, high + b
    return cast("tuple[End, End]", (low, high))


def _product(
    monomial: Monomial,
    range_of: Callable[[int], tuple[End, End]],
    known: Callable[[Monomial], tuple[End, End] | None],
) -> tuple[End, End]:
    if (found := known(monomial)) is not None:
        return found
    if len(monomial) == 1:
        return range_of(monomial[0])
    first, rest = (_product(part, range_of, known) for part in (monomial[:1], monomial[1:]))
    corners = [a and b and a * b for a in first for b in rest]  # Zero times infinity is zero.
    return min(corners), max(corners)
