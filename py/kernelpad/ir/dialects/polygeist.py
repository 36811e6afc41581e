"""Polygeist's GPU ops, and the few others that stand beside them in its output."""

from typing import Self

from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_result_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.pointers import is_pointer
from kernelpad.ir.dialects.syntax import define_ops, parse_conversion, parse_operands, show
from kernelpad.ir.traits import (
    WAITS,
    ElementAccess,
    MeetsThreads,
    Ordered,
    Reads,
    SharesMemory,
    declare,
)
from kernelpad.ir.types import HOST_SCALARS, INDEX, element_of, name_of, shape_of


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "polygeist.polygeist_yield"
    traits = traits_def(IsTerminator(), NoMemoryEffect())
    assembly_format = "attr-dict"


class Scope(IRDLOperation):
    """Says what its region is, and means no more than to run it."""

    indices = var_operand_def(IndexType)
    status = opt_result_def(IndexType)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        _check_regions(self)
        counts = {"polygeist.gpu_wrapper": (0, 3, 6), "polygeist.gpu_error": (0,)}
        if len(self.indices) not in (allowed := counts.get(self.name, (3,))):
            raise VerifyException(f"it takes {' or '.join(map(str, allowed))} indices")


class Alternatives(IRDLOperation):
    """Its regions all do the same."""

    bodies = var_region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        _check_regions(self)


def _check_regions(op: Operation) -> None:
    blocks = [region.block for region in op.regions]
    if not blocks or any(block.args or not isinstance(block.last_op, YieldOp) for block in blocks):
        raise VerifyException(f"it needs a region of no arguments that ends in {YieldOp.name}")


class Marker(IRDLOperation):
    """Names the counters of the loops that are a block's threads."""

    indices = var_operand_def(IndexType)
    traits = traits_def(WAITS)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = parse_operands(parser, INDEX)
        return cls.create(operands=operands, attributes=parser.parse_optional_attr_dict())


@irdl_op_definition
class SubIndexOp(IRDLOperation):
    """C's `&array[index]`: the rest of an array, or one row of it."""

    name = "polygeist.subindex"
    source = operand_def(MemRefType)
    index = operand_def(IndexType)
    result = result_def(MemRefType)
    traits = traits_def(NoMemoryEffect(), SharesMemory())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        with parser.in_square_brackets():
            index = parser.parse_operand(INDEX)
        parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_operand(INDEX)
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands = [parser.resolve_operand(name, parser.parse_type()), index]
        parser.parse_punctuation("->")
        return cls.create(
            operands=operands, result_types=[parser.parse_type()], attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.source, "[", self.index, "] () : ", self.source.type)
        show(printer, " -> ", self.result.type)

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        rank = len(shape_of(source))
        if not rank or rank - len(shape_of(result)) not in (0, 1):
            raise VerifyException("it keeps its source's axes, or drops the first")
        if element_of(source) != element_of(result):
            raise VerifyException("it cannot change the element type")


@irdl_op_definition
class CacheLoadOp(IRDLOperation):
    name = "polygeist.cacheload"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def()
    traits = traits_def(Reads("memref"), ElementAccess())

    def verify_(self) -> None:
        type = self.memref.type
        if (len(self.indices), self.result.type) != (len(shape_of(type)), element_of(type)):
            raise VerifyException(
                f"it needs an index for each axis, and gives an element of {type}"
            )


@irdl_op_definition
class UndefOp(IRDLOperation):
    name = "polygeist.undef"
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($result)"

    def verify_(self) -> None:
        if name_of(self.result.type) not in HOST_SCALARS:
            raise VerifyException("only a number may be undefined. Allocate an array instead")


@irdl_op_definition
class TrivialUseOp(IRDLOperation):
    name = "polygeist.trivialuse"
    source = operand_def()
    traits = traits_def(Ordered("keeps a value alive"))


class PointerCast(IRDLOperation):
    """The same memory, as a pointer or as a memref."""

    source = operand_def()
    result = result_def()
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_conversion(parser, cls)

    def verify_(self) -> None:
        ends = self.source.type, self.result.type
        array, pointer = ends if self.name == "polygeist.memref2pointer" else ends[::-1]
        if not isinstance(array, MemRefType) or not is_pointer(pointer):
            raise VerifyException("it converts between a memref and an !llvm.ptr")


OPS: list[type[Operation]] = [
    *define_ops(Scope, "polygeist", "gpu_wrapper", "gpu_block", "gpu_thread", "gpu_error"),
    *define_ops(Alternatives, "polygeist", "alternatives", "gpu_alternatives"),
    *declare(define_ops(Marker, "polygeist", "barrier"), MeetsThreads()),
    *define_ops(Marker, "polygeist", "noop"),
    *define_ops(PointerCast, "polygeist", "pointer2memref", "memref2pointer"),
    CacheLoadOp,
    SubIndexOp,
    TrivialUseOp,
    UndefOp,
    YieldOp,
]
