"""The complex ops, with `powi`, which xDSL lacks."""

from typing import ClassVar

from xdsl.dialects import complex
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import IntegerType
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
from xdsl.traits import Pure

from kernelpad.ir.dialects.builtin import ComplexAttr


@irdl_op_definition
class PowiOp(IRDLOperation):
    name = "complex.powi"
    T: ClassVar = VarConstraint("T", complex.ComplexTypeConstr)
    lhs = operand_def(T)
    rhs = operand_def(IntegerType)
    result = result_def(T)
    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))
    traits = traits_def(Pure())
    assembly_format = (
        "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result) `,` type($rhs)"
    )


OPS: list[type[Operation]] = [*complex.Complex.operations, PowiOp]
ATTRIBUTES = [ComplexAttr]
