"""Keeps one element of memory in a value: a local variable, or a loop's accumulator."""

from collections.abc import Collection, Iterator, Sequence
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.analysis.aliases import Aliases
from kernelpad.analysis.trips import Counted, static_count
from kernelpad.ir.builder import (
    Builder,
    constant_of,
    find,
    move_before,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.traits import Access
from kernelpad.ir.types import element_of, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.constraints import is_never_negative
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import (
    Branching,
    copy_ops,
    erase,
    functions_of,
    rebuild,
    slice_for,
    tidy,
    zero_of,
)
from kernelpad.loops.effects import Touch, ordered_effect
from kernelpad.loops.shapes import ancestors, holds_kernels, only_repeats, outside_kernels


def promote_variables(unit: Unit) -> None:
    roots = Candidates(unit).unfinished()
    looping = {op for root in roots for op in walk(root)}
    for function in functions_of(roots):
        variables = [
            op
            for op in outside_kernels(function)
            if isinstance(op, memref.AllocaOp) and _is_variable(op, looping)
        ]
        for op in variables:
            touches = {use.operation for use in op.memref.uses}
            unset = zero_of(Builder.before(op), element_of(op.memref.type))
            _Cell(touches, op.memref.name_hint).thread(cast(Block, op.parent), unset)
            erase(op)
        if variables:
            tidy(function)


def _is_variable(op: memref.AllocaOp, looping: Collection[Operation]) -> bool:
    users = [use.operation for use in op.memref.uses]
    return (
        set(shape_of(op.memref.type)) <= {1}
        and any(user in looping for user in users)
        and all(
            isinstance(user, Touch)
            and all(constant_of(index) == 0 for index in user.indices)
            and _can_thread(user, op.parent_op(), is_local=True)
            for user in users
        )
    )


def _can_thread(touch: Operation, scope: Operation | None, *, is_local: bool = False) -> bool:
    for op in ancestors(touch):
        if op is scope:
            break
        is_read = is_local and isinstance(op, scf.ParallelOp) and isinstance(touch, memref.LoadOp)
        if not isinstance(op, Branching) and not is_read:
            return False
    return True


class _Cell:
    """Removes the loads and stores of one element, and passes its value through control flow."""

    def __init__(self, touches: Collection[Operation], name: str | None) -> None:
        self._touches, self._name = touches, name
        self._reading = {outer for op in touches for outer in ancestors(op)}
        stores = (op for op in touches if isinstance(op, memref.StoreOp))
        self._writing = {outer for op in stores for outer in ancestors(op)}

    def thread(self, block: Block, value: SSAValue) -> SSAValue:
        """Takes the value at the block's start, and gives the one at its end."""
        for op in list(block.ops):
            if op not in self._touches:
                value = self.through(op, value)
            elif isinstance(op, memref.StoreOp):
                value = op.value
                erase(op)
            else:
                replace(op, [value])
        return value

    def through(self, op: Operation, value: SSAValue) -> SSAValue:
        if op not in self._writing:
            for region in op.regions if op in self._reading else ():
                for block in region.blocks:
                    self.thread(block, value)
            return value
        is_loop = isinstance(op, scf.ForOp | scf.WhileOp)
        if is_loop:
            op.operands = [*op.operands, value]
        for region in op.regions:
            if not region.blocks:
                region.add_block(Builder.before(op).inside().op("scf.yield").parent or Block())
            block, first = region.block, value
            if is_loop:
                first = named(block.insert_arg(value.type, len(block.args)), self._name)
            last, end = self.thread(block, first), terminator_of(region)
            end.operands = [*end.operands, last]
        return rebuild(op, op.results, [value.type]).results[-1]


def promote_accumulators(unit: Unit) -> None:
    aliases, roots = Aliases(unit), Candidates(unit).unfinished()
    functions, changed = functions_of(roots), False
    for loop in [loop for root in roots for loop in reversed(find(root, scf.ForOp))]:
        is_open = ordered_effect(loop) is None and not only_repeats(loop)
        while is_open and (wider := promote_one(aliases, loop)):
            loop, changed = wider, True
    for function in functions if changed else ():
        tidy(function)


def promote_one(aliases: Aliases, loop: scf.ForOp) -> scf.ForOp | None:
    """Gives the loop that now carries one more value, if there was one to carry."""
    dependences = Dependences(aliases, loop)
    for touches in _accumulators(dependences, loop):
        always = [touch for touch in touches if touch.op.parent is loop.body.block]
        model = (always or touches)[0]
        address = [model.array, *(model.indices or ())]
        is_safe = slice_for(address, loop) is not None
        is_safe = is_safe and _may_touch_early(dependences, loop, touches)
        ops = slice_for(address, loop, is_certain=bool(always))
        if ops is None or not (is_safe or any(touch.writes for touch in always)):
            continue
        if not is_safe:
            if loop.results:
                continue
            _guard(loop)
        builder, mapping = Builder.before(loop), {}
        copy_ops(builder, ops, mapping)
        array, *indices = (mapping.get(value, value) for value in address)
        builder.origin = next(touch.op for touch in touches if not touch.writes)
        store = next(touch.op for touch in touches if touch.writes)
        cell = _Cell(
            {touch.op for touch in touches}, builder.origin.results[0].name_hint or "running"
        )
        last = cell.through(loop, builder.load(array, indices))
        builder = Builder.after(wider := cast(scf.ForOp, last.owner))
        builder.origin = store
        builder.store(last, array, indices)
        return wider
    return None


def _accumulators(dependences: Dependences, loop: scf.ForOp) -> Iterator[list[Access]]:
    """The accesses of each element that the loop updates, and reaches in no other way."""
    groups: dict[object, list[Access]] = {}
    for access in dependences.accesses:
        if isinstance(access.op, Touch) and access.array not in dependences.varying:
            subscripts = dependences.levels(access)[access.array]
            if not any(map(dependences.varies, subscripts)):
                key = access.array, *(each.key for each in subscripts)
                groups.setdefault(key, []).append(access)
    # A loop of one trip carries nothing, but would hide the element from the loops around it.
    is_in_the_way = static_count(loop) == 1 and isinstance(loop.parent_op(), Counted)
    for touches in groups.values():
        others = [access for access in dependences.accesses if access not in touches]
        if (
            not touches[0].writes
            and any(touch.writes for touch in touches)
            and all(_can_thread(touch.op, loop) for touch in touches)
            and (is_in_the_way or dependences.carried(loop.body.block.args[0], touches))
            and not any(_may_reach(dependences, touches, other) for other in others)
        ):
            yield touches


def _may_reach(dependences: Dependences, touches: Sequence[Access], other: Access) -> bool:
    """Asks about the cell as it is before the loop, for the touches may be under guards."""
    (loop,) = dependences.scopes
    return dependences.may_meet(
        Access(loop, touches[0].array, touches[0].indices, True, True), other
    )


def _may_touch_early(dependences: Dependences, loop: scf.ForOp, touches: Sequence[Access]) -> bool:
    """True if a load and a store around the loop can neither stray nor race."""
    integers, block, first = dependences.integers, cast(Block, loop.parent), touches[0]
    if any(touch.writes and touch.op.parent is loop.body.block for touch in touches):
        if place_of(first.op) == place_of(loop):
            return True  # Both stand for one op, such as a matmul, that owns its whole output.
        room = integers.read(loop.ub) - integers.read(loop.lb) - 1
        if UNSIGNED not in loop.attributes and is_never_negative(integers, block, room):
            return True
    subscripts = list(dependences.levels(first)[first.array])
    earlier = loop.prev_op
    while earlier is not None and not isinstance(earlier, memref.DeallocOp):
        is_beside = isinstance(earlier, memref.StoreOp) and earlier.memref is first.array
        if is_beside and list(map(integers.read, earlier.operands[2:])) == subscripts:
            return True
        earlier = earlier.prev_op
    is_shared = any(isinstance(op, scf.ParallelOp) or holds_kernels(op) for op in ancestors(loop))
    return not is_shared and all(
        is_never_negative(integers, block, side)
        for axis, subscript in enumerate(subscripts)
        for side in (subscript, integers.size(first.array, axis) - subscript - 1)
    )


def _guard(loop: scf.ForOp) -> None:
    builder = Builder.before(loop)
    runs = builder.compare("ult" if UNSIGNED in loop.attributes else "slt", loop.lb, loop.ub)
    move_before(cast(Operation, builder.when(runs).block.last_op), [loop])
