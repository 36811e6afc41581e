"""Keeps a kernel's long vectors in buffers, with a column for each thread, where that fits.

WGSL promises a function only 8 KiB of variables, and Mesa's software driver takes minutes to
compile a local array of a thousand elements.
"""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType

from kernelpad.ir.builder import Builder, constant_of, named, replace, walk
from kernelpad.ir.dialects.gpu_launch import FuncOp, LaunchFuncOp
from kernelpad.ir.launches import set_arguments
from kernelpad.ir.traits import allocated_by
from kernelpad.ir.types import holds_vector, memref_type
from kernelpad.lower.indices import flatten
from kernelpad.schedule.nests import scratch

_MAX_LOCAL = 64
_MAX_SCRATCH = 1 << 22


def move_vectors_to_buffers(kernel: FuncOp, launches: Sequence[LaunchFuncOp]) -> None:
    arrays = [op for op in walk(kernel) if any(map(holds_vector, allocated_by(op)))]
    sizes = [[constant_of(size) for size in (*each.grid, *each.block)] for each in launches]
    if not arrays or not sizes or any((n or 0) < 1 for each in sizes for n in each):
        return
    extents = [max(each[axis] * each[axis + 3] for each in sizes) for axis in (2, 1, 0)]
    block, threads = kernel.body.block, math.prod(extents)
    start = Builder.at_start(block, kernel)
    place = [start.id("global_id", 2 - at) if n > 1 else 0 for at, n in enumerate(extents)]
    thread = named(start.value(flatten(start, place, extents)), "thread")
    for op in arrays:
        (array,), old = op.results, memref_type(op.results[0])
        is_plain = all(use.operation.name in ("memref.load", "memref.store") for use in array.uses)
        if not is_plain or not _MAX_LOCAL < old.element_count() <= _MAX_SCRATCH // threads:
            continue
        type = MemRefType(old.element_type, [*old.get_shape(), threads])
        for launch in launches:
            column = scratch(Builder.before(launch), type, array.name_hint)
            set_arguments(launch, [*launch.arguments, column])
            Builder.after(launch).op("memref.dealloc", [column])
        for use in list(array.uses):
            use.operation.operands = [*use.operation.operands, thread]
        replace(op, [named(block.insert_arg(type, len(block.args)), array.name_hint)])
    kernel.update_type()
