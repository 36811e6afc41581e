"""How far a function's subscripts go into an array, so that a default array is large enough."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from xdsl.ir import BlockArgument, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.reader import Reader, maker_of
from kernelpad.analysis.trips import range_of


class _UnboundedError(Exception):
    """The value does not follow from the numbers."""


class Reach(Reader):
    def __init__(self, numbers: Mapping[SSAValue, int]) -> None:
        super().__init__()
        self.values |= {value: Polynomial.of(number) for value, number in numbers.items()}

    def size_for(self, array: SSAValue, axis: int) -> int:
        """The least that holds each subscript whose range follows from the numbers."""
        size = 0
        for use in array.uses:
            op: Any = use.operation
            with suppress(_UnboundedError):
                if op.name in ("affine.load", "affine.store") and op.memref is array:
                    subscript = self._apply(op.subscripts.results[axis], op.subscripts, op.inputs)
                elif op.name in ("memref.load", "memref.store") and op.memref is array:
                    subscript = self.read(op.indices[axis])
                else:
                    continue
                size = max(size, self.interval(subscript)[1] + 1)
        return size

    def any(self, value: SSAValue) -> Polynomial:
        raise _UnboundedError

    def _expand(self, value: SSAValue) -> Polynomial | None:
        op: Any = maker_of(value)
        if op.name == "affine.apply":
            return self._apply(op.map.data.results[0], op.map.data, op.operands)
        if not isinstance(value, BlockArgument):
            return super()._expand(value)
        if bounds := range_of(value):
            lowers, uppers = [self.read(bounds[0])], [self.read(bounds[1])]
        elif op.name == "affine.for" and value.index == 0:
            lowers, (first, end) = [], op.split()[:2]
            for expression in first[0].results:
                with suppress(_UnboundedError):
                    lowers.append(self._apply(expression, *first))
            uppers = [self._apply(expression, *end) for expression in end[0].results]
        else:
            return None
        if not lowers:
            return None
        low = max(self.interval(lower)[0] for lower in lowers)
        return self.between(low, min(self.interval(upper)[1] for upper in uppers) - 1)

    def _apply(self, part: AffineExpr, map: AffineMap, inputs: Sequence[SSAValue]) -> Polynomial:
        match part:
            case AffineConstantExpr():
                return Polynomial.of(part.value)
            case AffineDimExpr():
                return self.read(inputs[part.position])
            case AffineSymExpr():
                return self.read(inputs[map.num_dims + part.position])
            case AffineBinaryOpExpr(kind=AffineBinaryOpKind.Add | AffineBinaryOpKind.Mul):
                a, b = (self._apply(side, map, inputs) for side in (part.lhs, part.rhs))
                return a + b if part.kind == AffineBinaryOpKind.Add else a * b
        raise _UnboundedError
