"""Clears up the index arithmetic that a transformation leaves, and touches no other op."""

from collections.abc import Hashable
from typing import cast

from xdsl.dialects import arith
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from kernelpad.ir.builder import Builder, constant_of, move_before, named, replace, walk
from kernelpad.ir.simplify import fold
from kernelpad.ir.traits import is_pure, may_fault
from kernelpad.ir.types import DEVICE_INTEGERS, INDEX
from kernelpad.loops.edits import erase
from kernelpad.loops.integers import LoopIntegers


def _is_on_indices(op: Operation) -> bool:
    types = op.operand_types or op.result_types
    is_scalar = len(op.results) == 1 and op.results[0].type.name in ("index", "integer_type")
    is_known = op.name.startswith("arith.") or op.name in ("gpu.block_id", "gpu.thread_id")
    return is_known and is_scalar and {*types} == {INDEX}


def tidy_indices(function: Operation) -> None:
    for block in (block for region in function.regions for block in region.blocks):
        _merge(block, block, {}, {})
    for op in reversed(walk(function)):
        if _is_on_indices(op) and op.results[0].first_use is None and not may_fault(op):
            erase(op)


def _merge(
    block: Block, top: Block, seen: dict[Hashable, Operation], constants: dict[int, Operation]
) -> None:
    """Constants go to the start of `top`, the function's own block."""
    op = block.first_op
    while op is not None:
        previous, following = op.prev_op, op.next_op
        if not _is_on_indices(op):
            for inner in (block for region in op.regions for block in region.blocks):
                is_closed = op.has_trait(IsolatedFromAbove)
                _merge(inner, *((inner, {}, {}) if is_closed else (top, dict(seen), constants)))
        elif isinstance(op, arith.ConstantOp):
            _pool(op, top, constants)
        elif is_pure(op) and (values := fold(op) or _distance(op)) is not None:
            replace(op, values)
            following = previous.next_op if previous else block.first_op  # New ops get their turn.
        elif (
            twin := seen.setdefault(
                (op.name, *op.operands, *op.properties.values(), *op.result_types), op
            )
        ) is not op:
            replace(op, twin.results)
        op = following


def _distance(op: Operation) -> list[SSAValue] | None:
    """A difference of two sums that are a constant apart."""
    if isinstance(op, arith.SubiOp):
        integers = LoopIntegers()
        gap = integers.read(op.lhs) - integers.read(op.rhs)
        if gap.is_constant and gap.constant in DEVICE_INTEGERS:
            return [Builder.before(op).constant(gap.constant)]
    return None


def _pool(op: Operation, top: Block, constants: dict[int, Operation]) -> None:
    number = constant_of(op.results[0])
    if (twin := constants.setdefault(number, op)) is not op:
        replace(op, twin.results)
        return
    named(op.results[0], f"c{number}".replace("-", "_minus"))
    last = [*constants.values()][-2:-1]
    if (anchor := last[0].next_op if last else top.first_op) is not op:
        move_before(cast(Operation, anchor), [op])
