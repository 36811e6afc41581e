"""xDSL's stencil dialect, with the older spellings that are still found in the wild."""

from typing import Self

from xdsl.dialects import stencil
from xdsl.ir import Operation
from xdsl.parser import Parser


def _parse_index(parser: Parser) -> stencil.IndexAttr:
    return stencil.IndexAttr(stencil.IndexAttr.parse_indices(parser))


class StoreOp(stencil.StoreOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        temp = parser.parse_unresolved_operand()
        parser.parse_keyword("to")
        field = parser.parse_unresolved_operand()
        with parser.in_parens():
            current = parser.parse_optional_punctuation("<")
            lower = _parse_index(parser)
            parser.parse_punctuation("," if current else ":")
            upper = _parse_index(parser)
            if current:
                parser.parse_punctuation(">")
        parser.parse_optional_attr_dict_with_keyword()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(temp, parser.parse_type())
        parser.parse_keyword("to")
        target = parser.resolve_operand(field, parser.parse_type())
        return cls(source, target, stencil.StencilBoundsAttr(lower, upper))


ATTRIBUTES = list(stencil.Stencil.attributes)
OPS: list[type[Operation]] = [
    *(op for op in stencil.Stencil.operations if op not in (stencil.ReduceOp, stencil.YieldOp)),
    StoreOp,
]
