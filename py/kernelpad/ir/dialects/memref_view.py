"""`memref.view`, which reads an array of bytes as an array of something else."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import IndexType, MemRefType, NoneAttr, i8
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.traits import SharesMemory
from kernelpad.ir.types import memref_type, shape_of


@extends(memref.ViewOp)
class ViewOp(IRDLOperation):
    name = "memref.view"
    source = operand_def(MemRefType)
    shift = operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    result = result_def(MemRefType)
    traits = traits_def(NoMemoryEffect(), SharesMemory())
    assembly_format = (
        "$source `[` $shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)"
    )

    def verify_(self) -> None:
        source, result = memref_type(self.source), memref_type(self.result)
        if source.element_type != i8 or source.get_num_dims() != 1:
            raise VerifyException("its source must be a memref of i8 with one axis")
        if not isinstance(source.layout, NoneAttr) or not isinstance(result.layout, NoneAttr):
            raise VerifyException("neither of its types may have a layout")
        if shape_of(result).count(None) != len(self.sizes):
            raise VerifyException("it needs one size for each ? in its type")


OPS: list[type[Operation]] = [ViewOp]
