"""The memref ops that change a shape or ask about an array, in today's spelling and older ones."""

import math
from typing import Any, Self, cast

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    UnrankedMemRefType,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.memref import groups_of
from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.traits import Allocates, Frees, Placed, Reads, SharesMemory
from kernelpad.ir.types import INDEX, INTEGER_BITS, element_of, memref_type, scalar_of, shape_of


def _constant(parser: Parser, value: int) -> SSAValue:
    cast(Any, parser).insert_before(constant := arith.ConstantOp(IntegerAttr(value, INDEX)))
    return constant.result


class DimOp(memref.DimOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """The axis was once a number, and the array could be a tensor."""
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        axis = parser.parse_optional_operand(INDEX) or _constant(parser, parser.parse_integer())
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        kind = op_named("tensor.dim") if source.type.name.endswith("tensor") else None
        return (kind or cls).create(operands=[source, axis], result_types=[INDEX])  # pyright: ignore


class ExpandShapeOp(memref.ExpandShapeOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """Before `output_shape`, each group had at most one dynamic size, which was implied."""
        start, name = parser.pos, parser.parse_unresolved_operand()
        groups = parser.parse_attribute()
        if parser.parse_optional_keyword("output_shape"):
            parser._resume_from(start)
            return super().parse(parser)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("into")
        type = parser.parse_type()
        shape = shape_of(type)
        static = DenseArrayBase.from_list(i64, [DYNAMIC_INDEX if n is None else n for n in shape])
        properties = {"reassociation": groups, "static_output_shape": static}
        op = cls.create(operands=[source], result_types=[type], properties=properties)
        for axis, group in enumerate(groups_of(op)):
            sizes = [shape[each] for each in group]
            if sizes.count(None) > 1:
                parser.raise_error("these sizes cannot be inferred. Add output_shape [...]", start)
            if None in sizes:
                cast(Any, parser).insert_before(whole := DimOp(source, _constant(parser, axis)))
                known = _constant(parser, math.prod(size or 1 for size in sizes))
                cast(Any, parser).insert_before(size := arith.DivSIOp(whole, known))
                op.operands = [*op.operands, size.result]
        return op


@irdl_op_definition
class ReshapeOp(IRDLOperation):
    name = "memref.reshape"
    source = operand_def(MemRefType | UnrankedMemRefType)
    shape = operand_def(MemRefType)
    result = result_def(MemRefType | UnrankedMemRefType)
    traits = traits_def(Reads("shape"), SharesMemory())
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        if not isinstance(self.result.type, MemRefType):
            raise VerifyException("its result needs a rank. Give it one, and memref.cast that")
        rank = self.result.type.get_num_dims()
        if shape_of(self.shape.type) != (rank,) or scalar_of(self.shape) not in INTEGER_BITS:
            raise VerifyException(f"its shape must be a memref of {rank} integers")
        _check_plain(self.source, self.result)


@irdl_op_definition
class ReallocOp(IRDLOperation):
    name = "memref.realloc"
    source = operand_def(MemRefType)
    size = opt_operand_def(IndexType)
    result = result_def(MemRefType)
    traits = traits_def(Reads("source"), Frees("source"), Allocates("result"))
    assembly_format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        if {memref_type(each).get_num_dims() for each in (self.source, self.result)} != {1}:
            raise VerifyException("both of its memrefs must have one axis")
        if (None in shape_of(self.result.type)) != (self.size is not None):
            raise VerifyException("it takes a size exactly when its result's is dynamic")
        _check_plain(self.source, self.result)


def _check_plain(source: SSAValue, result: SSAValue) -> None:
    if element_of(source.type) != element_of(result.type):
        raise VerifyException("it cannot change the element type")
    layouts = (getattr(each.type, "layout", NoneAttr()) for each in (source, result))
    if not all(isinstance(layout, NoneAttr) for layout in layouts):
        raise VerifyException("its memrefs cannot have a layout")


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    name = "memref.prefetch"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    traits = traits_def(Reads("memref"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        indices = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
        )
        while parser.parse_optional_punctuation(","):  # Hints such as `read` and `locality<3>`.
            if parser.parse_identifier() == "locality":
                parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_integer)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(operands=[parser.resolve_operand(name, parser.parse_type()), *indices])


@extends(memref.ExtractAlignedPointerAsIndexOp)
class AddressOp(IRDLOperation):
    name = "memref.extract_aligned_pointer_as_index"
    source = operand_def(MemRefType | UnrankedMemRefType)
    result = result_def(IndexType)
    traits = traits_def(Pure(), Placed())
    assembly_format = "$source `:` type($source) `->` type($result) attr-dict"


OPS: list[type[Operation]] = [AddressOp, DimOp, ExpandShapeOp, PrefetchOp, ReallocOp, ReshapeOp]
