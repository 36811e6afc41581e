"""Holds a launch to what its device can do."""

import math
from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from kernelpad.executable.target import Limits
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import Fault, format_bytes
from kernelpad.ir.dialects.gpu_launch import FuncOp
from kernelpad.ir.traits import meets_threads
from kernelpad.ir.types import LANES, bytes_of, in_workgroup_space, memref_type
from kernelpad.legalize.kernel import Kernel

MAX_ROUNDS = 8  # Each is another copy of the kernel's code.
_MAX_WORKGROUP_BYTES = 256 << 10  # More than any GPU has.


def invocations_for(function: FuncOp, block: Sequence[int], limits: Limits) -> int | None:
    """None if the block fits a workgroup; else how many invocations will share out its threads."""
    if limits.fit(block):
        return None
    threads = math.prod(block)
    rounds = -(-threads // limits.threads)
    if rounds > MAX_ROUNDS and any(map(meets_threads, walk(function))):
        raise Fault(
            f"a block of {threads} threads that wait for each other is over this device's limit "
            f"of {MAX_ROUNDS * limits.threads}. Use a smaller block."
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
