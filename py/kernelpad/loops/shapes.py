"""Small questions about loops that need no analysis."""

from collections.abc import Iterator

from xdsl.dialects import func, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.analysis.trips import static_count
from kernelpad.ir.builder import children, terminator_of, walk
from kernelpad.ir.dialects import gpu_launch

Loop = scf.ForOp | scf.WhileOp | scf.ParallelOp


def is_tree(op: Operation) -> bool:
    """True for a reduction in a kernel's loop. Scheduling finds only those that deserve a tree."""
    is_inner = isinstance(op, scf.ParallelOp) and isinstance(op.parent_op(), scf.ParallelOp)
    return is_inner and bool(op.results)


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


def holds_kernels(op: Operation) -> bool:
    return isinstance(op, gpu_launch.LaunchOp | gpu_launch.ModuleOp)


def outside_kernels(root: Operation) -> list[Operation]:
    """As `walk`, without the root and without what the author has put on the GPU."""
    found: list[Operation] = []
    for op in children(root):
        found.append(op)
        if op.regions and not holds_kernels(op):
            found += outside_kernels(op)
    return found
