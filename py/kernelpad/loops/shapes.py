"""Small questions about loops that need no analysis."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import func, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.ir.builder import children, constant_of, terminator_of, walk

Loop = scf.ForOp | scf.WhileOp | scf.ParallelOp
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


def static_trips(bounds: Sequence[SSAValue]) -> int | None:
    lower, upper, step = map(constant_of, bounds)
    if lower is None or upper is None or step is None or step <= 0:
        return None
    return max(0, -((lower - upper) // step))


def static_count(loop: Operation) -> int | None:
    """How many iterations a counted loop has, if its bounds are constants."""
    count = 1
    for bounds in ranges_of(loop):
        if (trips := static_trips(bounds)) is None:
            return None
        count *= trips
    return count if isinstance(loop, Counted) else None


def only_repeats(loop: Operation) -> bool:
    """True for a loop that runs other loops again and again, as a benchmark or a solver does."""
    return (
        isinstance(loop, scf.ForOp)
        and loop.body.block.args[0].first_use is None
        and any(isinstance(op, Loop) for op in walk(loop)[1:])
        and static_count(loop) != 1
        and not any(isinstance(op, scf.ParallelOp) for op in ancestors(loop))
    )


def carried_by(loop: scf.ForOp) -> Iterator[tuple[BlockArgument, SSAValue, SSAValue]]:
    """Each carried value, with its first value and its next."""
    ends = terminator_of(loop.body).operands
    return zip(loop.body.block.args[1:], loop.iter_args, ends, strict=True)


def ancestors(op: Operation) -> Iterator[Operation]:
    """Innermost first."""
    while (parent := op.parent_op()) is not None:
        yield (op := parent)


def function_of(op: Operation) -> Operation:
    return next(each for each in ancestors(op) if isinstance(each, func.FuncOp))


def outside_kernels(root: Operation) -> list[Operation]:
    """As `walk`, without the root and without what the author has put on the GPU."""
    found: list[Operation] = []
    for op in children(root):
        found.append(op)
        if op.regions and not op.name.startswith("gpu."):
            found += outside_kernels(op)
    return found
