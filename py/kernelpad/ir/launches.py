"""Finds a kernel's launches, and changes what they take in place, so that the rest is kept."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, ModuleOp, i32
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import find
from kernelpad.ir.dialects.gpu_launch import FuncOp, LaunchFuncOp
from kernelpad.ir.symbols import kernel_of

_SEGMENTS = "operandSegmentSizes"


def launches_in(module: ModuleOp) -> dict[FuncOp, list[LaunchFuncOp]]:
    found: dict[FuncOp, list[LaunchFuncOp]] = {}
    for launch in find(module, LaunchFuncOp):
        found.setdefault(kernel_of(launch), []).append(launch)
    return found


def set_segment(op: Operation, segment: int, values: Sequence[SSAValue]) -> None:
    sizes = list(cast(DenseArrayBase[IntegerType], op.properties[_SEGMENTS]).get_values())
    start = sum(sizes[:segment])
    op.operands = [*op.operands[:start], *values, *op.operands[start + sizes[segment] :]]
    sizes[segment] = len(values)
    op.properties[_SEGMENTS] = DenseArrayBase.from_list(i32, sizes)


def set_arguments(launch: LaunchFuncOp, arguments: Sequence[SSAValue]) -> None:
    set_segment(launch, -2, arguments)
