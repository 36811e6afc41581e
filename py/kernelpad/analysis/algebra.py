"""Reads index values as polynomials over the values that they are computed from, and back.

This reading holds however the arithmetic wraps, so it needs no ranges. `integers.py` has those.
"""

from collections.abc import Callable

from xdsl.ir import SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Builder, Index, constant_of, producer

RING = {
    "arith.addi": Polynomial.__add__,
    "arith.subi": Polynomial.__sub__,
    "arith.muli": Polynomial.__mul__,
}
_MAX_DEPTH, _MAX_TERMS = 24, 12


def write(builder: Builder, polynomial: Polynomial, unknown: Callable[[int], Index]) -> Index:
    """Emits the sum, largest coefficient first and the constant last, as people write it."""
    total: Index = 0
    terms = sorted(polynomial.terms.items(), key=lambda term: (-len(term[0]), -term[1]))
    for monomial, coefficient in terms:
        product: Index = 1
        for number in monomial:
            product = builder.mul(product, unknown(number))
        if coefficient < 0 and total != 0:
            total = builder.sub(total, builder.mul(product, -coefficient))
        else:
            total = builder.add(total, builder.mul(product, coefficient))
    return total


class Algebra:
    def __init__(self, looks_through: Callable[[SSAValue], bool] = lambda value: True) -> None:
        self.unknowns: list[SSAValue] = []
        self._looks_through = looks_through
        self._known: dict[SSAValue, Polynomial] = {}

    def read(self, value: Index, depth: int = 0) -> Polynomial:
        if isinstance(value, int):
            return Polynomial.of(value)
        if value not in self._known:
            self._known[value] = self._expand(value, depth) or self._unknown(value)
        return self._known[value]

    def write(self, builder: Builder, polynomial: Polynomial) -> Index:
        return write(builder, polynomial, self.unknowns.__getitem__)

    def _expand(self, value: SSAValue, depth: int) -> Polynomial | None:
        if (number := constant_of(value)) is not None:
            return Polynomial.of(number)
        op = producer(value, *RING)
        if op is None or depth == _MAX_DEPTH or not self._looks_through(value):
            return None
        result = RING[op.name](*(self.read(operand, depth + 1) for operand in op.operands))
        return result if len(result.terms) <= _MAX_TERMS else None

    def _unknown(self, value: SSAValue) -> Polynomial:
        self.unknowns.append(value)
        return Polynomial.unknown(len(self.unknowns) - 1)
