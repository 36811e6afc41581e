"""How far a function's subscripts go into an array, so that a default array is large enough."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from kernelpad.ir.scalars import value_of

Span = tuple[int, int] | None  # The least and the most that a number may be, if that is known.
_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.trunci")
_MAX_DEPTH = 24


class Reach:
    def __init__(self, numbers: Mapping[SSAValue, int]) -> None:
        self._spans: dict[SSAValue, Span] = {value: (n, n) for value, n in numbers.items()}

    def size_for(self, array: SSAValue, axis: int) -> int:
        """The least that holds each subscript whose range follows from the numbers."""
        size = 0
        for use in array.uses:
            op: Any = use.operation
            if op.name in ("affine.load", "affine.store") and op.memref is array:
                span = self._apply(op.subscripts, op.inputs, 0)[axis]
            elif op.name in ("memref.load", "memref.store") and op.memref is array:
                span = self._span(op.indices[axis], 0)
            else:
                continue
            size = max(size, span[1] + 1) if span else size
        return size

    def _span(self, value: SSAValue, depth: int) -> Span:
        if depth == _MAX_DEPTH:
            return None
        if value not in self._spans:
            is_argument = isinstance(value, BlockArgument)
            self._spans[value] = (self._counter if is_argument else self._result)(value, depth + 1)
        return self._spans[value]

    def _counter(self, value: Any, depth: int) -> Span:
        loop, at = value.block.parent_op(), value.index
        if loop.name == "affine.for" and at == 0:
            lowers, uppers = (self._apply(map, inputs, depth) for map, inputs in loop.split()[:2])
        elif loop.name == "scf.for" and at == 0:
            lowers, uppers = [self._span(loop.lb, depth)], [self._span(loop.ub, depth)]
        elif loop.name == "scf.parallel":
            lowers = [self._span(loop.lowerBound[at], depth)]
            uppers = [self._span(loop.upperBound[at], depth)]
        else:
            return None
        firsts, ends = [span[0] for span in lowers if span], [span[1] for span in uppers if span]
        return (max(firsts), min(ends) - 1) if firsts and len(ends) == len(uppers) else None

    def _result(self, value: Any, depth: int) -> Span:
        op: Operation = value.op
        if op.name == "arith.constant":
            number = value_of(op.properties["value"])
            return (number, number) if isinstance(number, int) else None
        if op.name == "affine.apply":
            return self._apply(value.op.map.data, op.operands, depth)[0]
        if op.name in _CASTS:
            return self._span(op.operands[0], depth)
        if op.name not in ("arith.addi", "arith.subi", "arith.muli"):
            return None
        a, b = (self._span(operand, depth) for operand in op.operands)
        if op.name == "arith.muli":
            return _times(a, b)
        return _plus(a, b if op.name == "arith.addi" else _times(b, (-1, -1)))

    def _apply(self, map: AffineMap, inputs: Sequence[SSAValue], depth: int) -> list[Span]:
        def span_of(part: AffineExpr) -> Span:
            match part:
                case AffineConstantExpr():
                    return part.value, part.value
                case AffineDimExpr():
                    return self._span(inputs[part.position], depth)
                case AffineSymExpr():
                    return self._span(inputs[map.num_dims + part.position], depth)
                case AffineBinaryOpExpr(kind=AffineBinaryOpKind.Add):
                    return _plus(span_of(part.lhs), span_of(part.rhs))
                case AffineBinaryOpExpr(kind=AffineBinaryOpKind.Mul):
                    return _times(span_of(part.lhs), span_of(part.rhs))
            return None

        return [span_of(result) for result in map.results]


def _plus(a: Span, b: Span) -> Span:
    return a and b and (a[0] + b[0], a[1] + b[1])


def _times(a: Span, b: Span) -> Span:
    """A product past 64 bits would wrap."""
    corners = [x * y for x in a or () for y in b or ()]
    return (min(corners), max(corners)) if corners and max(map(abs, corners)) < 2**63 else None
