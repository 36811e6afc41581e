"""Checks, for one launch, that 32 bits are enough for a kernel's index arithmetic.

Sums and products may wrap freely on their way to an address or an i32, since the low bits come
out the same. They matter where they are divided, compared or stored.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.core.diagnostics import Diagnostic, diagnose, error
from kernelpad.core.types import DEVICE_INTEGERS, INDEX
from kernelpad.frontend import gpu
from kernelpad.frontend.gpu_launch import FuncOp
from kernelpad.lower.builder import constant_of, walk
from kernelpad.lower.simplify import VIEWS

Interval = tuple[int, int]

_GROWING = {
    "arith.addi": int.__add__,
    "arith.subi": int.__sub__,
    "arith.muli": int.__mul__,
    "arith.shli": lambda a, b: a << min(max(b, 0), 63),
}
_BOUNDING = {"arith.minsi": min, "arith.maxsi": max}
_UNSIGNED = ("arith.divui", "arith.remui", "arith.shrui", "arith.ceildivui")
# What is loaded or carried cannot be known. Taking it to be small still catches a hash's multiply.
_UNKNOWN = (0, 1023)


class IndexRanges:
    def __init__(self, function: FuncOp) -> None:
        self._ops = [op for op in walk(function) if op.results and op.results[0].type == INDEX]
        self._exact = {op for op in self._ops if op.name in _GROWING and _needs_all_bits(op)}
        self._unsigned = {op for op in self._ops if op.name in _UNSIGNED and _sees_sign(op)}

    def check(
        self, scalars: Mapping[SSAValue, int], grid: Sequence[int], block: Sequence[int]
    ) -> Iterator[Diagnostic]:
        """Raises on an overflow, and yields a warning for what only may be one."""
        known = {value: (number, number) for value, number in scalars.items()}
        for op in self._ops if self._exact or self._unsigned else ():
            low, high = known[op.results[0]] = _interval(op, known, grid, block)
            if op in self._exact and not (low in DEVICE_INTEGERS and high in DEVICE_INTEGERS):
                raise error(
                    op,
                    f"this index can reach {max(low, high, key=abs)}, over the limit of the GPU's "
                    "32 bits. Keep it smaller, or compute in i32 if it is meant to wrap.",
                )
            if op in self._unsigned and _of(op.operands[0], known)[0] < 0:
                yield diagnose(
                    "warning",
                    op,
                    f"{op.name} may get a negative index, which it reads as 32 bits on the GPU and "
                    "as 64 in MLIR. Use the signed op, or add the divisor first.",
                )


def _needs_all_bits(op: Operation) -> bool:
    return not all(_takes_low_bits(use.operation, use.index) for use in op.results[0].uses)


def _takes_low_bits(user: Operation, position: int) -> bool:
    if user.name in ("memref.store", "vector.store"):
        return position > 0
    if user.name == "arith.andi":
        return (constant_of(user.operands[1 - position]) or -1) >= 0
    is_address = user.name in ("memref.load", "vector.load") or user.name in VIEWS
    return is_address or user.name in _GROWING or user.name.startswith("arith.index_cast")


def _sees_sign(op: Operation) -> bool:
    divisor = constant_of(op.operands[1])
    return not (op.name == "arith.remui" and divisor and divisor.bit_count() == 1)


def _of(value: SSAValue, known: Mapping[SSAValue, Interval]) -> Interval:
    if value in known:
        return known[value]
    loop = value.owner.parent_op()
    if isinstance(loop, scf.ForOp) and value is loop.body.block.args[0]:
        low = _of(loop.lb, known)[0]
        return low, max(low, _of(loop.ub, known)[1] - 1)
    return _UNKNOWN


def _interval(
    op: Operation, known: Mapping[SSAValue, Interval], grid: Sequence[int], block: Sequence[int]
) -> Interval:
    if (number := constant_of(op.results[0])) is not None:
        return number, number
    if isinstance(op, gpu.IdOp):
        blocks, threads = grid[op.axis], block[op.axis]
        return {
            "gpu.thread_id": (0, threads - 1),
            "gpu.block_id": (0, blocks - 1),
            "gpu.global_id": (0, blocks * threads - 1),
            "gpu.block_dim": (threads, threads),
            "gpu.grid_dim": (blocks, blocks),
        }[op.name]
    if len(op.operands) != 2 or op.operands[0].type != INDEX:
        return _UNKNOWN
    a, b = (_of(operand, known) for operand in op.operands)
    if op.name == "arith.shli" and b == _UNKNOWN:
        return a
    if function := _GROWING.get(op.name) or _BOUNDING.get(op.name):
        corners = [function(x, y) for x, y in product(a, b)]
        return min(corners), max(corners)
    if op.name in ("arith.remui", "arith.remsi", "arith.andi") and b[0] > 0:
        return 0, b[1] - (op.name != "arith.andi")
    if "div" in op.name and a[0] >= 0 and b[0] > 0:
        return a[0] // b[1], -(-a[1] // b[0])
    return _UNKNOWN
