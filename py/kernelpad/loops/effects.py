"""What the ops in a loop do besides giving results, as the loop passes ask it."""

from xdsl.dialects import cf, func, memref
from xdsl.ir import Operation

from kernelpad.ir.builder import walk
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import (
    Access,
    accesses_of,
    has_no_effect,
    is_structure,
    ordered_deed,
    shares_memory,
)

Touch = memref.LoadOp | memref.StoreOp


def is_timeless(op: Operation) -> bool:
    """True if it gives the same results wherever it stands, and does nothing else."""
    return has_no_effect(op) and not is_structure(op)


def is_idle(op: Operation) -> bool:
    """True if it is of no use but for its results."""
    return is_timeless(op) or isinstance(op, memref.LoadOp)


def is_alias(op: Operation) -> bool:
    """True if it only gives another way to reach an array's memory."""
    return shares_memory(op) and has_no_effect(op)


def accesses_in(root: Operation) -> list[Access]:
    return [access for op in walk(root) for access in accesses_of(op)]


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
        if (deed := ordered_deed(op)) is None or isinstance(op, func.FuncOp):
            continue
        if isinstance(op, func.CallOp):
            name, has_body = op.callee.root_reference.data, bool(callee_of(op).body.blocks)
            if not (has_body and but_calls):
                return "it prints" if "print" in name and not has_body else f"it calls @{name}"
        elif not (but_asserts and isinstance(op, cf.AssertOp)):
            return f"it {deed}"
    return None
