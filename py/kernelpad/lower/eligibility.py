"""What can run on the GPU. A kernel that cannot is refused; a parallel loop stays on the host."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import UnrankedMemRefType
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import constant_of, walk
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import allocated_by, is_arithmetic, needs_kernel, runs_on_device
from kernelpad.ir.types import DEVICE_INTEGERS, HOST_SCALARS, INDEX, scalar_of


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
    if op.name == "arith.constant":
        return  # What matters is the op that uses it.
    if not is_arithmetic(op):
        yield from _misplaced(op, root)
    for value in (*op.operands, *op.results):
        if (scalar := scalar_of(value)) not in HOST_SCALARS:
            yield Obstacle(op, f"{op.name} uses {value.type}", "Keep that on the host")
        elif scalar == "index" and _is_large_index(value):
            cause = f"the index {constant_of(value)} does not fit the GPU's 32 bits"
            yield Obstacle(cast(Operation, value.owner), cause, "Compute it on the host")
        elif value.type.name == UnrankedMemRefType.name:
            yield Obstacle(op, f"{op.name} uses an unranked memref", "Cast it on the host")


def _is_large_index(value: SSAValue) -> bool:
    return value.type == INDEX and (constant_of(value) or 0) not in DEVICE_INTEGERS


def _misplaced(op: Operation, root: Operation) -> Iterator[Obstacle]:
    if isinstance(op, func.CallOp):
        why = "is recursive or calls out" if callee_of(op).body.blocks else "has no body"
        yield Obstacle(op, f"{op.callee} {why}", "Call it from the host, or write it as a loop")
    elif needs_kernel(op):
        if root.name == "scf.parallel":
            yield Obstacle(op, f"{op.name} needs a kernel around it", "Use gpu.launch")
    elif not runs_on_device(op):
        yield Obstacle(op, f"{op.name} runs only on the host", "Move it out of the kernel")
    elif allocated_by(op) and op.operands:
        yield Obstacle(op, "a kernel's own memory needs a static size", "Allocate the largest size")
