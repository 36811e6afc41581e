"""Makes one kernel of several: producers go into their consumers, and then neighbours join."""

from collections.abc import Container, Sequence
from typing import cast

from xdsl.dialects import cf, memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import Aliases, Root, allocation_of, root_of
from kernelpad.analysis.trips import static_count
from kernelpad.ir.builder import (
    Builder,
    body_of,
    captured_by,
    constant_of,
    move_before,
    replace,
    walk,
)
from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.origins import Origin, origin_of, set_origin
from kernelpad.ir.simplify import simplify
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.types import MAX_FUSED_ARRAYS
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import is_finished
from kernelpad.loops.contractions import has_contraction
from kernelpad.loops.dependence import Dependences, Order
from kernelpad.loops.edits import erase, functions_of, tidy
from kernelpad.loops.effects import accesses_in, is_timeless, ordered_effect
from kernelpad.loops.forwarding import drop_if_unread, forward
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.nests import inner_loops
from kernelpad.loops.proof import Prover
from kernelpad.loops.recompute import Recomputation
from kernelpad.loops.sizes import THREAD_BUDGET, iterations
from kernelpad.loops.trees import launched_loops, tree_at

_LOOK_BACK = 8  # How many earlier loops one loop is tried with.
_MAX_OPS = 1000
_MAX_LOOPS = 32  # In one kernel, which is analysed anew for each.
Footprint = set[tuple[Root | None, bool]]  # Arrays, or None for any, and whether each is written.


def fuse(unit: Unit) -> None:
    loops = [loop for loop in launched_loops(unit.module) if ordered_effect(loop) is None]
    functions, fuser = functions_of(loops), _Fuser(unit, loops)
    for op in (op for function in functions for op in walk(function)):
        if isinstance(op, memref.DimOp):
            _fold_size(op)
    blocks: dict[object, dict[scf.ParallelOp, None]] = {}
    for loop in loops:
        blocks.setdefault(loop.parent, {})[loop] = None
        if origin_of(loop) is Origin.PROVED:
            forward(fuser.aliases, loop)
    for siblings in blocks.values():
        if fuser.finished.issuperset(siblings):
            continue
        for is_related in (True, False):
            for loop in siblings:
                while loop.parent is not None and fuser.absorb_into(loop, siblings, is_related):
                    pass
    for function in functions:
        tidy(function)


def _fold_size(op: memref.DimOp) -> None:
    """So that asking for a temporary's size does not keep it alive."""
    source, axis = op.source.owner, constant_of(op.index)
    if isinstance(source, memref.AllocOp | memref.AllocaOp):
        sizes = mixed(source.memref.type.get_shape(), source.dynamic_sizes)
        if axis in range(len(sizes)):
            replace(op, [Builder.before(op).value(sizes[axis])])


