"""Turns the index and affine dialects into arith."""

from collections.abc import Sequence
from functools import reduce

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

from kernelpad.core.scalars import value_of
from kernelpad.core.types import INTEGER_BITS
from kernelpad.frontend import affine, index
from kernelpad.lower.builder import Builder, replace, walk

_CASTS = {"index.casts": "arith.index_cast", "index.castu": "arith.index_castui"}


def lower_arithmetic(module: ModuleOp) -> None:
    for op in walk(module):
        if op.name.startswith("index."):
            replace(op, [_lower_index(Builder.before(op), op)])
        elif isinstance(op, affine.MapOp):
            replace(op, [_lower_map(Builder.before(op), op)])
        elif op.name == "math.sincos":
            builder = Builder.before(op)
            replace(op, [builder.compute(f"math.{f}", *op.operands) for f in ("sin", "cos")])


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


def _lower_map(builder: Builder, op: affine.MapOp) -> SSAValue:
    map = op.map.data
    dimensions, symbols = op.inputs[: map.num_dims], op.inputs[map.num_dims :]
    values = [_lower_expression(builder, result, dimensions, symbols) for result in map.results]
    pick = "arith.minsi" if op.name == "affine.min" else "arith.maxsi"
    return reduce(lambda a, b: builder.compute(pick, a, b), values)


def _lower_expression(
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
        a, b = lower(expression.lhs), lower(expression.rhs)
        if expression.kind == AffineBinaryOpKind.Mod:  # Never negative, unlike remsi.
            whole = builder.compute("arith.muli", builder.compute("arith.floordivsi", a, b), b)
            return builder.compute("arith.subi", a, whole)
        name = {
            AffineBinaryOpKind.Add: "arith.addi",
            AffineBinaryOpKind.Mul: "arith.muli",
            AffineBinaryOpKind.FloorDiv: "arith.floordivsi",
            AffineBinaryOpKind.CeilDiv: "arith.ceildivsi",
        }[expression.kind]
        return builder.compute(name, a, b)

    return lower(root)
