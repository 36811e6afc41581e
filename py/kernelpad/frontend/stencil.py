"""xDSL's stencil dialect, with its older spellings and the checks that it lacks."""

from typing import Self, cast

from xdsl.dialects import stencil
from xdsl.dialects.builtin import MemRefType, NoneAttr, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from kernelpad.core.types import element_of, shape_of
from kernelpad.frontend.memref import agree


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

    def verify_(self) -> None:
        ranks = {cast(stencil.StencilType, each.type).get_num_dims() for each in self.operands}
        if ranks != {len(self.bounds.lb)}:
            raise VerifyException("its value, its field and its bounds must have one rank")
        if element_of(self.temp.type) != element_of(self.field.type):
            raise VerifyException("its value and its field must have one element type")


class ApplyOp(stencil.ApplyOp):
    def verify_(self) -> None:
        super().verify_()
        returned = cast(Operation, self.region.block.last_op)
        if not isinstance(returned, stencil.ReturnOp) or len(self.args) != len(
            self.region.block.args
        ):
            raise VerifyException("its region must take its operands and end in stencil.return")


def _check_same_array(field: Attribute, memref: Attribute) -> None:
    if not isinstance(field, stencil.FieldType) or not isinstance(memref, MemRefType):
        raise VerifyException("it converts only between a stencil.field and a memref")
    if element_of(field) != element_of(memref) or not agree(shape_of(field), shape_of(memref)):
        raise VerifyException(f"{memref} cannot hold {field}: halos count towards the shape")
    if not isinstance(memref.layout, NoneAttr):
        raise VerifyException("a field's memref cannot have a layout")


class ExternalLoadOp(stencil.ExternalLoadOp):
    def verify_(self) -> None:
        _check_same_array(self.result.type, self.field.type)


class ExternalStoreOp(stencil.ExternalStoreOp):
    def verify_(self) -> None:
        _check_same_array(self.temp.type, self.field.type)


class ConversionCastOp(UnrealizedConversionCastOp):
    """How xDSL's own passes, and Devito, go between a field and its memref."""

    def verify_(self) -> None:
        if len(self.operands) != 1 or len(self.results) != 1:
            raise VerifyException("it converts only one value to one")
        types = self.operands[0].type, self.results[0].type
        _check_same_array(*(types[::-1] if isinstance(types[0], MemRefType) else types))


ATTRIBUTES = list(stencil.Stencil.attributes)
OPS: list[type[Operation]] = [
    *(op for op in stencil.Stencil.operations if op not in (stencil.ReduceOp, stencil.YieldOp)),
    ApplyOp,
    ConversionCastOp,
    ExternalLoadOp,
    ExternalStoreOp,
    StoreOp,
]
