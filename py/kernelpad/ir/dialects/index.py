"""The index dialect, which xDSL lacks. Each op has a twin in arith, which lowering swaps in."""

from typing import Self

from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Data, Operation, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect, Pure

from kernelpad.ir.dialects.syntax import define_ops, parse_operands, show
from kernelpad.ir.traits import Divides, declare
from kernelpad.ir.types import INDEX

BINARY_TWINS = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{
        f"{name}{sign}": f"{name}{sign}i"
        for name in ("div", "ceildiv", "rem", "max", "min", "shr")
        for sign in "su"
    },
    "floordivs": "floordivsi",
}


@irdl_attr_definition
class PredicateAttr(Data[str], SpacedOpaqueSyntaxAttribute):
    name = "index.cmp_predicate"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_keyword_in(CMPI_COMPARISON_OPERATIONS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


class _Binary(IRDLOperation):
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)
    assembly_format = "$lhs `,` $rhs attr-dict"


class _Cast(IRDLOperation):
    input = operand_def(IntegerType | IndexType)
    result = result_def(IntegerType | IndexType)
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "index.constant"
    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(IRDLOperation):
    name = "index.bool.constant"
    value = prop_def(BoolAttr)
    result = result_def(i1)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    name = "index.sizeof"
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"


@irdl_op_definition
class CmpOp(IRDLOperation):
    name = "index.cmp"
    pred = prop_def(PredicateAttr)
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(
            properties={"pred": PredicateAttr(PredicateAttr.parse_parameter(parser))},
            operands=parse_operands(parser, INDEX),
            attributes=parser.parse_optional_attr_dict(),
            result_types=[i1],
        )

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.pred.data}(", self.operands, ")")


_DIVISIONS = [name for name in BINARY_TWINS if "div" in name or "rem" in name]
ATTRIBUTES = [PredicateAttr]
OPS: list[type[Operation]] = [
    ConstantOp,
    BoolConstantOp,
    SizeOfOp,
    CmpOp,
    *declare(define_ops(_Binary, "index", *_DIVISIONS), NoMemoryEffect(), Divides()),
    *declare(define_ops(_Binary, "index", *sorted({*BINARY_TWINS} - {*_DIVISIONS})), Pure()),
    *define_ops(_Cast, "index", "casts", "castu"),
]
