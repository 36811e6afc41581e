"""A counted loop's counters, their bounds, and how many times each goes round."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, as_index, constant_of
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.scf import UNSIGNED

Counted = scf.ForOp | scf.ParallelOp


def counters_of(op: Operation) -> Sequence[BlockArgument]:
    if isinstance(op, scf.ForOp):
        return op.body.block.args[:1]
    return op.body.block.args if isinstance(op, scf.ParallelOp) else ()


def range_of(counter: BlockArgument) -> tuple[SSAValue, SSAValue, SSAValue] | None:
    """The lower bound, the upper bound and the step, if the argument is a counter."""
    loop, axis = counter.block.parent_op(), counter.index
    if isinstance(loop, scf.ParallelOp):
        return loop.lowerBound[axis], loop.upperBound[axis], loop.step[axis]
    return (loop.lb, loop.ub, loop.step) if isinstance(loop, scf.ForOp) and axis == 0 else None


def ranges_of(loop: Operation) -> list[tuple[SSAValue, SSAValue, SSAValue]]:
    return [bounds for counter in counters_of(loop) if (bounds := range_of(counter))]


def is_unsigned(loop: Operation) -> bool:
    """True if it compares its counter with its bound as unsigned numbers."""
    return UNSIGNED in loop.attributes


def static_range(counter: BlockArgument) -> range | None:
    """The values that a counter takes, if its bounds are constants. Count them with `length`."""
    lower, upper, step = map(constant_of, bounds) if (bounds := range_of(counter)) else [None] * 3
    if lower is None or upper is None or step is None or step <= 0:
        return None
    is_far = min(lower, upper) < 0 and is_unsigned(cast(Operation, counter.block.parent_op()))
    return None if is_far else range(lower, upper, step)


def length(values: range) -> int:
    """As `len`, which fails from 2^31 on in WebAssembly."""
    return max(0, -((values.start - values.stop) // values.step))


def static_trips(counter: BlockArgument) -> int | None:
    return None if (values := static_range(counter)) is None else length(values)


def static_count(loop: Operation) -> int | None:
    """How many iterations a counted loop has in all, if its bounds are constants."""
    count = 1
    for trips in map(static_trips, counters_of(loop)):
        if trips is None:
            return None
        count *= trips
    return count if isinstance(loop, Counted) else None


def trip_counts(
    builder: Builder, loop: scf.ParallelOp, bounds: Sequence[Index] = ()
) -> list[Index]:
    """`bounds` stand in for the loop's lower bounds, upper bounds and steps."""
    rank = len(loop.step)
    bounds = bounds or [*map(as_index, loop.operands[: 3 * rank])]
    for step in bounds[2 * rank :]:
        if isinstance(step, int) and step <= 0:
            raise error(loop, f"scf.parallel has a step of {step}. Steps must be positive.")
    return [trip_count(builder, *bounds[axis::rank]) for axis in range(rank)]


def trip_count(builder: Builder, lower: Index, upper: Index, step: Index) -> Index:
    if not isinstance(step, int):
        message = StringAttr("this loop has a step of zero or less. Steps must be positive.")
        builder.op("cf.assert", [builder.compare("sgt", step, 0)], msg=message)
    if isinstance(lower, int) and isinstance(upper, int):
        if isinstance(step, int):
            return length(range(lower, upper, step))
        upper = max(upper, lower)
    else:
        upper = builder.compute("arith.maxsi", upper, lower)
    # Bounds may be further apart than the largest signed number.
    span = builder.sub(builder.value(upper), lower)
    return span if step == 1 else builder.compute("arith.ceildivui", span, step)
