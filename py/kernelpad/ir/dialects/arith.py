"""The arith ops, with those ops, flags and shaped types of MLIR 22 that xDSL lacks."""

import math
from typing import Any, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i32, i64
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect, Pure
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.builtin import ComplexAttr, SplatAttr, booleans_like, elementwise
from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.syntax import (
    parse_conversion,
    parse_fastmath,
    parse_flags,
    parse_names,
    show,
)
from kernelpad.ir.scalars import PREDICATES, ROUNDING_MODES
from kernelpad.ir.traits import Combiner, Divides, declare


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"
    traits = traits_def(Pure())


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    name = "arith.index_castui"
    input = operand_def(IntegerType | IndexType)
    result = result_def(IntegerType | IndexType)
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def verify_(self) -> None:
        if isinstance(self.input.type, IndexType) == isinstance(self.result.type, IndexType):
            raise VerifyException("exactly one of its two types must be index")


@extends(arith.TruncFOp)
class TruncFOp(IRDLOperation):
    name = "arith.truncf"
    input = operand_def(arith.floatingPointLike)
    result = result_def(arith.floatingPointLike)
    roundingmode = opt_prop_def(IntegerAttr)
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        mode = parser.parse_optional_keyword_in(ROUNDING_MODES)
        attributes = parse_flags(parser)
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("to")
        op = cls.create(
            operands=[operand], result_types=[parser.parse_type()], attributes=attributes
        )
        if mode:
            op.properties["roundingmode"] = IntegerAttr(ROUNDING_MODES.index(mode), i32)
        return op

    def print(self, printer: Printer) -> None:
        mode = f" {ROUNDING_MODES[self.roundingmode.value.data]}" if self.roundingmode else ""
        show(printer, " ", self.input, mode, " : ", self.input.type, " to ", self.result.type)

    def verify_(self) -> None:
        mode = self.roundingmode
        if mode is not None and mode.value.data not in range(len(ROUNDING_MODES)):
            raise VerifyException(f"its rounding mode must be one of {', '.join(ROUNDING_MODES)}")


class AddUIExtendedOp(arith.AddUIExtendedOp):
    def verify_(self) -> None:
        """xDSL's raises on index."""
        if self.overflow.type != (carry := booleans_like(self.lhs.type)):
            raise VerifyException(f"its carry must have the type {carry}")


class SubUIExtendedOp(AddUIExtendedOp):
    name = "arith.subui_extended"


class ConstantOp(arith.ConstantOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """Takes a value of any type, splats too, so that the type is what gets refused."""
        attributes = parser.parse_optional_attr_dict()
        value = parser.parse_attribute()
        if (type := getattr(value, "type", None)) is None:
            parser.raise_error(f"arith.constant needs a number and its type, not {value}")
        return cls.create(properties={"value": value}, attributes=attributes, result_types=[type])

    def verify_(self) -> None:
        if not isinstance(value := self.properties.get("value"), SplatAttr | ComplexAttr):
            super().verify_()
        elif self.operands or self.result_types != (value.type,):
            raise VerifyException(f"its value has the type {value.type}, and so must its result")


class SelectOp(arith.SelectOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parse_names(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        *condition, type = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_type
        )
        types = [*(condition or [IntegerType(1)]), type, type]
        operands = parser.resolve_operands(names, types, parser.pos)
        return cls.create(operands=operands, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        condition = () if isinstance(self.cond.type, IntegerType) else (self.cond.type, ", ")
        show(printer, " ", self.operands, " : ", *condition, self.result.type)

    def verify_(self) -> None:
        if isinstance(self.operands[0].type, IntegerType):
            super().verify_()
        elif self.operand_types != (booleans_like(type := self.result.type), type, type):
            raise VerifyException(f"it needs two values of {type} and an i1 for each element")


def _parse_binary(cls: type[Operation], parser: Parser, **properties: Attribute) -> Operation:
    names = parse_names(parser)
    if cls.name == "arith.cmpf":
        properties |= parse_fastmath(parser)
    attributes = parse_flags(parser)
    parser.parse_punctuation(":")
    type = parser.parse_type()
    return cls.create(
        operands=[parser.resolve_operand(name, type) for name in names],
        result_types=[booleans_like(type) if "predicate" in properties else type],
        properties=properties,
        attributes=attributes,
    )


def _parse_comparison(cls: type[Operation], parser: Parser) -> Operation:
    known, start = PREDICATES[cls.name], parser.pos
    predicate = parser.parse_optional_str_literal() or parser.parse_identifier()
    if predicate not in known:
        parser.raise_error(f"{cls.name} has no '{predicate}'. Use {', '.join(known)}", start)
    parser.parse_punctuation(",")
    return _parse_binary(cls, parser, predicate=IntegerAttr(known.index(predicate), i64))


def _parse_conversion(cls: type[Operation], parser: Parser) -> Operation:
    return parse_conversion(parser, cls)


def _with_syntax(parse: Any, *ops: type[Operation]) -> list[type[Operation]]:
    return [elementwise(op, parse=classmethod(parse)) for op in ops]


OPS: list[type[Operation]] = [
    *arith.Arith.operations,
    *_with_syntax(_parse_binary, arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp),
    *_with_syntax(_parse_comparison, arith.CmpiOp, arith.CmpfOp),
    *_with_syntax(_parse_conversion, arith.TruncIOp, arith.ExtSIOp, arith.ExtUIOp),
    *_with_syntax(_parse_conversion, arith.ExtFOp),
    elementwise(TruncFOp),
    AddUIExtendedOp,
    SubUIExtendedOp,
    *_with_syntax(_parse_conversion, arith.FPToSIOp, arith.FPToUIOp),
    *_with_syntax(_parse_conversion, arith.SIToFPOp, arith.UIToFPOp),
    *_with_syntax(_parse_conversion, arith.IndexCastOp, IndexCastUIOp),
    ConstantOp,
    SelectOp,
    RemfOp,
]

ATTRIBUTES = list(arith.Arith.attributes)

_NAMED = {op.name.removeprefix("arith."): op for op in arith.Arith.operations}
_COMBINERS = {
    "addf": Combiner("sum", -0.0, rounds=True),
    "addi": Combiner("sum", 0),
    "mulf": Combiner("product", 1.0, rounds=True),
    "muli": Combiner("product", 1),
    "maximumf": Combiner("maximum", -math.inf),
    "maxnumf": Combiner("maximum", math.nan),
    "maxsi": Combiner("maximum", lambda bits: -(1 << bits - 1)),
    "maxui": Combiner("maximum", 0),
    "minimumf": Combiner("minimum", math.inf),
    "minnumf": Combiner("minimum", math.nan),
    "minsi": Combiner("minimum", lambda bits: (1 << bits - 1) - 1),
    "minui": Combiner("minimum", -1),
    "andi": Combiner("bitwise and", -1),
    "ori": Combiner("bitwise or", 0),
    "xori": Combiner("exclusive or", 0),
}
for _name, _combiner in _COMBINERS.items():
    declare([_NAMED[_name]], _combiner)
_DIVISIONS = "divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi", "remui"
declare(map(_NAMED.__getitem__, _DIVISIONS), NoMemoryEffect(), Divides())
declare([arith.ExtSIOp], Pure())
