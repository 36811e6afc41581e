"""Kernelpad's own ops and attributes for what a legal kernel does and MLIR has no op for."""

from xdsl.dialects.builtin import IndexType, MemRefType, UnitAttr, i1, i32
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoMemoryEffect, Pure

from kernelpad.ir.dialects.syntax import define_ops
from kernelpad.ir.traits import WAITS, ElementAccess, Placed, Reads, Updates, Writes

_SPECULATIVE = "kernelpad.speculative"


def mark_speculative(load: Operation) -> None:
    """Lets a `memref.load` or `vector.load` fall outside its array, where it gives any value."""
    load.attributes[_SPECULATIVE] = UnitAttr()


def is_speculative(load: Operation) -> bool:
    return _SPECULATIVE in load.attributes


@irdl_op_definition
class AllocationOp(IRDLOperation):
    """Where a view lies in its allocation, which may be padded, or packed with others."""

    name = "kernelpad.allocation"
    source = operand_def()
    length = result_def(IndexType)
    offset = result_def(IndexType)
    strides = var_result_def(IndexType)
    traits = traits_def(NoMemoryEffect(), Placed())


@irdl_op_definition
class CompareExchangeOp(IRDLOperation):
    """Stores `value` if the word is `expected`, though it may also fail for no reason."""

    name = "kernelpad.compare_exchange"
    expected = operand_def(i32)
    value = operand_def(i32)
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    found = result_def(i32)
    exchanged = result_def(i1)
    traits = traits_def(Updates("memref"), ElementAccess())
    assembly_format = (
        "$expected `,` $value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"
    )


@irdl_op_definition
class UniformLoadOp(IRDLOperation):
    """Waits for the workgroup, and gives all of it the same word of workgroup memory."""

    name = "kernelpad.uniform_load"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def(i32)
    traits = traits_def(Reads("memref"), ElementAccess(), WAITS)
    assembly_format = "$memref `[` $indices `]` attr-dict `:` type($memref)"


@irdl_op_definition
class StoreLaneOp(IRDLOperation):
    """Stores one lane of an element of an array of vectors. The last index is the lane."""

    name = "kernelpad.store_lane"
    value = operand_def()
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    traits = traits_def(Writes("memref"), ElementAccess())
    assembly_format = (
        "$value `,` $memref `[` $indices `]` attr-dict `:` type($value) `into` type($memref)"
    )


class StrictOp(IRDLOperation):
    """A float op that is correctly rounded, as WGSL's own need not be."""

    inputs = var_operand_def()
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$inputs attr-dict `:` functional-type($inputs, $result)"


# By the op that each stands for.
STRICT = {
    name: define_ops(StrictOp, "kernelpad", f"strict_{name.partition('.')[2]}")[0]
    for name in ("arith.divf", "math.sqrt", "math.fma")
}
OPS: list[type[Operation]] = [
    AllocationOp,
    CompareExchangeOp,
    StoreLaneOp,
    UniformLoadOp,
    *STRICT.values(),
]
