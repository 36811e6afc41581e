"""Spares a few scalar ops a launch of their own: one thread of a neighbour's launch does them."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Operation

from kernelpad.analysis.aliases import Aliases, Root, root_of
from kernelpad.analysis.trips import Counted, static_count
from kernelpad.ir.builder import Builder, move_before, replace, terminator_of, walk
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.origins import Origin, origin_of, set_origin
from kernelpad.ir.traits import accesses_of, has_no_effect, ordered_deed
from kernelpad.ir.unit import Unit
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.nests import host_loops

_MOST_ARRAYS = 7  # Every adapter binds so many, and a buffer for faults.


def is_rider(op: Operation | None) -> bool:
    return op is not None and origin_of(op) is Origin.RIDER


def with_riders(loop: Operation) -> list[Operation]:
    """They follow it."""
    found = [loop]
    while is_rider(following := found[-1].next_op):
        found.append(cast(Operation, following))
    return found


def find_riders(unit: Unit) -> None:
    loops = [op for op in host_loops(unit.module) if origin_of(op) is Origin.PLANNED]
    if not any(map(_is_scalar, loops)):
        return
    aliases, carrier = Aliases(unit), None
    for loop in loops:
        if not static_count(loop) or find_obstacle(loop):
            carrier = None
        elif carrier is None or (between := _between(group := with_riders(carrier), loop)) is None:
            carrier = loop
        else:
            is_scalar = [_is_scalar(each) for each in (carrier, loop)]
            if not any(is_scalar) or not _can_join(
                aliases, group, loop, is_one_thread=all(is_scalar)
            ):
                carrier = loop
                continue
            joined = [*group, loop] if is_scalar[1] else [loop, *group]
            anchor = cast(Operation, loop.next_op)
            move_before(anchor, [*joined, *(op for op in between if accesses_of(op))])
            carrier, *riders = joined
            for rider in riders:
                set_origin(rider, Origin.RIDER)


def _is_scalar(loop: Operation) -> bool:
    """One point, and no loop."""
    return static_count(loop) == 1 and not any(
        isinstance(op, Counted | scf.WhileOp) or ordered_deed(op) for op in walk(loop)[1:]
    )


def _between(group: Sequence[Operation], loop: Operation) -> list[Operation] | None:
    """None unless the group can move down to the loop, and what frees arrays on past it."""
    found, op = list[Operation](), group[-1].next_op
    while op is not None and op is not loop:
        if not (has_no_effect(op) or isinstance(op, memref.AllocOp | memref.DeallocOp)):
            return None
        found.append(op)
        op = op.next_op
    return found if op else None


def _can_join(
    aliases: Aliases, group: Sequence[Operation], loop: Operation, *, is_one_thread: bool
) -> bool:
    """Riders run in their order, and after thread 0's own work, but not after other threads'."""

    def touched(roots: Sequence[Operation]) -> set[tuple[Root, bool]]:
        ops = (op for root in roots for op in walk(root))
        return {(root_of(each.array), each.writes) for op in ops for each in accesses_of(op)}

    if len({root for root, _ in touched([*group, loop])}) > _MOST_ARRAYS:
        return False
    others = touched(group[:1] if _is_scalar(loop) else group)
    return is_one_thread or not any(
        (a_writes or b_writes) and aliases.may_share(a, b)
        for (a, a_writes), (b, b_writes) in product(touched([loop]), others)
    )


def board(rider: scf.ParallelOp) -> bool:
    """Moves it into the launch before it, if its carrier has become one."""
    launch = rider.prev_op
    while launch is not None and (has_no_effect(launch) or isinstance(launch, memref.DeallocOp)):
        launch = launch.prev_op
    if not isinstance(launch, gpu_launch.LaunchOp):
        return False
    builder = Builder.before(terminator_of(launch.body))
    builder.origin = rider
    ids = (builder.id("global_id", axis) for axis in range(3))
    first = builder.when(
        builder.compare("eq", reduce(partial(builder.compute, "arith.ori"), ids), 0)
    )
    first.clone(rider.body, dict(zip(rider.body.block.args, rider.lowerBound, strict=True)))
    replace(rider)
    return True
