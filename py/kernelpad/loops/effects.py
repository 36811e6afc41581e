"""What an op does besides giving results."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import walk
from kernelpad.ir.simplify import VIEWS
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import is_pure

Touch = memref.LoadOp | memref.StoreOp
ALLOCATIONS = ("memref.alloc", "memref.alloca")
# Ops whose first result shares the memory of their first operand.
ALL_VIEWS = VIEWS | {"memref.view", "memref.extract_strided_metadata"}
_ATOMICS = ("memref.atomic_rmw", "memref.generic_atomic_rmw")
_UNORDERED = {
    *(*ALLOCATIONS, *_ATOMICS, "kernelpad.snapshot", "func.func", "func.return"),
    *(f"memref.{name}" for name in ("load", "store", "copy", "dealloc", "atomic_yield")),
}


@dataclass(frozen=True, eq=False)
class Access:
    op: Operation
    array: SSAValue
    indices: Sequence[SSAValue] | None  # None for the whole array.
    writes: bool


def is_timeless(op: Operation) -> bool:
    """True if it gives the same results wherever it stands, and does nothing else."""
    return is_pure(op) or op.name in ALL_VIEWS or op.name == "memref.get_global"


def accesses_in(root: Operation) -> list[Access]:
    found: list[Access] = []
    for op in walk(root):
        operands = op.operands
        if isinstance(op, Touch):
            found.append(Access(op, op.memref, op.indices, isinstance(op, memref.StoreOp)))
        elif op.name in _ATOMICS:
            at = int(op.name == "memref.atomic_rmw")
            found.append(Access(op, operands[at], operands[at + 1 :], True))
        elif op.name in ("memref.copy", "kernelpad.snapshot"):
            found += [Access(op, operands[0], None, False), Access(op, operands[1], None, True)]
        elif op.name == "memref.dealloc":
            found.append(Access(op, operands[0], None, True))
    return found


def writes_memory(root: Operation) -> bool:
    return any(access.writes for access in accesses_in(root))


def may_assert_anywhere(loop: Operation) -> bool:
    """A failed assertion ends the run, so a loop that fills arrays may check in any order."""
    return not loop.results and writes_memory(loop)


def ordered_effect(
    root: Operation, *, but_calls: bool = False, but_asserts: bool = False
) -> str | None:
    """What it does that must keep its order, as in "it prints". `but_calls` looks no deeper."""
    for op in walk(root):
        if is_timeless(op) or op.name in _UNORDERED or op.name.startswith("scf."):
            continue
        if but_asserts and op.name == "cf.assert":
            continue
        name = op.callee.root_reference.data if isinstance(op, func.CallOp) else op.name
        if isinstance(op, func.CallOp) and callee_of(op).body.blocks:
            if not but_calls:
                return f"it calls @{name}"
        elif "print" in name:
            return "it prints"
        elif isinstance(op, func.CallOp):
            return f"it calls @{name}"
        elif name.startswith("gpu.launch"):
            return "it launches a kernel"
        else:
            return "it asserts" if name == "cf.assert" else f"it uses {name}"
    return None
