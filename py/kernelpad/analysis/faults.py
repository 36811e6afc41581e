"""Which operands of an op may make it fault, and what a kernel must then check of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from kernelpad.ir.dialects.memref import CopyOp
from kernelpad.ir.traits import accesses_of, divisor_of


@dataclass(frozen=True)
class Check:
    """What a launch could not prove of one operand: an array, or a divisor."""

    op: int  # Its place in a walk of the kernel.
    operand: int
    axes: tuple[int, ...] = ()  # Those along which the index may be out of bounds.
    is_wide: bool = False  # Whether such an index may not fit 32 bits.
    may_stray: bool = False  # Whether the view may put the element outside its allocation.
    sources: tuple[int, ...] = ()  # Those of `points_behind` whose axes it may leave, by number.


def divisor_in(op: Operation) -> int | None:
    """The position of the operand that must not be zero.

    A power divides by its base if the exponent is negative.
    """
    if op.name == "math.ipowi":
        return 0
    return None if divisor_of(op) is None else 1


def arrays_of(op: Operation) -> Sequence[int]:
    """The positions of the operands whose single elements it touches."""
    if isinstance(op, CopyOp):
        return 0, 1
    return [op.operands.index(each.array) for each in accesses_of(op) if each.indices is not None]


def indices_of(op: Operation) -> Sequence[SSAValue] | None:
    """None for a copy, which takes every index of its source."""
    return accesses_of(op)[0].indices
