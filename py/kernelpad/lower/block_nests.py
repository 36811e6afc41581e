"""Makes a launch of a parallel loop over blocks that holds parallel loops over threads.

What stands between the two runs once for each block. Every thread repeats what only computes or
reads; the first thread alone does what writes; and barriers keep all of that in its order.
"""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import Literal, cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IntegerAttr, MemRefType
from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.analysis.trips import trip_counts
from kernelpad.ir.builder import (
    AnyOp,
    Builder,
    Index,
    as_index,
    body_of,
    is_outside,
    move_before,
    named,
    replace,
    walk,
)
from kernelpad.ir.diagnostics import diagnose, error
from kernelpad.ir.dialects.gpu import BarrierOp
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.traits import accesses_of, allocated_by, is_pure, ordered_deed
from kernelpad.ir.types import INDEX, is_memref
from kernelpad.ir.unit import Explanation, Unit
from kernelpad.lower.gpu import own_array, thread_number
from kernelpad.lower.indices import unflatten

_SHARED_SPACE = 5
_SOME_THREADS = 64  # For loops whose length differs from block to block.

_Allocation = memref.AllocOp | memref.AllocaOp
# Who touches memory in an op between the loops.
Actor = Literal["readers", "leader", "all"]


def enclosing(op: Operation, kind: type[AnyOp]) -> AnyOp | None:
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, kind):
        parent = parent.parent_op()
    return parent


def _has_barrier(op: Operation) -> bool:
    return any(isinstance(each, BarrierOp) for each in walk(op))


def _is_shared(array: SSAValue) -> bool:
    space = array.type.memory_space if isinstance(array.type, MemRefType) else None
    return isinstance(space, IntegerAttr) and space.value.data == _SHARED_SPACE


def _writes(op: Operation) -> bool:
    if isinstance(op, BarrierOp | _Allocation):
        return False
    return bool(ordered_deed(op) or allocated_by(op) or any(a.writes for a in accesses_of(op)))


