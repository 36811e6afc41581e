"""Takes temporary arrays out of host loops, so that every step launches on the same buffers."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.trips import length
from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import (
    Builder,
    captured_by,
    constant_of,
    find,
    move_before,
    named,
    producer,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.dispatch import DispatchOp, EmptyOp
from kernelpad.ir.dialects.host_ops import RowsOp
from kernelpad.ir.dialects.memref import kept_axes, slice_of
from kernelpad.ir.symbols import resolve
from kernelpad.ir.traits import accesses_of, is_view, view_source
from kernelpad.ir.types import shape_of
from kernelpad.loops.edits import rebuild
from kernelpad.loops.shapes import ancestors, holds_kernels
from kernelpad.schedule.dispatches import nest_of
from kernelpad.schedule.riders import with_riders
from kernelpad.schedule.situation import axes_of

_MOST_HOISTED = 4  # A time step has few. More had better share memory, by their lifetimes.
Box = Sequence[range]
Loop = scf.ForOp | scf.WhileOp


def reuse_temporaries(module: ModuleOp) -> None:
    for loop in [op for op in reversed(walk(module)) if isinstance(op, Loop)]:
        body = loop.regions[-1].block
        allocations = [op for op in body.ops if isinstance(op, memref.AllocOp) and not op.operands]
        for op in (op for op in allocations if isinstance(op, EmptyOp) or is_filled_first(op)):
            users = [use.operation for use in op.memref.uses]
            frees = [user for user in users if isinstance(user, memref.DeallocOp)]
            if body.last_op in users:
                if not frees:
                    loop = _rotate(loop, op)
            elif len(allocations) <= _MOST_HOISTED and _stays_here(users) and not frees[1:]:
                _hoist(loop, op)
                for free in frees:
                    free.detach()
                    Builder.after(loop).keep(free)


def _hoist(loop: Loop, op: memref.AllocOp) -> SSAValue:
    empty = (type(op) if isinstance(op, EmptyOp) else EmptyOp)([], [], op.memref.type)
    empty.location = op.location
    replace(op, [named(Builder.before(loop).keep(empty).memref, op.memref.name_hint)])
    return empty.memref


def _stays_here(users: Sequence[Operation]) -> bool:
    return all(isinstance(user, DispatchOp) or accesses_of(user) for user in users)


def _rotate(loop: Loop, new: memref.AllocOp) -> Loop:
    """Where a step frees an array that it got and hands on a new one, the two swap instead."""
    body, end = loop.regions[-1].block, terminator_of(loop.regions[-1])
    place, firsts = end.operands.index(new.memref), loop.operands[-len(end.operands) :]
    carried = [(old, _free_of(old, end)) for old in body.args if old.type == new.memref.type]
    # That of the same place is best, for then the period is two steps.
    carried.sort(key=lambda each: each[0].index - len(body.args) != place - len(firsts))
    frees = [free for _, free in carried if free]
    is_own = all(
        isinstance(first.owner, memref.AllocOp) and first.owner.parent is loop.parent
        for first in firsts
        if first.type == new.memref.type
    )
    if not (frees and is_own and end.operands.count(new.memref) == 1):
        return loop
    end.operands = [*end.operands, frees[0].operands[0]]
    replace(frees[0])
    spare = named(body.insert_arg(new.memref.type, len(body.args)), new.memref.name_hint)
    new.memref.replace_all_uses_with(spare)
    if isinstance(loop, scf.WhileOp):
        before, condition = loop.before_region.block, terminator_of(loop.before_region)
        condition.operands = [*condition.operands, before.insert_arg(spare.type, len(before.args))]
    loop.operands = [*loop.operands, _hoist(loop, new)]
    wider = rebuild(loop, loop.results, [spare.type])
    Builder.after(wider).op("memref.dealloc", wider.results[-1:])
    return wider


def _free_of(array: SSAValue, end: Operation) -> Operation | None:
    frees = [use.operation for use in array.uses if isinstance(use.operation, memref.DeallocOp)]
    is_sure = len(frees) == 1 and frees[0].parent is end.parent and array not in end.operands
    return frees[0] if is_sure else None


def is_filled_first(allocation: memref.AllocOp | memref.AllocaOp) -> bool:
    """True if all of it is written before any is read. Otherwise it matters that it starts zero."""
    array, boxes = allocation.memref, list[Box]()
    if None in shape_of(array.type):
        return False
    for op in _after(allocation):
        used = [*op.operands, *(captured_by(op) if op.regions else ())]
        for at, value in enumerate(used):
            if base_of(value) is array and not is_view(op):
                box = _within_base(value, _written(op, at))
                if box is None or any(all(map(_overlap, box, other)) for other in boxes):
                    return False
                boxes.append(box)
        if boxes and sum(math.prod(map(length, b)) for b in boxes) == array.type.element_count():
            return True
    return False


def _after(first: Operation) -> Iterator[Operation]:
    op = first
    while (op := op.next_op) is not None:
        yield from find(op, DispatchOp) if isinstance(op, RowsOp) else [op]


def _overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


def _whole(array: SSAValue) -> Box:
    return [range(size or 0) for size in shape_of(array.type)]


def _written(op: Operation, operand: int) -> Box | None:
    """What the op is sure to store to, if it does not read the array."""
    if isinstance(op, memref.CopyOp) and operand == 1:
        return _whole(op.destination) if isinstance(op.destination.type, MemRefType) else None
    if not isinstance(op, DispatchOp):
        return None
    nest = nest_of(op)
    store = nest.body.block.args[operand].get_user_of_unique_use()
    if not isinstance(store, memref.StoreOp) or store.parent_op() not in with_riders(nest.loop):
        return None
    axes, box = axes_of(cast(scf.ParallelOp, store.parent_op())), list[range]()
    if not axes or not all(axes.values()):
        return None
    for index in store.indices:
        shift = 0
        if (add := producer(index, "arith.addi")) and constant_of(add.operands[1]) is not None:
            index, shift = add.operands[0], constant_of(add.operands[1])
        if (number := constant_of(index)) is not None:
            box.append(range(number + shift, number + shift + 1))
        elif (values := axes.pop(index, None)) is not None:
            box.append(range(values.start + shift, values.stop + shift))
        else:
            return None
    return box


def _within_base(array: SSAValue, box: Box | None) -> Box | None:
    while box is not None:
        whole = _whole(array)
        if not all(0 <= a.start <= a.stop <= b.stop for a, b in zip(box, whole, strict=True)):
            return None
        if (source := view_source(array)) is None:
            return box
        if not isinstance(source.type, MemRefType):
            return None
        if isinstance(view := array.owner, memref.SubviewOp):
            starts, _, steps = slice_of(view)
            if set(steps) != {1} or not all(isinstance(start, int) for start in starts):
                return None
            kept = dict(zip(kept_axes(view), box, strict=True))
            parts = ((cast(int, n), kept.get(axis, range(1))) for axis, n in enumerate(starts))
            box = [range(n + part.start, n + part.stop) for n, part in parts]
        else:
            is_reshape = isinstance(view, memref.CollapseShapeOp | memref.ExpandShapeOp)
            box = _whole(source) if is_reshape and box == whole and all(whole) else None
        array = source
    return None


def hoist_globals(module: ModuleOp) -> None:
    """So that a loop that is replayed is given all its arrays."""
    for op in find(module, memref.GetGlobalOp):
        loops = [each for each in ancestors(op) if isinstance(each, scf.ForOp)]
        is_defined = "initial_value" in resolve(op, op.name_).properties
        if loops and is_defined and not any(map(holds_kernels, ancestors(op))):
            move_before(loops[-1], [op])
