"""Holds a launch to what its device can do."""

import math
from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import Fault, format_bytes
from kernelpad.ir.dialects.gpu_launch import FuncOp
from kernelpad.ir.traits import meets_threads
from kernelpad.ir.types import LANES, bytes_of, in_workgroup_space, memref_type
from kernelpad.legalize.handover import heads_for_a_block
from kernelpad.legalize.kernel import HANDOVER, Kernel
from kernelpad.legalize.spill import bytes_for_a_block
from kernelpad.legalize.variant import Limits

_MAX_ROUNDS = 8  # Each is another copy of the kernel's code.
_MAX_WORKGROUP_BYTES = 256 << 10  # More than any GPU has.
_MAX_SPILL_BYTES = 64 << 20
_MAX_DISPATCHES = 1024  # For one launch.


def invocations_for(function: FuncOp, block: Sequence[int], limits: Limits) -> int | None:
    """None if the block fits a workgroup; else how many invocations will share out its threads."""
    most = limits.max_compute_invocations_per_workgroup
    axes = (
        limits.max_compute_workgroup_size_x,
        limits.max_compute_workgroup_size_y,
        limits.max_compute_workgroup_size_z,
    )
    if math.prod(block) <= most and all(map(int.__le__, block, axes)):
        return None
    threads = math.prod(block)
    rounds = -(-threads // min(most, axes[0]))
    if rounds > _MAX_ROUNDS and any(map(meets_threads, walk(function))):
        raise Fault(
            f"a block of {threads} threads that wait for each other is over this device's limit "
            f"of {_MAX_ROUNDS * min(most, axes[0])}. Use a smaller block."
        )
    return -(-threads // rounds)


def _bytes_in(array: SSAValue) -> int:
    type = memref_type(array)
    return (
        type.element_count()
        * bytes_of(array)
        * (LANES if type.element_type.name == "vector" else 1)
    )


def workgroup_excess(kernel: Kernel, limits: Limits) -> int:
    """The bytes of workgroup memory that do not fit the device."""
    arrays = (op.memref for op in find(kernel.function, memref.AllocaOp))
    shared = [array for array in arrays if in_workgroup_space(array.type)]
    # WebGPU rounds each variable up to 16 bytes. wgpu does not check, so this must.
    size = sum(16 * -(-_bytes_in(array) // 16) for array in shared)
    if size > (most := max(_MAX_WORKGROUP_BYTES, limits.max_compute_workgroup_storage_size)):
        raise Fault(
            f"this kernel needs {format_bytes(size)} of workgroup memory, over the limit of "
            f"{format_bytes(most)}. An element takes at least 4 bytes. Use smaller tiles."
        )
    return max(0, size - limits.max_compute_workgroup_storage_size)


def blocks_at_once(kernel: Kernel, grid: Sequence[int], block: Sequence[int]) -> int:
    """How many blocks one dispatch may hold."""
    blocks = math.prod(grid)
    # A driver that cuts long loops counts each try at an atomic, and one block needs the fewest.
    if kernel.variant.watch_loops and kernel.binds(HANDOVER) and blocks <= _MAX_DISPATCHES:
        return 1
    each = bytes_for_a_block(kernel, block) + 4 * heads_for_a_block(kernel)
    return min(blocks, max(1, _MAX_SPILL_BYTES // each)) if each else blocks


def next_box(
    grid: Sequence[int], done: int, wanted: int, largest: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The first block and the shape of a dispatch that goes on after so many blocks, x fastest."""
    base, shape = [], []
    for size, most in zip(grid, largest, strict=True):
        done, first = divmod(done, size)
        base.append(first)
        shape.append(min(max(1, wanted), size - first, most))
        wanted = wanted // size if shape[-1] == size else 1
    return base, shape


def dispatch_shape(grid: Sequence[int], at_once: int, limits: Limits) -> list[int]:
    """The largest part of a grid that one dispatch runs."""
    shape = []
    for size in grid:
        shape.append(min(size, at_once, limits.max_compute_workgroups_per_dimension))
        at_once //= shape[-1]
    if (
        math.prod(-(-size // part) for size, part in zip(grid, shape, strict=True))
        > _MAX_DISPATCHES
    ):
        raise Fault(f"a grid of {tuple(grid)} is too large. Give each block more work.")
    return shape
