"""The bufferization dialect: the ops that stand between tensors and memrefs."""

from typing import Self

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import (
    IndexType,
    MemRefType,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    UnrankedTensorType,
    i1,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.shaped import (
    AnyTensor,
    is_tensor,
    item_of,
    require,
    require_dynamic_sizes,
    require_same_array,
)
from kernelpad.ir.dialects.syntax import parse_operands, parse_typed_operands, show
from kernelpad.ir.traits import Allocates, Frees, Placed, Reads, Writes
from kernelpad.ir.types import INDEX


def _tensor_like(memref: Attribute) -> Attribute:
    if isinstance(memref, MemRefType):
        return TensorType(item_of(memref), memref.get_shape())
    return UnrankedTensorType(item_of(memref))


@extends(bufferization.AllocTensorOp)
class AllocTensorOp(IRDLOperation):
    name = "bufferization.alloc_tensor"
    sizes = var_operand_def(IndexType)
    copy = opt_operand_def(TensorType)
    size_hint = opt_operand_def(IndexType)
    result = result_def(TensorType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(NoMemoryEffect(), Placed())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        sizes, source = parse_operands(parser, INDEX), None
        if parser.parse_optional_keyword("copy"):
            with parser.in_parens():
                source = parser.parse_unresolved_operand()
        if parser.parse_optional_keyword("size_hint"):
            parser.parse_punctuation("=")
            parser.parse_operand(INDEX)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        copy = source and parser.resolve_operand(source, type)
        return cls.build(operands=[sizes, copy, None], result_types=[type])

    def print(self, printer: Printer) -> None:
        show(printer, "(", self.sizes, ")", *((" copy(", self.copy, ")") if self.copy else ()))
        show(printer, " : ", self.result.type)

    def verify_(self) -> None:
        if self.copy:
            require_same_array(self.copy.type, self.result.type)
        else:
            require_dynamic_sizes(self.result.type, self.sizes)


class _Conversion(IRDLOperation):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, flags = parser.parse_unresolved_operand(), {}
        while flag := parser.parse_optional_keyword_in([*cls.get_irdl_definition().properties]):
            flags[flag] = UnitAttr()
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.parse_type()
        if parser.parse_optional_keyword("to") or parser.parse_optional_punctuation("->"):
            result = parser.parse_type()
        elif cls is ToTensorOp:  # Before MLIR 20, both ops named the memref's type alone.
            result = _tensor_like(source)
        else:
            source, result = _tensor_like(source), source
        return cls.create(
            operands=[parser.resolve_operand(name, source)], properties=flags, result_types=[result]
        )

    def print(self, printer: Printer) -> None:
        source = self.operands[0]
        show(printer, " ", source, *(f" {flag}" for flag in self.properties))
        show(printer, " : ", source.type, " to ", self.results[0].type)


@extends(bufferization.ToTensorOp)
class ToTensorOp(_Conversion):
    name = "bufferization.to_tensor"
    source = operand_def(MemRefType | UnrankedMemRefType)
    restrict = opt_prop_def(UnitAttr)
    writable = opt_prop_def(UnitAttr)
    result = result_def(AnyTensor)
    traits = traits_def(Reads("source"))

    def verify_(self) -> None:
        require_same_array(self.source.type, self.result.type)


@extends(bufferization.ToBufferOp)
class ToBufferOp(_Conversion):
    name = "bufferization.to_buffer"
    source = operand_def(AnyTensor)
    read_only = opt_prop_def(UnitAttr)
    result = result_def(MemRefType | UnrankedMemRefType)
    traits = traits_def(NoMemoryEffect(), Placed())

    def verify_(self) -> None:
        require_same_array(self.source.type, self.result.type)


@extends(bufferization.MaterializeInDestinationOp)
class MaterializeOp(IRDLOperation):
    name = "bufferization.materialize_in_destination"
    source = operand_def(AnyTensor)
    dest = operand_def(AnyTensor | MemRefType | UnrankedMemRefType)
    restrict = opt_prop_def(UnitAttr)
    writable = opt_prop_def(UnitAttr)
    result = opt_result_def(AnyTensor)
    traits = traits_def(Writes("dest"))
    assembly_format = (
        "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest attr-dict "
        "`:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        require_same_array(self.source.type, self.dest.type)
        wanted = (self.dest.type,) if is_tensor(self.dest) else ()
        require(self.result_types == wanted, "its result must be its destination, if a tensor")


@extends(bufferization.CloneOp)
class CloneOp(IRDLOperation):
    name = "bufferization.clone"
    source = operand_def(MemRefType)
    result = result_def(MemRefType)
    traits = traits_def(Reads("source"), Allocates("result"))
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        require_same_array(self.source.type, self.result.type)


@irdl_op_definition
class DeallocTensorOp(IRDLOperation):
    name = "bufferization.dealloc_tensor"
    source = operand_def(AnyTensor)
    traits = traits_def(NoMemoryEffect(), Placed())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class DeallocOp(IRDLOperation):
    name = "bufferization.dealloc"
    arrays = var_operand_def(MemRefType | UnrankedMemRefType)
    conditions = var_operand_def(i1)
    retained = var_operand_def(MemRefType | UnrankedMemRefType)
    ownerships = var_result_def(i1)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Frees("arrays"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arrays, conditions, retained = [], [], []
        if parser.parse_optional_punctuation("("):
            arrays = parse_typed_operands(parser)
            parser.parse_punctuation(")")
            parser.parse_keyword("if")
            conditions = parse_operands(parser, i1)
        if parser.parse_optional_keyword("retain"):
            with parser.in_parens():
                retained = parse_typed_operands(parser)
        parser.parse_optional_attr_dict()
        operands = [arrays, conditions, retained]
        return cls.build(operands=operands, result_types=[[i1] * len(retained)])

    def verify_(self) -> None:
        require(len(self.arrays) == len(self.conditions), "it needs a condition for each array")
        require(len(self.retained) == len(self.ownerships), "it gives a flag for each retained one")


OPS: list[type[Operation]] = [
    *(AllocTensorOp, ToTensorOp, ToBufferOp),
    *(MaterializeOp, CloneOp, DeallocOp, DeallocTensorOp),
]
