"""The affine ops that compute an index."""

from typing import Self

from xdsl.dialects.builtin import AffineMapAttr, IndexType
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, prop_def, result_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from kernelpad.core.types import INDEX
from kernelpad.frontend.syntax import define_ops, parse_operands, show


class MapOp(IRDLOperation):
    """xDSL has no `affine.max`, and its other two reject attributes, so all three start here."""

    inputs = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        map = parser.parse_attribute()
        dimensions = parse_operands(parser, INDEX)
        symbols = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
        )
        return cls.create(
            operands=[*dimensions, *(symbols or [])],
            properties={"map": map},
            attributes=parser.parse_optional_attr_dict(),
            result_types=[INDEX],
        )

    def print(self, printer: Printer) -> None:
        split = self.map.data.num_dims
        show(printer, " ", self.map, "(", self.inputs[:split], ")")
        if self.map.data.num_symbols:
            show(printer, "[", self.inputs[split:], "]")

    def verify_(self) -> None:
        map = self.map.data
        if len(self.inputs) != (wanted := map.num_dims + map.num_symbols):
            raise VerifyException(f"its map takes {wanted} operands, not {len(self.inputs)}")
        if not map.results or (self.name == "affine.apply" and len(map.results) > 1):
            raise VerifyException(f"its map cannot have {len(map.results)} results")


OPS: list[type[Operation]] = define_ops(MapOp, "affine", "apply", "min", "max")
