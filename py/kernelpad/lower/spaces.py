"""Keeps a loop's arrays ordinary when their type names workgroup memory.

In a `gpu` kernel such an array is each block's own. A loop has no blocks, so it must not get that
meaning when the scheduler makes a kernel of it.
"""

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder, captured_by, find, move_before, named, walk
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import defined_by
from kernelpad.ir.types import in_workgroup_space, memref_type
from kernelpad.ir.unit import on_module


def drop_workgroup_space(module: ModuleOp) -> None:
    in_kernels = {op for kernel in find(module, gpu_launch.KernelBody) for op in walk(kernel)}
    for loop in find(module, scf.ParallelOp):
        if loop not in in_kernels and not find(loop, gpu_launch.Launch):
            make_plain(loop)


def make_plain(loop: Operation) -> None:
    # A global's name must keep the global's type, so it is cast outside the loop like the rest.
    move_before(loop, [op for op in find(loop, memref.GetGlobalOp) if _is_workgroup(op.memref)])
    cast = Builder.before(loop).compute
    plain = {
        array: named(cast("memref.memory_space_cast", array, type=_plain(array)), array.name_hint)
        for array in filter(_is_workgroup, captured_by(loop))
    }
    for op in walk(loop)[1:]:
        op.operands = [plain.get(operand, operand) for operand in op.operands]
        for array in filter(_is_workgroup, defined_by(op)):
            Rewriter.replace_value_with_new_type(array, _plain(array))


def _is_workgroup(value: SSAValue) -> bool:
    return in_workgroup_space(value.type)


def _plain(array: SSAValue) -> Attribute:
    type = memref_type(array)
    return MemRefType(type.element_type, type.shape, type.layout)


PASSES = [
    Pass(
        "drop-workgroup-space",
        on_module(drop_workgroup_space),
        "Makes a parallel loop's arrays plain memory, since only a gpu kernel has workgroups.",
    )
]
