"""Decides what each barrier must order."""

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from kernelpad.ir.builder import WORKGROUP_ONLY, find
from kernelpad.ir.dialects import gpu
from kernelpad.legalize.kernel import Kernel

# On a barrier that orders buffer accesses too, which `workgroupBarrier` alone does not.
ORDERS_STORAGE = "kernelpad.storage"


def order_storage(kernel: Kernel) -> None:
    barriers = find(kernel.function, gpu.BarrierOp)
    if not kernel.variant.workgroup_excess:  # Or workgroup memory may lie in a buffer.
        barriers = [op for op in barriers if WORKGROUP_ONLY not in op.attributes]
    for array, binding in kernel.bindings.items():
        users = [use.operation for use in array.uses]
        if binding.writable and (len(users) > 1 or _is_in_loop(users[0])):
            for barrier in barriers:
                barrier.attributes[ORDERS_STORAGE] = UnitAttr()


def _is_in_loop(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (parent.name in ("scf.for", "scf.while") or _is_in_loop(parent))
