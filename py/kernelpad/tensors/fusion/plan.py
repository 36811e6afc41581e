"""Decides what each dispatch computes, in three walks that each take linear time.

Backwards, an op joins its reader if that repeats no work; otherwise it starts a dispatch. Forwards,
a dispatch is dissolved into its readers where repeating its work costs less than moving its result.
Forwards again, dispatches over the same points merge if they touch the same elements.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from kernelpad.ir.dialects.linalg.structured import GenericOp, plain_dimensions
from kernelpad.ir.dialects.shaped import is_tensor
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp, InsertSliceOp, PadOp
from kernelpad.ir.types import MAX_FUSED_ARRAYS
from kernelpad.tensors.fusion.expand import Expander
from kernelpad.tensors.fusion.indices import ZERO, Point
from kernelpad.tensors.fusion.nodes import LOAD_COST, Node, Nodes, count_of
from kernelpad.tensors.fusion.terms import Dispatch, Output, Read, reads_under

# Of one dispatch.
_MAX_OPS, _MAX_DEPTH, _MAX_CHOICES = 600, 96, 8
_MAX_READS = 32  # Of one tensor.
_MAX_COPIED_OPS = 256

# In ops, on a GPU that does some tens of them in the time that it moves a byte.
_MOVE_COST = 40  # Of an element, to or from memory.
_LAUNCH_COST = 1 << 20
_TILE_SIDE = 32  # So many points of a contraction share each element that it reads.
_BLOATED = 16  # An array so many times the size of its sources is worth more work to avoid.
_TINY = 16  # So few elements are not worth a launch.


class Plan:
    def __init__(self, nodes: Nodes, *, fuses: bool) -> None:
        """Unless it `fuses`, each op is a dispatch of its own: `--check` compares with that."""
        self.nodes, self._fuses = nodes, fuses
        self.kept = set[Node]()  # Views and constants that stay as they are.
        self._expander = Expander(nodes)
        self.indices = self._expander.indices
        self._needed: dict[SSAValue, int] = {}  # In memory, from this position on.
        self._reads: dict[SSAValue, list[Read]] = {}  # Of what is in memory.
        self.dispatches: list[Dispatch] = []
        for op, position in reversed(nodes.positions.items()):
            if node := nodes.get(op):
                self._place(node)
            else:
                self._need(op.operands, position)
        self.dispatches.reverse()
        if fuses:
            self.dispatches = [each for each in self.dispatches if not self._dissolve(each)]
            self._merge_all()

    def _need(self, values: Iterable[SSAValue], position: int) -> None:
        self._needed |= dict.fromkeys(filter(is_tensor, values), position)

    def _place(self, node: Node) -> None:
        op, reads = node.op, self._expander.unread.pop(node, [])
        is_needed = any(result in self._needed for result in op.results)
        if not reads and not is_needed:
            return
        self._need(node.gathered, node.position)
        if self._fuses and node.is_lazy and not (is_needed and isinstance(op, InsertSliceOp)):
            groups = self._expander.alike(node, reads)
            if node.is_free:
                counts = Counter(group[0].scope.dispatch for group in groups)
                groups = [each for each in groups if counts[each[0].scope.dispatch] <= _MAX_READS]
            elif is_needed or len(groups) > 1 or not self._is_computed_once(node, groups[0][0]):
                groups = []
            for group in groups:
                if self._has_room(node, group):
                    self._expander.expand(node, group)
        for read in (read for read in reads if read.value is None):
            self._reads.setdefault(read.tensor, []).append(read)
        if any(result in self._needed or result in self._reads for result in op.results):
            self._start(node)

    def _is_computed_once(self, node: Node, read: Read) -> bool:
        """And in a dispatch whose schedule it does not spoil."""
        scope, dispatch, indices = read.scope, read.scope.dispatch, self.indices
        counters = {part for each in scope.chain() for part in indices.parts(each.counters)}
        if (
            dispatch.root.op.parent is not node.op.parent
            or indices.counters_in(read.at) != counters
            or scope.points > count_of(self.nodes.sizes[read.tensor])
            or (node.reduced and dispatch.contraction)
        ):
            return False
        if node.is_contraction and (dispatch.folds or not indices.is_linear(read.at)):
            return False
        return not node.is_long or (scope is dispatch.top and dispatch.loop is None)

    def _has_room(self, node: Node, reads: Sequence[Read]) -> bool:
        first, dispatch = reads[0], reads[0].scope.dispatch
        if first.depth > _MAX_DEPTH or (node.size and dispatch.size + node.size > _MAX_OPS):
            return False
        if (
            isinstance(node.op, InsertSliceOp | PadOp)
            and len([*first.scope.chain()]) > _MAX_CHOICES
        ):
            return False
        others = (read for read in dispatch.loads if read not in reads)
        return node.is_free or self._fits(dispatch, self._arrays(others) | node.arrays)

    def _arrays(self, reads: Iterable[Read]) -> set[SSAValue]:
        return set().union(*map(self.nodes.arrays_behind, {read.tensor for read in reads}))

    def _fits(self, dispatch: Dispatch, arrays: set[SSAValue]) -> bool:
        return len(arrays | dispatch.gathered) + len(dispatch.outputs) <= MAX_FUSED_ARRAYS

    def _start(self, node: Node) -> None:
        """Gives the op's results memory."""
        op, expander = node.op, self._expander
        if not isinstance(op, GenericOp | PadOp | InsertSliceOp) and not self._is_a_window(node):
            self.kept.add(node)
            return self._need(op.operands, node.position)
        is_whole = node.is_whole and self._fuses
        insert = op if isinstance(op, InsertSliceOp) and not is_whole else None
        sizes = self.nodes.sizes[insert.source if insert else op.results[0]]
        counters = [*map(self.indices.counter, sizes)]
        self.dispatches.append(dispatch := Dispatch(node, counters, count_of(sizes)))
        if insert:
            read = expander.read(insert.source, counters, dispatch.top, node, 0)
            dispatch.outputs.append(Output(insert.result, read, insert=insert))
            return self._need([insert.dest], node.position)
        for result in op.results:
            if result in self._needed or result in self._reads:
                at = _index_of_output(node, result.index, counters)
                read = expander.read(result, at, dispatch.top, node, 0)
                destination = node.destinations[result.index] if node.destinations else None
                dispatch.outputs.append(Output(result, read, destination))
                self._need([destination] if destination else [], node.position)
        expander.expand(node, expander.unread.pop(node))

    def _is_a_window(self, node: Node) -> bool:
        """True for a slice that is all that anything wants of a computed tensor."""
        if not isinstance(op := node.op, ExtractSliceOp) or not node.is_lazy:
            return False
        source = self.nodes.of(op.source)
        return bool(source and isinstance(source.op, GenericOp) and op.source.has_one_use())

    def _dissolve(self, dispatch: Dispatch) -> bool:
        """Has its readers compute what they need, if that pays. True if nothing of it is left."""
        tensors = [output.tensor for output in dispatch.outputs]
        is_needed, is_tiny = not self._needed.keys().isdisjoint(tensors), _is_tiny(dispatch)
        reads = [read for tensor in tensors for read in self._reads.get(tensor, ())]
        if dispatch.loop or not reads or (is_needed and not is_tiny):
            return False
        if dispatch.outputs[0].insert or not dispatch.root.is_lazy:
            return False
        groups = self._expander.alike(dispatch.root, reads)
        readers = Counter(group[0].scope.dispatch for group in groups)
        if not all(self._can_take(reader, dispatch, copies) for reader, copies in readers.items()):
            return False
        if not is_tiny and not self._pays(dispatch, [group[0] for group in groups], readers):
            return False
        self._expander.unread = {dispatch.root: reads}
        for node in sorted(dispatch.members, key=lambda member: -member.position):
            for group in self._expander.alike(node, self._expander.unread.pop(node, [])):
                self._expander.expand(node, group)
        return not is_needed

    def _can_take(self, reader: Dispatch, source: Dispatch, copies: int) -> bool:
        arrays = {read.tensor for read in (*reader.loads, *source.loads)} | source.gathered
        return (
            (reader.root.op.parent is source.root.op.parent or _is_tiny(source))
            and not (source.folds and reader.contraction)
            and reader.depth + source.depth <= _MAX_DEPTH
            and reader.size + copies * source.size <= _MAX_OPS
            and (copies - 1) * (source.size + len(source.loads)) <= _MAX_COPIED_OPS
            and self._fits(reader, arrays - {output.tensor for output in source.outputs})
        )

    def _pays(self, dispatch: Dispatch, reads: Sequence[Read], readers: Counter[Dispatch]) -> bool:
        points = dispatch.top.points
        work = dispatch.work + LOAD_COST * sum(read.scope.points for read in dispatch.loads)
        sources = {read.tensor for read in dispatch.loads}
        moved = sum(min(points, count_of(self.nodes.sizes[tensor])) for tensor in sources)

        def evaluations(read: Read) -> float:
            is_tiled = read.scope.dispatch.contraction and read.scope is not read.scope.dispatch.top
            return max(points, read.scope.points / _TILE_SIDE) if is_tiled else read.scope.points

        dissolved = work * sum(map(evaluations, reads)) / points + _MOVE_COST * moved * len(readers)
        own = points * (1 + len(readers)) * (4 if points > _BLOATED * moved else 1)
        launch = _LAUNCH_COST if len(reads) == len(readers) else 0
        return dissolved <= work + _MOVE_COST * (moved + own) + launch

    def _merge_all(self) -> None:
        readers: dict[SSAValue, list[Dispatch]] = {}
        for dispatch in self.dispatches:
            for tensor in dict.fromkeys(read.tensor for read in dispatch.loads):
                readers.setdefault(tensor, []).append(dispatch)
        last: dict[SSAValue, list[Dispatch]] = {}  # To write or read each tensor.
        for dispatch in self.dispatches:
            tensors = [*dict.fromkeys(read.tensor for read in dispatch.loads)]
            near = [each.current for tensor in tensors for each in last.get(tensor, ())[-3:]]
            for earlier in sorted(set(near), key=lambda each: -each.root.position):
                if self._may_wait(earlier, dispatch, readers) and self._can_merge(
                    earlier, dispatch
                ):
                    self._merge(earlier, dispatch, readers)
            for tensor in (*tensors, *(output.tensor for output in dispatch.outputs)):
                last.setdefault(tensor, []).append(dispatch)
        self.dispatches = [each for each in self.dispatches if each.current is each]

    def _may_wait(
        self, earlier: Dispatch, later: Dispatch, readers: dict[SSAValue, list[Dispatch]]
    ) -> bool:
        """True if nothing else wants its results before the later one has run."""
        position = later.root.position
        for tensor in (output.tensor for output in earlier.outputs):
            others = {each.current for each in readers.get(tensor, ())} - {earlier, later}
            uses = [self._needed.get(tensor, math.inf), *(each.root.position for each in others)]
            if min(uses) <= position:
                return False
        return earlier.root.op.parent is later.root.op.parent

    def _can_merge(self, earlier: Dispatch, later: Dispatch) -> bool:
        (first, second), made = (earlier, later), {each.tensor: each for each in earlier.outputs}
        arrays = {read.tensor for each in (first, second) for read in each.loads} - made.keys()
        if (
            self._extents(first.top.counters) != self._extents(second.top.counters)
            or first.size + second.size > _MAX_OPS
            or first.depth + second.depth > _MAX_DEPTH
            or (first.folds and second.folds and (first.contraction or second.contraction))
            or len(arrays | first.gathered | second.gathered) + len(made) + len(second.outputs)
            > MAX_FUSED_ARRAYS
        ):
            return False
        passed = [read for read in second.loads if read.tensor in made]
        for read in passed:
            output = made[read.tensor]
            if output.insert or self._place_of(read, second) != self._place_of(output.read, first):
                return False
        if first.loop and second.loop:
            if self._extents(first.loop.counters) != self._extents(second.loop.counters):
                return False
            if not reads_under(second.loop.folds).isdisjoint(passed):
                return False
        elif passed or first.loop or second.loop:
            return bool(passed)
        shared = [
            {
                (read.tensor, self._place_of(read, each))
                for read in each.loads
                if read.scope.points <= count_of(self.nodes.sizes[read.tensor])
            }
            for each in (first, second)
        ]
        return not shared[0].isdisjoint(shared[1])

    def _extents(self, counters: Point) -> list[Hashable]:
        return [*map(self.indices.extent, self.indices.parts(counters))]

    def _counters(self, dispatch: Dispatch) -> list[int]:
        scopes = [dispatch.top, *([dispatch.loop] if dispatch.loop else [])]
        return [part for scope in scopes for part in self.indices.parts(scope.counters)]

    def _place_of(self, read: Read, dispatch: Dispatch) -> Hashable:
        """Equal for reads that would be of one element if their dispatches were merged."""
        order = {counter: -1 - at for at, counter in enumerate(self._counters(dispatch))}
        renamed = (self.indices.resolve(i).renamed(lambda n: order.get(n, n)) for i in read.at)
        return tuple(index.key for index in renamed)

    def _merge(
        self, earlier: Dispatch, later: Dispatch, readers: dict[SSAValue, list[Dispatch]]
    ) -> None:
        pairs = [(earlier.top, later.top)]
        if earlier.loop and later.loop:
            pairs.append((earlier.loop, later.loop))
            later.loop.folds[:0] = earlier.loop.folds
        for old, new in pairs:
            self.indices.merge(*(self.indices.parts(each.counters) for each in (old, new)))
            old.merged_into = new
        later.loop = later.loop or earlier.loop
        made = {output.tensor: output for output in earlier.outputs}
        for read in [read for read in later.loads if read.tensor in made]:
            read.value = made[read.tensor].read
            del later.loads[read]
        later.outputs[:0] = [
            output
            for tensor, output in made.items()
            if tensor in self._needed
            or any(each.current is not later for each in readers.get(tensor, ()))
        ]
        later.loads |= earlier.loads
        later.members |= earlier.members
        later.gathered |= earlier.gathered
        later.folds += earlier.folds
        later.size += earlier.size
        later.depth += earlier.depth


def _is_tiny(dispatch: Dispatch) -> bool:
    return dispatch.top.points <= _TINY and dispatch.work <= _TINY * _MAX_COPIED_OPS


def _index_of_output(node: Node, number: int, counters: Point) -> Point:
    """Of the element that a point gives, if the counters are those of the first result's axes."""
    op: Operation = node.op
    if not isinstance(op, GenericOp):
        return counters
    first, own = (plain_dimensions(node.maps[len(op.inputs) + at]) for at in (0, number))
    places = dict(zip(first, counters, strict=True))
    return [ZERO if dimension is None else places[dimension] for dimension in own]
