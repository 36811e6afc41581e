"""What can run on the GPU. A kernel that cannot is refused; a parallel loop stays on the host."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import UnrankedMemRefType
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import constant_of, walk
from kernelpad.ir.simplify import IDS, VIEWS
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import DEVICE_INTEGERS, HOST_SCALARS, INDEX, scalar_of

_MEMORY = "load store copy dim rank alloc alloca dealloc get_global extract_strided_metadata"
_ATOMICS = "atomic_rmw generic_atomic_rmw atomic_yield"
_ALLOWED = {
    *VIEWS,
    *(f"memref.{name}" for name in f"{_MEMORY} {_ATOMICS}".split()),
    *("gpu.printf", "cf.assert", "kernelpad.alternatives"),
}
_LOWERED_IN_KERNELS = (
    "lane_id subgroup_id subgroup_size num_subgroups rotate subgroup_broadcast "
    "dynamic_shared_memory"
)
COLLECTIVES = {"gpu.shuffle", "gpu.all_reduce", "gpu.subgroup_reduce"}
KERNEL_ONLY = {
    *IDS,
    *COLLECTIVES,
    *(f"gpu.{name}" for name in _LOWERED_IN_KERNELS.split()),
    "gpu.yield",
    "gpu.barrier",
    "gpu.return",
    "gpu.terminator",
}


@dataclass(frozen=True)
class Obstacle:
    op: Operation
    cause: str
    remedy: str


def find_obstacle(root: Operation) -> Obstacle | None:
    return next((found for op in walk(root)[1:] for found in _obstacles(op, root)), None)


def is_device_value(value: SSAValue) -> bool:
    return scalar_of(value) in HOST_SCALARS


def _obstacles(op: Operation, root: Operation) -> Iterator[Obstacle]:
    if isinstance(op, func.CallOp):
        why = "is recursive or calls out" if callee_of(op).body.blocks else "has no body"
        yield Obstacle(op, f"{op.callee} {why}", "Call it from the host, or write it as a loop")
    elif op.name in KERNEL_ONLY:
        if root.name == "scf.parallel":
            yield Obstacle(op, f"{op.name} needs a kernel around it", "Use gpu.launch")
    elif not (is_arithmetic(op) or op.name.startswith("scf.") or op.name in _ALLOWED):
        yield Obstacle(op, f"{op.name} runs only on the host", "Move it out of the kernel")
    if op.name in ("memref.alloc", "memref.alloca") and op.operands:
        yield Obstacle(op, "a kernel's own memory needs a static size", "Allocate the largest size")
    if op.name == "arith.constant":
        return  # What matters is the op that uses it.
    for value in (*op.operands, *op.results):
        if not is_device_value(value):
            yield Obstacle(op, f"{op.name} uses {value.type}", "Keep that on the host")
        elif value.type == INDEX and (constant_of(value) or 0) not in DEVICE_INTEGERS:
            cause = f"the index {constant_of(value)} does not fit the GPU's 32 bits"
            yield Obstacle(cast(Operation, value.owner), cause, "Compute it on the host")
        elif isinstance(value.type, UnrankedMemRefType):
            yield Obstacle(op, f"{op.name} uses an unranked memref", "Cast it on the host")
