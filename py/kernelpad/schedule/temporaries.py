"""Takes temporary arrays out of host loops, so that every step launches on the same buffers."""

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, constant_of, find, move_before, walk
from kernelpad.ir.types import shape_of
from kernelpad.schedule.choice import ChoiceOp

_KEEPS_IT_HERE = (memref.LoadOp, memref.StoreOp, memref.DeallocOp, ChoiceOp)


def hoist_allocations(module: ModuleOp) -> None:
    for op in find(module, memref.AllocOp):
        outermost = op
        while isinstance(parent := outermost.parent_op(), scf.ForOp | ChoiceOp):
            outermost = parent
        users = [use.operation for use in op.memref.uses]
        frees = [user for user in users if isinstance(user, memref.DeallocOp)]
        if (
            isinstance(outermost, scf.ForOp)
            and not op.operands
            and len(frees) < 2
            and all(isinstance(user, _KEEPS_IT_HERE) for user in users)
            and _is_filled_first(op)
        ):
            move_before(outermost, [op])
            for free in frees:
                free.detach()
                Builder.after(outermost).keep(free)


def _is_filled_first(allocation: memref.AllocOp) -> bool:
    """New memory is zero, which must not come to matter."""
    array, op = allocation.memref, allocation.next_op
    while op is not None:
        accesses = [each for each in walk(op) if array in each.operands and not each.regions]
        if accesses:
            return _fills(accesses[0], array, op)
        op = op.next_op
    return False


def _fills(store: Operation, array: SSAValue, statement: Operation) -> bool:
    loop = store.parent_op()
    if not isinstance(store, memref.StoreOp) or not isinstance(loop, scf.ParallelOp):
        return False
    shape = shape_of(array.type)
    bounds = [*map(constant_of, (*loop.lowerBound, *loop.upperBound, *loop.step))]
    return (
        (loop is statement or (loop.parent_op() is statement and isinstance(statement, ChoiceOp)))
        and tuple(store.indices) == loop.body.block.args
        and bounds == [*[0] * len(shape), *shape, *[1] * len(shape)]
        and all(
            use.operation.name != "memref.load" or not loop.is_ancestor(use.operation)
            for use in array.uses
        )
    )
