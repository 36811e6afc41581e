"""Decides what each barrier must order."""

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import find
from kernelpad.ir.dialects import gpu
from kernelpad.legalize.kernel import Kernel


def order_storage(kernel: Kernel) -> None:
    """A barrier keeps its order on buffers only if the kernel could tell."""
    barriers = find(kernel.function, gpu.BarrierOp)
    written = (array for array, binding in kernel.bindings.items() if binding.writable)
    if not any(map(_is_revisited, written)):
        for barrier in barriers:
            barrier.address_spaces = gpu.WORKGROUP_FENCE
    elif kernel.variant.workgroup_excess:  # Then workgroup memory may lie in a buffer.
        for barrier in barriers:
            barrier.address_spaces = None


def _is_revisited(array: SSAValue) -> bool:
    users = [use.operation for use in array.uses]
    return len(users) > 1 or _is_in_loop(users[0])


def _is_in_loop(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (
        isinstance(parent, scf.ForOp | scf.WhileOp) or _is_in_loop(parent)
    )
