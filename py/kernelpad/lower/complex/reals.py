"""Floats in the IR, with Python's operators, so that a formula reads as one."""

import math
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IntegerAttr, i1, i64
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder


def _operator(name: str, *, reflected: bool = False) -> Any:
    if reflected:
        return lambda self, other: self.like(other).apply(name, self)
    return lambda self, other: self.apply(name, other)


def _comparison(predicate: str) -> Any:
    number = IntegerAttr(CMPF_COMPARISON_OPERATIONS.index(predicate), i64)
    return lambda self, other: self.apply("arith.cmpf", other, type=i1, predicate=number)


@dataclass(frozen=True, eq=False)
class Real:
    """Or an `i1`, which is what a comparison gives. `flags` go on each sum and product."""

    builder: Builder
    value: SSAValue
    flags: dict[str, Any]

    def like(self, other: "Real | float") -> "Real":
        if isinstance(other, Real):
            return other
        return Real(self.builder, self.builder.constant(float(other), self.value.type), self.flags)

    def apply(self, name: str, *others: "Real | float", **details: Any) -> "Real":
        operands = [self.like(each).value for each in (self, *others)]
        if name in ("arith.addf", "arith.subf", "arith.mulf"):
            details |= self.flags
        return Real(self.builder, self.builder.compute(name, *operands, **details), self.flags)

    __add__, __radd__ = _operator("arith.addf"), _operator("arith.addf", reflected=True)
    __mul__, __rmul__ = _operator("arith.mulf"), _operator("arith.mulf", reflected=True)
    __truediv__, __rtruediv__ = _operator("arith.divf"), _operator("arith.divf", reflected=True)
    __sub__, __and__, __or__ = map(_operator, ("arith.subf", "arith.andi", "arith.ori"))
    __lt__, __gt__, equals, differs = map(_comparison, ("olt", "ogt", "oeq", "une"))

    def __neg__(self) -> "Real":
        return self.apply("arith.negf")

    def __abs__(self) -> "Real":
        return self.apply("math.absf")

    def is_infinite(self) -> "Real":
        return abs(self).equals(math.inf)

    def is_nan(self) -> "Real":
        return self.differs(self)

    def signed_as(self, other: "Real") -> "Real":
        return self.apply("math.copysign", other)


def where(condition: Real, yes: Real | float, no: Real | float) -> Real:
    """At least one of the two must be a `Real`, to give the type."""
    typed: Any = yes if isinstance(yes, Real) else no
    return condition.apply("arith.select", typed.like(yes), typed.like(no))
