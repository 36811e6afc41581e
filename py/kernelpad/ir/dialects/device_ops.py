"""Kernelpad's own ops for what a device does in a way that MLIR has no op for."""

from xdsl.dialects.builtin import IndexType, MemRefType, i32
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
)
from xdsl.traits import Pure, RecursiveMemoryEffect

from kernelpad.ir.dialects.syntax import define_ops
from kernelpad.ir.traits import WAITS, ElementAccess, Reads


@irdl_op_definition
class AlternativesOp(IRDLOperation):
    """Its regions all do the same. The first runs, unless a schedule picks another."""

    name = "kernelpad.alternatives"
    bodies = var_region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())


@irdl_op_definition
class UniformLoadOp(IRDLOperation):
    """Waits for the workgroup, and gives all of it the same word of workgroup memory."""

    name = "kernelpad.uniform_load"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def(i32)
    traits = traits_def(Reads("memref"), ElementAccess(), WAITS)
    assembly_format = "$memref `[` $indices `]` attr-dict `:` type($memref)"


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
OPS: list[type[Operation]] = [AlternativesOp, UniformLoadOp, *STRICT.values()]
