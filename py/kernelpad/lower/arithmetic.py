"""Turns index ops and affine expressions into arith."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from kernelpad.ir.builder import Builder, replace, walk
from kernelpad.ir.dialects import index
from kernelpad.ir.scalars import value_of
from kernelpad.ir.types import INTEGER_BITS
from kernelpad.lower.expansions import expand_rare_form

_CASTS = {"index.casts": "arith.index_cast", "index.castu": "arith.index_castui"}
_OPERATORS = {
    AffineBinaryOpKind.Add: "arith.addi",
    AffineBinaryOpKind.Mul: "arith.muli",
    AffineBinaryOpKind.FloorDiv: "arith.floordivsi",
    AffineBinaryOpKind.CeilDiv: "arith.ceildivsi",
}


def lower_arithmetic(module: ModuleOp) -> None:
    for op in walk(module):
        if op.name.startswith("index."):
            replace(op, [_lower_index(Builder.before(op), op)])
        elif op.name == "math.sincos":
            builder = Builder.before(op)
            replace(op, [builder.compute(f"math.{f}", *op.operands) for f in ("sin", "cos")])
        else:
            expand_rare_form(op)


def _lower_index(builder: Builder, op: Operation) -> SSAValue:
    type = op.results[0].type
    match op:
        case index.ConstantOp() | index.BoolConstantOp():
            return builder.constant(value_of(op.value), type)
        case index.SizeOfOp():
            return builder.constant(INTEGER_BITS["index"])
        case index.CmpOp():
            return builder.compare(op.pred.data, op.lhs, op.rhs)
    if op.name in _CASTS:
        source = op.operands[0]
        return (
            source if source.type == type else builder.compute(_CASTS[op.name], source, type=type)
        )
    twin = index.BINARY_TWINS[op.name.removeprefix("index.")]
    return builder.compute(f"arith.{twin}", *op.operands)


def lower_expression(
    builder: Builder, root: AffineExpr, dimensions: Sequence[SSAValue], symbols: Sequence[SSAValue]
) -> SSAValue:
    def lower(expression: AffineExpr) -> SSAValue:
        match expression:
            case AffineConstantExpr():
                return builder.constant(expression.value)
            case AffineDimExpr():
                return dimensions[expression.position]
            case AffineSymExpr():
                return symbols[expression.position]
        assert isinstance(expression, AffineBinaryOpExpr)
        kind, a = expression.kind, lower(expression.lhs)
        if kind == AffineBinaryOpKind.Add and (negated := _negated(expression.rhs)):
            return builder.compute("arith.subi", a, lower(negated))
        if kind == AffineBinaryOpKind.Mod:
            return floor_divide(builder, a, lower(expression.rhs))[1]
        return builder.compute(_OPERATORS[kind], a, lower(expression.rhs))

    return lower(root)


def floor_divide(builder: Builder, a: SSAValue, b: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The quotient and the remainder, which unlike that of remsi is never negative."""
    quotient = builder.compute("arith.floordivsi", a, b)
    return quotient, builder.compute("arith.subi", a, builder.compute("arith.muli", quotient, b))


def _negated(term: AffineExpr) -> AffineExpr | None:
    """The `x` of `x * -1`."""
    match term:
        case AffineBinaryOpExpr(AffineBinaryOpKind.Mul, x, AffineConstantExpr(-1)):
            return x
    return None
