"""Rare forms of arith ops, written with the common ones so that no later stage meets them."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IntegerAttr, IntegerType, i1, i64
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, named, replace
from kernelpad.ir.scalars import ROUNDING_MODES
from kernelpad.ir.types import FLOAT_BITS, INDEX, scalar_of


def expand_rare_form(op: Operation) -> None:
    """Leaves any other op as it is."""
    if op.name == "arith.truncf" and "roundingmode" in op.properties:
        mode = ROUNDING_MODES[cast(IntegerAttr, op.properties["roundingmode"]).value.data]
        values = [_truncate(Builder.before(op), op, mode)]
    elif op.name == "arith.addui_extended" and op.operands[0].type == INDEX:
        values = _add_with_carry(Builder.before(op), *op.operands)
    elif op.name == "arith.subui_extended":
        builder = Builder.before(op)
        values = [builder.compute("arith.subi", *op.operands), builder.compare("ult", *op.operands)]
    else:
        return
    replace(op, [named(new, old.name_hint) for new, old in zip(values, op.results, strict=True)])


def _add_with_carry(builder: Builder, a: SSAValue, b: SSAValue) -> Sequence[SSAValue]:
    total = builder.compute("arith.addi", a, b)
    return [total, builder.compare("ult", total, a)]


def _truncate(builder: Builder, op: Operation, mode: str) -> SSAValue:
    x, type = op.operands[0], op.results[0].type
    if mode == "to_nearest_away":  # The lowest bit breaks a tie, and can change nothing else.
        odd = builder.compute("arith.ori", _bits(builder, x), 1)
        nudged = builder.compute("arith.bitcast", odd, type=x.type)
        x = builder.compute("arith.select", builder.compute("math.isfinite", x, type=i1), nudged, x)
    nearest = builder.compute("arith.truncf", x, type=type)
    if mode.startswith("to_nearest"):
        return nearest

    # Where the nearest lies on the wrong side, its neighbour is one away in the bits.
    bits = _bits(builder, nearest)
    back = builder.compute("arith.extf", nearest, type=x.type)
    if mode == "toward_zero":
        x, back = (builder.compute("math.absf", each) for each in (x, back))
        step = -1
    else:
        up, down = (builder.constant(each, bits.type) for each in (1, -1))
        steps = (down, up) if mode == "upward" else (up, down)
        step = builder.compute("arith.select", builder.compare("slt", bits, 0), *steps)
    predicate = CMPF_COMPARISON_OPERATIONS.index("olt" if mode == "upward" else "ogt")
    is_past = builder.compute("arith.cmpf", back, x, type=i1, predicate=IntegerAttr(predicate, i64))
    neighbour = builder.compute(
        "arith.bitcast", builder.compute("arith.addi", bits, step), type=type
    )
    return builder.compute("arith.select", is_past, neighbour, nearest)


def _bits(builder: Builder, x: SSAValue) -> SSAValue:
    return builder.compute("arith.bitcast", x, type=IntegerType(FLOAT_BITS[scalar_of(x)]))
