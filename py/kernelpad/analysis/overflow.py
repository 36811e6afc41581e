"""Finds the index arithmetic whose overflow in 32 bits would show.

Sums and products may wrap freely on their way to an address or an i32, since the low bits come
out the same. They matter where they are divided, compared, carried or stored.
"""

from xdsl.dialects import scf
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation

from kernelpad.ir.builder import constant_of, walk
from kernelpad.ir.dialects.memref_atomics import UpdateOp
from kernelpad.ir.traits import divisor_of, element_access, is_view, may_overflow
from kernelpad.ir.types import INDEX


def divides_unsigned(op: Operation) -> bool:
    """Such an op takes a negative index for a huge one, and how huge depends on its width."""
    return op.name == "arith.shrui" or (op.name.endswith("ui") and divisor_of(op) is not None)


def sensitive_ops(function: Operation) -> list[Operation]:
    """Those that could make the kernel's answer differ from the one in 64 bits."""
    found: dict[Operation, None] = {}
    for op in reversed(walk(function)):
        if isinstance(op, scf.ForOp):
            is_sensitive = op.lb.type == INDEX and constant_of(op.step) != 1
        elif not op.results or op.results[0].type != INDEX:
            continue
        elif may_overflow(op) or op.name == "arith.index_castui" or _is_narrowing(op):
            uses = op.results[0].uses
            is_sensitive = any(
                use.operation in found or not _takes_low_bits(use.operation, use.index)
                for use in uses
            )
        elif isinstance(op, UpdateOp):
            is_sensitive = op.kind in ("addi", "muli")
        else:
            is_sensitive = divides_unsigned(op) and not _is_mask(op)
        if is_sensitive:
            found[op] = None
    return [*reversed(found)]


def _takes_low_bits(user: Operation, position: int) -> bool:
    if (access := element_access(user)) is not None:
        return position >= len(user.operands) - len(access[1])
    if user.name.startswith("arith.index_cast"):
        return user.results[0].type != i64
    if user.name == "arith.andi":
        return (constant_of(user.operands[1 - position]) or -1) >= 0
    return is_view(user) or may_overflow(user)


def _is_narrowing(op: Operation) -> bool:
    return op.name.startswith("arith.index_cast") and op.operands[0].type == i64


def _is_mask(op: Operation) -> bool:
    divisor = constant_of(op.operands[-1]) or 0
    return op.name == "arith.remui" and divisor > 0 and divisor.bit_count() == 1