class BlockNest:
    """If `root` is itself the loop over threads, `counters` are its own, and the rest blocks'."""

    def __init__(self, unit: Unit, root: scf.ParallelOp, counters: Collection[SSAValue] | None):
        self._unit = unit
        self._root = root
        self._host = Builder.before(root)
        self._hoisted: dict[SSAValue, SSAValue] = {}
        self._kernel = self._host.inside(*[INDEX] * 12)
        self._thread_axes = [c.index for c in root.body.block.args if c in (counters or ())]
        self._teams = (
            []
            if counters
            else [
                op
                for op in walk(root)[1:]
                if isinstance(op, scf.ParallelOp)
                and enclosing(op, scf.ParallelOp) is root
                and (_has_barrier(op) or not op.results)
            ]
        )
        self._shared: dict[object, SSAValue] = {}
        self._block: list[Index] = []

    def launch(self) -> None:
        root, kernel, threads = self._root, self._kernel, self._thread_axes
        for loop in (root, *self._teams):
            if loop.results:
                raise error(
                    loop, "a loop over blocks or threads cannot reduce. Store to a memref instead."
                )
        counts = cast(list[Index], self._counts(root))
        teams = {loop: self._counts(loop) for loop in self._teams}
        blocks = [axis for axis in range(len(counts)) if axis not in threads]
        grid = self._spread(kernel, "block_id", root, blocks, counts)
        self._share_memory()
        if threads:
            self._block = self._spread(kernel, "thread_id", root, threads, counts)
        else:
            self._assign_threads(teams)
        self._explain(
            root, "threads" if not blocks else "blocks and threads" if threads else "blocks"
        )
        move_before(kernel.op("gpu.terminator"), body_of(root.body))
        sizes = self._host.values([*grid, *self._block])
        self._host.insert(LaunchOp.of(sizes, Region(kernel.block)))
        replace(root)

    def _explain(self, loop: Operation, what: str) -> None:
        place = diagnose("note", loop, f"parallel: mapped to {what}")
        if place.line and place.column:
            found = Explanation(place.line, place.column, "parallel", place.message)
            self._unit.explanations.append(found)

    def _on_host(self, value: SSAValue) -> Index | None:
        """The value as the host computes it before the launch, if it can."""
        needed, pending = set[Operation](), [value]
        while pending:
            each = pending.pop()
            if each in self._hoisted or is_outside(each, self._root) or each.owner in needed:
                continue
            op = each.owner
            if isinstance(op, Block) or not is_pure(op):
                return None
            needed.add(op)
            pending += op.operands
        for op in walk(self._root) if needed else ():
            if op in needed:
                self._host.keep(op.clone_without_regions(self._hoisted))
        return as_index(self._hoisted.get(value, value))

    def _counts(self, loop: scf.ParallelOp) -> list[Index] | None:
        bounds = [self._on_host(value) for value in loop.operands]
        return None if None in bounds else trip_counts(self._host, loop, cast(list[Index], bounds))

    def _spread(
        self,
        builder: Builder,
        id: str,
        loop: scf.ParallelOp,
        axes: Sequence[int],
        counts: Sequence[Index],
    ) -> list[Index]:
        """Puts the first axis on x, the second on y and the rest on z. Gives the three sizes."""
        for dimension, group in enumerate((axes[:1], axes[1:2], axes[2:])):
            if group:
                places = unflatten(builder, builder.id(id, dimension), [counts[a] for a in group])
                _set_counters(builder, loop, group, places)
        return self._sizes([counts[axis] for axis in axes])

    def _sizes(self, counts: Sequence[Index]) -> list[Index]:
        return [reduce(self._host.mul, part, 1) for part in (counts[:1], counts[1:2], counts[2:])]

    def _share_memory(self) -> None:
        """That of address space 5, and whatever is allocated between the loops."""
        inside = walk(self._root)
        for array in dict.fromkeys(value for op in inside for value in (*op.operands, *op.results)):
            op = array.owner
            if isinstance(op, Block) or op.operands:
                continue
            is_between = self._teams and enclosing(op, scf.ParallelOp) is self._root
            if not _is_shared(array) and not (is_between and isinstance(op, _Allocation)):
                continue
            for use in [use for use in array.uses if use.operation.name == "memref.dealloc"]:
                replace(use.operation)
            if all(self._root.is_ancestor(use.operation) for use in array.uses):
                key = op.properties.get("name", op)
                if key not in self._shared:
                    self._shared[key] = own_array(self._kernel, array, shared=True)
                replace(op, [self._shared[key]])

    def _assign_threads(self, counts: dict[scf.ParallelOp, list[Index] | None]) -> None:
        host = self._host
        synchronous = [loop for loop in self._teams if _has_barrier(loop)]
        for loop in synchronous:
            if counts[loop] is None:
                raise error(
                    loop,
                    "the number of threads that meet at a barrier must be the same in every "
                    "block. Compute this loop's bounds outside the loop over blocks.",
                )
        shapes = [shape for loop in synchronous or self._teams if (shape := counts[loop])]
        leaders: list[Operation] = []
        self._order(self._root.body.block, leaders)
        # An empty block would skip the other work too.
        is_alone = len(self._teams) == 1 and not leaders
        is_exact = bool(shapes) and all(shape == shapes[0] for shape in shapes)
        is_exact = is_exact and (is_alone or all(isinstance(n, int) and n for n in shapes[0]))
        if is_exact:
            self._block = self._sizes(shapes[0])
        else:
            totals = [reduce(host.mul, shape, 1) for shape in shapes] or [_SOME_THREADS]
            most: Index = max([1, *(total for total in totals if isinstance(total, int))])
            for total in totals:
                most = most if isinstance(total, int) else host.compute("arith.maxsi", total, most)
            self._block = [most, 1, 1]
        number = thread_number(self._kernel, list(map(_static, self._block)))
        for op in leaders:
            self._lead(op, number)
        for loop in self._teams:
            builder, axes = Builder.before(loop), range(len(loop.step))
            if is_exact and counts[loop] == shapes[0]:
                self._spread(builder, "thread_id", loop, axes, shapes[0])
                move_before(loop, body_of(loop.body))
            else:
                self._share_out(loop, number, counts[loop])
            self._explain(loop, "the threads of a block")
            replace(loop)

    def _share_out(
        self, loop: scf.ParallelOp, number: SSAValue, counts: list[Index] | None
    ) -> None:
        """For a loop that is not the block's shape: a thread takes none, one or many points."""
        builder, is_synchronous = Builder.before(loop), _has_barrier(loop)
        sizes = counts or trip_counts(builder, loop)
        total = reduce(builder.mul, sizes, 1)

        def fill(inner: Builder, point: SSAValue, _: object = None) -> list[SSAValue]:
            _set_counters(inner, loop, range(len(sizes)), unflatten(inner, point, sizes))
            for op in body_of(loop.body):
                op.detach()
                inner.keep(op)
            return []

        if is_synchronous:
            fill(builder.when(builder.compare("slt", number, total)), number)
        else:
            builder.loop(number, total, reduce(builder.mul, self._block, 1), [], fill)

    def _order(self, block: Block, leaders: list[Operation]) -> None:
        """Puts barriers between the ops that need them, and finds those that one thread runs."""
        last = None
        for op in list(block.ops)[:-1]:
            if (actor := self._actor(op, leaders)) is not None:
                if last is not None and (actor != last or actor == "all"):
                    Builder.before(op).op("gpu.barrier")
                last = actor
        if last and isinstance(block.parent_op(), scf.ForOp | scf.WhileOp):
            Builder.before(cast(Operation, block.last_op)).op("gpu.barrier")

    def _actor(self, op: Operation, leaders: list[Operation]) -> Actor | None:
        inner = walk(op)
        if op in self._teams:
            return "all"
        has_teams = any(each in self._teams for each in inner)
        if not has_teams and not any(map(_writes, inner)):
            return "readers" if any(map(accesses_of, inner)) else None
        if has_teams:
            for region in op.regions:
                for block in region.blocks:
                    self._order(block, leaders)
            return "all"
        leaders.append(op)
        return "all" if op.results else "leader"

    def _lead(self, op: Operation, number: SSAValue) -> None:
        """The first thread runs the op, and hands its results to the others."""
        if any(map(is_memref, op.results)):
            raise error(op, f"{op.name} gives each block an array. Move it into the thread loop.")
        builder = Builder.after(op)
        leader = builder.when(builder.compare("eq", number, 0))
        op.detach()
        leader.keep(op)
        if op.results:
            builder.op("gpu.barrier")
        for result in op.results:
            cell = named(
                self._kernel.local(MemRefType(result.type, []), shared=True), result.name_hint
            )
            result.replace_all_uses_with(builder.load(cell, []))
            leader.store(result, cell, [])


def _static(size: Index) -> int | None:
    return size if isinstance(size, int) else None


def _set_counters(
    builder: Builder, loop: scf.ParallelOp, axes: Sequence[int], places: Sequence[Index]
) -> None:
    for axis, place in zip(axes, places, strict=True):
        lower, step = as_index(loop.lowerBound[axis]), as_index(loop.step[axis])
        counter = loop.body.block.args[axis]
        value = builder.value(builder.add(builder.mul(place, step), lower))
        counter.replace_all_uses_with(named(value, counter.name_hint))