class _Fuser:
    def __init__(self, unit: Unit, loops: Sequence[Operation]) -> None:
        self.aliases = Aliases(unit)
        # The tensor level has weighed each pair of these already.
        self.finished = {loop for loop in loops if is_finished(loop)}
        self._unit, self._notes = unit, unit.loops
        self._footprints: dict[Operation, Footprint] = {}
        self._members: dict[Operation, int] = {}

    def absorb_into(
        self, loop: scf.ParallelOp, siblings: Container[Operation], is_related: bool
    ) -> bool:
        """Takes in one earlier loop: one that writes what this one uses, or one that does not."""
        between: list[Operation] = []
        op, tried = loop, 0
        while (op := op.prev_op) is not None and tried < _LOOK_BACK:
            if not isinstance(op, cf.AssertOp) and ordered_effect(op):
                break
            if op in siblings and not op.results:
                tried += 1
                first = cast(scf.ParallelOp, op)
                if (
                    not self.finished.issuperset((first, loop))
                    and self._feeds(first, loop) == is_related
                    and self._fuse(first, between[::-1], loop, is_related)
                ):
                    return True
            between.append(op)
        return False

    def _feeds(self, first: Operation, second: Operation) -> bool:
        written = {entry for entry in self._footprint(first) if entry[1]}
        return self._clash(written, self._footprint(second))

    def _fuse(
        self,
        first: scf.ParallelOp,
        between: Sequence[Operation],
        second: scf.ParallelOp,
        is_related: bool,
    ) -> bool:
        members = self._members.get(first, 1) + self._members.get(second, 1)
        if members > _MAX_LOOPS or (late := self._must_follow(first, between, second)) is None:
            return False
        recomputation = None
        if not self._can_join(first, second, is_related):
            if not is_related:
                return False
            recomputation = Recomputation(self.aliases, first, second)
            sources = (self._notes.get(place_of(loop)) for loop in (first, second))
            are_stencils = all(source and source.name == "stencil.apply" for source in sources)
            if not (recomputation.is_legal() and recomputation.pays(are_stencils=are_stencils)):
                return False
        read = [array for array, writes in self._footprint(second) if array and not writes]
        move_before(second, [first])
        move_before(cast(Operation, second.next_op), late)
        self._note(first, second, is_joined=recomputation is None)
        if recomputation:
            recomputation.apply()
        else:
            _join(first, second)
        simplify(second)
        forward(self.aliases, second)
        for array in read:
            if (op := allocation_of(array)) and op.parent:
                drop_if_unread(op)
        self._footprints.clear()
        self.finished.discard(second)
        self._members[second] = members
        return True

    def _note(self, first: scf.ParallelOp, second: scf.ParallelOp, *, is_joined: bool) -> None:
        if static_count(first) == 1 and any(op.regions for op in body_of(first.body)):
            return  # It only holds the loops that the source has.
        for counter in first.body.block.args:
            target = second.body.block.args[counter.index if is_joined else 0]
            if place_of(target) != place_of(counter):
                text = f"fused into the loop on line {place_of(target)[0]}"
                self._notes.note(counter, "parallel", text)

    def _footprint(self, op: Operation) -> Footprint:
        if op not in self._footprints:
            found = self._footprints[op] = set()
            for array, writes in {(root_of(a.array), a.writes) for a in accesses_in(op)}:
                origins = self.aliases.origins(array, op)
                found.update((each, writes) for each in ([None] if origins is None else origins))
        return self._footprints[op]

    def _clash(self, a: Footprint, b: Footprint) -> bool:
        return any(
            (writes or also_writes) and (x is None or y is None or self.aliases.may_share(x, y))
            for x, writes in a
            for y, also_writes in b
        )

    def _must_follow(
        self, first: Operation, between: Sequence[Operation], second: Operation
    ) -> list[Operation] | None:
        """The ops between two loops that need the first; None if the second needs one of them."""
        late: list[Operation] = []
        made: set[SSAValue] = set()
        touched: Footprint = set()

        def follows(op: Operation, footprint: Footprint) -> bool:
            used = (*op.operands, *(captured_by(op) if op.regions and made else ()))
            return not made.isdisjoint(used) or self._clash(footprint, self._footprint(op))

        for op in between:
            if follows(op, touched | self._footprint(first)):
                late.append(op)
                made.update(op.results)
                touched |= self._footprint(op)
        is_checked = any(isinstance(op, cf.AssertOp) for op in late)
        return None if is_checked or follows(second, touched) else late

    def _can_join(self, first: scf.ParallelOp, second: scf.ParallelOp, is_related: bool) -> bool:
        """True if they have the same points, and no point of one needs another of the other."""
        integers = LoopIntegers()
        if second.results or len(first.operands) != len(second.operands):
            return False
        pairs = zip(first.operands, second.operands, strict=True)
        if any(integers.read(a) != integers.read(b) for a, b in pairs):
            return False
        arrays = {array for loop in (first, second) for array, _ in self._footprint(loop)}
        work = [iterations(body_of(loop.body)) for loop in (first, second)]
        if (
            len(arrays) >= MAX_FUSED_ARRAYS + is_related
            or len(walk(first)) + len(walk(second)) > _MAX_OPS
            or (all(work) and sum(work) > THREAD_BUDGET)
        ):
            return False
        if _would_spoil_a_contraction(first, second) or self._would_spoil_a_tree(first, second):
            return False
        dependences = Dependences(self.aliases, first, second)
        split = len(accesses_in(first))
        mine, theirs = dependences.accesses[:split], dependences.accesses[split:]
        return not any(
            dependences.conflict(mine, theirs, Order(a, b))
            or dependences.conflict(theirs, mine, Order(b, a))
            for a, b in zip(first.body.block.args, second.body.block.args, strict=True)
        )

    def _would_spoil_a_tree(self, first: scf.ParallelOp, second: scf.ParallelOp) -> bool:
        """A tree's terms run before the rest of its kernel, so only a fill may go before them."""
        prover = Prover(self._unit)
        trees = [op for op in body_of(second.body) if tree_at(prover, [second], op)]
        is_fill = all(
            is_timeless(op) or isinstance(op, memref.StoreOp) for op in body_of(first.body)
        )
        return any(
            not is_fill or self._clash(self._footprint(first), self._footprint(op)) for op in trees
        )


def _would_spoil_a_contraction(*loops: scf.ParallelOp) -> bool:
    """A contraction is tiled only if its sum is the one loop in its kernel."""
    return all(inner_loops(body_of(loop.body)) for loop in loops) and any(
        map(has_contraction, loops)
    )


def _join(first: scf.ParallelOp, second: scf.ParallelOp) -> None:
    for old, new in zip(first.body.block.args, second.body.block.args, strict=True):
        old.replace_all_uses_with(new)
    move_before(cast(Operation, second.body.block.first_op), body_of(first.body))
    if {origin_of(first), origin_of(second)} != {Origin.WRITTEN}:
        set_origin(second, Origin.PROVED)
    erase(first)
