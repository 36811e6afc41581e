"""`vector.print`, and the four-lane ops that the scheduler makes. `vector_ops` has the rest."""

import re
from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, StringAttr, VectorType
from xdsl.ir import Attribute, Data, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.printf import PUNCTUATION
from kernelpad.ir.traits import EXCHANGES, PRINTS, ElementAccess, OnDevice, Reads, Writes
from kernelpad.ir.types import LANES

# A print of just a newline has no operand, so a name after it may belong to the next op.
_NEXT_RESULTS = re.compile(r"(?:%[\w.$-]++\s*+(?::\s*+\d++\s*+)?,?\s*+)++=")


@irdl_attr_definition
class PunctuationAttr(Data[str]):
    name = "vector.punctuation"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(list(PUNCTUATION))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_op_definition
class PrintOp(IRDLOperation):
    name = "vector.print"
    source = opt_operand_def()
    punctuation = prop_def(PunctuationAttr, default_value=PunctuationAttr("newline"))
    text = opt_prop_def(StringAttr, prop_name="stringLiteral")
    traits = traits_def(PRINTS)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = []
        is_bare = _NEXT_RESULTS.match(parser.lexer.input.content, parser.pos)
        if not is_bare and (name := parser.parse_optional_unresolved_operand()):
            parser.parse_punctuation(":")
            operands = [parser.resolve_operand(name, parser.parse_type())]
        properties: dict[str, Attribute] = {}
        while keyword := parser.parse_optional_keyword_in(("str", "punctuation")):
            if keyword == "str":
                properties["stringLiteral"] = StringAttr(parser.parse_str_literal())
            else:
                properties[keyword] = PunctuationAttr(PunctuationAttr.parse_parameter(parser))
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=operands, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if self.source:
            show(printer, " ", self.source, " : ", self.source.type)
        if self.text is not None:
            show(printer, " str ", self.text)
        if self.punctuation.data != "newline":
            show(printer, f" punctuation <{self.punctuation.data}>")


@irdl_op_definition
class LoadOp(IRDLOperation):
    name = "vector.load"
    memref = operand_def()
    indices = var_operand_def(IndexType)
    result = result_def(VectorType)
    traits = traits_def(Reads("memref"), ElementAccess(is_vector=True), OnDevice())
    assembly_format = "$memref `[` $indices `]` attr-dict `:` type($memref) `,` type($result)"


@irdl_op_definition
class StoreOp(IRDLOperation):
    name = "vector.store"
    value = operand_def(VectorType)
    memref = operand_def()
    indices = var_operand_def(IndexType)
    traits = traits_def(Writes("memref"), ElementAccess(is_vector=True), OnDevice())
    assembly_format = (
        "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref) `,` type($value)"
    )


@irdl_op_definition
class BroadcastOp(IRDLOperation):
    name = "vector.broadcast"
    source = operand_def()
    result = result_def(VectorType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class FromElementsOp(IRDLOperation):
    name = "vector.from_elements"
    elements = var_operand_def()
    result = result_def(VectorType)
    traits = traits_def(Pure(), OnDevice())

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.elements, " : ", self.result.type)


@irdl_op_definition
class ExtractOp(IRDLOperation):
    name = "vector.extract"
    source = operand_def(VectorType)
    lane = operand_def(IndexType)
    result = result_def()
    traits = traits_def(Pure(), OnDevice())
    assembly_format = "$source `[` $lane `]` attr-dict `:` type($result) `from` type($source)"


@irdl_op_definition
class ShuffleOp(IRDLOperation):
    """The four lanes from `start` on, of two vectors laid end to end."""

    name = "vector.shuffle"
    low = operand_def(VectorType)
    high = operand_def(VectorType)
    start = prop_def(IntegerAttr)
    result = result_def(VectorType)
    traits = traits_def(Pure())

    def print(self, printer: Printer) -> None:
        lanes = [self.start.value.data + lane for lane in range(LANES)]
        show(printer, " ", self.operands, f" {lanes} : ", self.low.type, ", ", self.high.type)


@irdl_op_definition
class SubgroupReadOp(IRDLOperation):
    """The value of the thread `distance` lanes on, in the device's own subgroup."""

    name = "kernelpad.subgroup_read"
    value = operand_def()
    distance = prop_def(IntegerAttr)
    span = prop_def(IntegerAttr)  # It is meant to stay within aligned runs of this many threads.
    result = result_def()
    traits = traits_def(EXCHANGES)
    assembly_format = (
        "$value `at` $distance `within` $span attr-dict `,` type($value) `to` type($result)"
    )


ATTRIBUTES = [PunctuationAttr]
OPS: list[type[Operation]] = [PrintOp]
INTERNAL_OPS: list[type[Operation]] = [
    SubgroupReadOp,
    LoadOp,
    StoreOp,
    BroadcastOp,
    FromElementsOp,
    ExtractOp,
    ShuffleOp,
]
