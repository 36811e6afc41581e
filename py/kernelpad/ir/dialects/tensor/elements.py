"""The tensor ops that make a tensor, or read or change one of its elements."""

import math
from collections.abc import Sequence
from typing import Self

from xdsl.dialects import tensor
from xdsl.dialects.builtin import IndexType, TensorType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure, RecursiveMemoryEffect

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.shaped import (
    AnyTensor,
    dynamic_part,
    is_ranked,
    item_of,
    parse_mixed_list,
    require,
    require_dynamic_sizes,
    require_same_array,
    require_same_items,
    require_shape,
)
from kernelpad.ir.dialects.syntax import parse_names, show
from kernelpad.ir.traits import Placed, TakesAxis
from kernelpad.ir.types import FLOAT_BITS, INDEX, SCALAR_BITS, name_of, shape_of


def _parse_indices(parser: Parser) -> list[SSAValue]:
    return parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
    )


def _parse_ending(parser: Parser) -> Attribute:
    """`{attributes} : type`"""
    parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    return parser.parse_type()


def _require_indices(type: Attribute, indices: Sequence[SSAValue]) -> None:
    rank = len(shape_of(type))
    require(len(indices) == rank, f"{type} needs {rank} indices, not {len(indices)}")


def require_element_region(region: Region, type: Attribute) -> None:
    """For a region that computes an element from its indices."""
    rank, last = len(shape_of(type)), region.block.last_op
    require(region.block.arg_types == (INDEX,) * rank, f"its region must take {rank} indices")
    require(
        last and last.name.endswith(".yield") and last.operand_types == (item_of(type),),
        f"its region must end in a tensor.yield of one {item_of(type)}",
    )


@extends(tensor.EmptyOp)
class EmptyOp(IRDLOperation):
    name = "tensor.empty"
    sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect(), Placed())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        sizes = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_operand(INDEX)
        )
        if sizes is None:  # `linalg.init_tensor` listed the static sizes too.
            sizes = dynamic_part(parse_mixed_list(parser))
        return cls.create(operands=sizes, result_types=[_parse_ending(parser)])

    def print(self, printer: Printer) -> None:
        show(printer, "(", self.sizes, ") : ", self.result.type)

    def verify_(self) -> None:
        require_dynamic_sizes(self.result.type, self.sizes)


@extends(tensor.DimOp)
class DimOp(IRDLOperation):
    name = "tensor.dim"
    source = operand_def(AnyTensor)
    axis = operand_def(IndexType)
    result = result_def(IndexType)
    traits = traits_def(NoMemoryEffect(), TakesAxis())
    assembly_format = "attr-dict $source `,` $axis `:` type($source)"


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"
    source = operand_def(AnyTensor)
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source)"


@extends(tensor.CastOp)
class CastOp(IRDLOperation):
    name = "tensor.cast"
    source = operand_def(AnyTensor)
    result = result_def(AnyTensor)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        require_same_array(self.source.type, self.result.type)


@irdl_op_definition
class BitcastOp(IRDLOperation):
    name = "tensor.bitcast"
    source = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        require_shape(self.result.type, shape_of(self.source.type))
        names = [name_of(item_of(value.type)) for value in (self.source, self.result)]
        require(
            all(name in FLOAT_BITS or name[1:].isdigit() for name in names)
            and SCALAR_BITS[names[0]] == SCALAR_BITS[names[1]],
            "its elements must be integers or floats of one width",
        )


@extends(tensor.ExtractOp)
class ExtractOp(IRDLOperation):
    name = "tensor.extract"
    source = operand_def(TensorType)
    indices = var_operand_def(IndexType)
    result = result_def()
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, indices = parser.parse_unresolved_operand(), _parse_indices(parser)
        type = _parse_ending(parser)
        source = parser.resolve_operand(name, type)
        return cls.create(operands=[source, *indices], result_types=[item_of(type)])

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.source, "[", self.indices, "] : ", self.source.type)

    def verify_(self) -> None:
        _require_indices(self.source.type, self.indices)
        require(self.result.type == item_of(self.source.type), "its result must be an element")


@extends(tensor.InsertOp)
class InsertOp(IRDLOperation):
    name = "tensor.insert"
    value = operand_def()
    dest = operand_def(TensorType)
    indices = var_operand_def(IndexType)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_keyword("into")
        dest, indices = parser.parse_unresolved_operand(), _parse_indices(parser)
        type = _parse_ending(parser)
        operands = parser.resolve_operands([value, dest], [item_of(type), type], parser.pos)
        return cls.create(operands=[*operands, *indices], result_types=[type])

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.value, " into ", self.dest)
        show(printer, "[", self.indices, "] : ", self.dest.type)

    def verify_(self) -> None:
        _require_indices(self.dest.type, self.indices)
        require(self.value.type == item_of(self.dest.type), "it must insert an element")
        require_same_array(self.dest.type, self.result.type)


@extends(tensor.FromElementsOp)
class FromElementsOp(IRDLOperation):
    name = "tensor.from_elements"
    elements = var_operand_def()
    result = result_def(TensorType)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        first = parser.parse_optional_unresolved_operand()
        names = [first] if first else []
        if first and parser.parse_optional_punctuation(","):
            names += parse_names(parser)
        type = _parse_ending(parser)
        elements = [parser.resolve_operand(name, item_of(type)) for name in names]
        return cls.create(operands=elements, result_types=[type])

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.elements, " : ", self.result.type)

    def verify_(self) -> None:
        type = self.result.type
        require(type.has_static_shape(), "its result must have a static shape")
        count = math.prod(type.get_shape())
        require(len(self.elements) == count, f"{type} needs {count} elements")
        require(set(self.elements.types) <= {item_of(type)}, f"it takes {item_of(type)} values")


@extends(tensor.SplatOp)
class SplatOp(IRDLOperation):
    name = "tensor.splat"
    value = operand_def()
    sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        sizes = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
        )
        type = _parse_ending(parser)
        value = parser.resolve_operand(name, item_of(type))
        return cls.create(operands=[value, *(sizes or ())], result_types=[type])

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.value, *(("[", self.sizes, "]") if self.sizes else ()))
        show(printer, " : ", self.result.type)

    def verify_(self) -> None:
        require(not is_ranked(self.value.type), "it must take one element")
        require_same_items(self.value.type, self.result.type)
        require_dynamic_sizes(self.result.type, self.sizes)


@irdl_op_definition
class GenerateOp(IRDLOperation):
    name = "tensor.generate"
    sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$sizes $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        require_dynamic_sizes(self.result.type, self.sizes)
        require_element_region(self.body, self.result.type)


@extends(tensor.YieldOp)
class YieldOp(IRDLOperation):
    name = "tensor.yield"
    value = operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "$value attr-dict `:` type($value)"

    def verify_(self) -> None:
        parent = self.parent_op()
        require(
            parent and parent.name in ("tensor.generate", "tensor.pad"),
            "it ends only the region of a tensor.generate or a tensor.pad",
        )


OPS: list[type[Operation]] = [
    *(EmptyOp, DimOp, RankOp, CastOp, BitcastOp, ExtractOp, InsertOp),
    *(FromElementsOp, SplatOp, GenerateOp, YieldOp),
]
