"""How many times a parallel loop goes round along each axis."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import StringAttr

from kernelpad.ir.builder import Builder, Index, as_index
from kernelpad.ir.diagnostics import error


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
        upper = max(upper, lower)
        if isinstance(step, int):
            return -((lower - upper) // step)
    else:
        upper = builder.compute("arith.maxsi", upper, lower)
    # Bounds may be further apart than the largest signed number.
    span = builder.sub(builder.value(upper), lower)
    return span if step == 1 else builder.compute("arith.ceildivui", span, step)
