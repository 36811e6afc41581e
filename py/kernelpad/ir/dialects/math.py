"""The math ops, with those of MLIR 22 that xDSL lacks."""

from typing import ClassVar

from xdsl.dialects import math
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.traits import NoMemoryEffect, Pure

from kernelpad.ir.dialects.builtin import booleans_like, elementwise
from kernelpad.ir.dialects.syntax import define_ops, parse_flags
from kernelpad.ir.traits import Raises, declare

_TAIL = "(`fastmath` `` $fastmath^)? attr-dict `:` type($operand)"


class _FloatOp(IRDLOperation):
    T: ClassVar = VarConstraint("T", math.floatingPointLike)
    operand = operand_def(T)
    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))
    traits = traits_def(Pure())
    assembly_format = f"$operand {_TAIL}"


class _Classification(_FloatOp):
    result = result_def(i1)


def _parse_classification(cls: type[Operation], parser: Parser) -> Operation:
    name = parser.parse_unresolved_operand()
    attributes = parse_flags(parser)
    parser.parse_punctuation(":")
    operand = parser.resolve_operand(name, parser.parse_type())
    types = [booleans_like(operand.type)]
    return cls.create(operands=[operand], result_types=types, attributes=attributes)


@irdl_op_definition
class ErfcOp(_FloatOp):
    name = "math.erfc"
    result = result_def(_FloatOp.T)


@irdl_op_definition
class SinCosOp(_FloatOp):
    name = "math.sincos"
    sin = result_def(_FloatOp.T)
    cos = result_def(_FloatOp.T)


@irdl_op_definition
class ClampFOp(_FloatOp):
    name = "math.clampf"
    operand = operand_def(_FloatOp.T)  # Again, so that it comes first.
    low = operand_def(_FloatOp.T)
    high = operand_def(_FloatOp.T)
    result = result_def(_FloatOp.T)
    assembly_format = f"$operand `to` ` ` `[` $low `,` $high `]` {_TAIL}"


OPS: list[type[Operation]] = [
    *math.Math.operations,
    ErfcOp,
    SinCosOp,
    ClampFOp,
    elementwise(math.FPowIOp),
    *(
        elementwise(op, parse=classmethod(_parse_classification))
        for op in define_ops(_Classification, "math", "isnan", "isinf", "isfinite", "isnormal")
    ),
]
declare([math.IPowIOp], NoMemoryEffect(), Raises())
