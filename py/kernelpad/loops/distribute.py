"""Splits and reorders a nest that is parallel only in part, so that those parts come outermost."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal, cast

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.trips import Counted
from kernelpad.ir.builder import (
    Builder,
    body_of,
    captured_by,
    find,
    move_before,
    named,
    replace,
    terminator_of,
)
from kernelpad.ir.traits import Access
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.dependence import Dependences, Order
from kernelpad.loops.edits import copy_ops, functions_of, hoisted, needed_for, slice_for, tidy
from kernelpad.loops.effects import is_timeless, ordered_effect
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors
from kernelpad.loops.sizes import THREAD_BUDGET, iterations, most

Group = list[Operation]  # Ops of one body that must stay in one loop.
_MAX_STATEMENTS = 40
_MAX_WRITES = 200  # Each load is compared with them all.


def distribute(unit: Unit) -> None:
    prover, changed = Prover(unit), False
    roots = Candidates(unit).unfinished()
    functions = functions_of(roots)
    for loop in [loop for root in roots for loop in reversed(find(root, scf.ForOp))]:
        is_placed = any(isinstance(op, scf.ParallelOp) for op in ancestors(loop))
        if not (is_placed or loop.results or ordered_effect(loop)):
            pieces = Body(prover, loop).split()
            changed |= len(pieces) > 1
            for piece in pieces:
                while Body(prover, piece).sink():
                    changed = True
    for function in functions if changed else ():
        tidy(function)


class Body:
    def __init__(self, prover: Prover, loop: Counted) -> None:
        self._prover, self._loop, self._counter = prover, loop, loop.body.block.args[0]
        self._dependences = dependences = Dependences(prover.aliases, loop)
        self._ops = body_of(loop.body)
        self._accesses: dict[Operation, list[Access]] = {op: [] for op in self._ops}
        for access in dependences.accesses:
            top = next(op for op in (access.op, *ancestors(access.op)) if op in self._accesses)
            self._accesses[top].append(access)
        self._writes = [access for access in dependences.accesses if access.writes]
        # Any other op may be repeated in each loop that needs it.
        self._statements = [op for op in self._ops if not self._is_free(op)]

    def _is_free(self, op: Operation) -> bool:
        dependences = self._dependences
        if not isinstance(op, memref.LoadOp):
            return is_timeless(op)
        if len(self._writes) > _MAX_WRITES or dependences.is_private(op.operands[0]):
            return False
        return not dependences.conflict(self._accesses[op], self._writes)

    def _of(self, ops: Sequence[Operation]) -> list[Access]:
        return [access for op in ops for access in self._accesses[op]]

    def split(self) -> Sequence[Counted]:
        if not 1 < len(self._statements) <= _MAX_STATEMENTS or len(tied := self.tied()) == 1:
            return [self._loop]
        if not any(op.regions for op in self._ops) and self._prover.is_parallel(self._loop):
            return [self._loop]
        pieces: list[Group] = []
        previous = None
        for group in self.ordered(tied):
            kind = self._kind(group)
            if kind == previous != "nest" and self._kind([*pieces[-1], *group]) == kind:
                pieces[-1] += group
            else:
                pieces.append(group)
            previous = kind
        if len(pieces) == 1:
            return [self._loop]
        loops = list(map(self._loop_of, pieces))
        replace(self._loop)
        return loops

    def tied(self) -> list[Group]:
        """The statements, grouped by the values that they pass one another."""
        groups = {op: [op] for op in self._statements}
        sources: dict[SSAValue, set[Operation]] = {}
        for op in self._ops:
            used = (*op.operands, *(captured_by(op) if op.regions else ()))
            found = {source for value in used for source in sources.get(value, ())}
            if op in groups:
                for source in found:
                    if groups[source] is not groups[op]:
                        groups |= dict.fromkeys(joined := groups[source] + groups[op], joined)
                found = {op}
            sources |= dict.fromkeys(op.results, found)
        return list({id(group): group for group in groups.values()}.values())

    def ordered(self, groups: list[Group]) -> list[Group]:
        """Joins the groups that depend on one another in a cycle, and sorts the rest."""
        number = {op: at for at, group in enumerate(groups) for op in group}
        needs = [{at} for at in range(len(groups))]
        for early, late in combinations(self._statements, 2):
            for a, b, steps in ((early, late, 0), (late, early, 1)):
                order = Order(self._counter, self._counter, steps)
                if number[a] not in needs[number[b]] and self._dependences.conflict(
                    self._accesses[a], self._accesses[b], order
                ):
                    needs[number[b]].add(number[a])
        for middle in range(len(groups)):
            for each in needs:
                if middle in each:
                    each |= needs[middle]
        ordered: list[Group] = []
        done: set[int] = set()
        while pending := [at for at in range(len(groups)) if at not in done]:
            cycle = next(
                needs[at] - done for at in pending if all(at in needs[n] for n in needs[at] - done)
            )
            ordered.append([op for at in sorted(cycle) for op in groups[at]])
            done |= cycle
        return ordered

    def _kind(self, group: Group) -> Literal["nest", "parallel", "serial"]:
        """A nest is one inner loop that could share a launch with this one, or stand outside it."""
        inner = group[0] if len(group) == 1 and isinstance(group[0], Counted) else None
        if self._dependences.carried(self._counter, self._of(group)):
            return "nest" if isinstance(inner, scf.ForOp) and self._can_sink(inner) else "serial"
        return "nest" if inner and self._prover.is_parallel(inner) else "parallel"

    def copy(self, builder: Builder, group: Group, counter: SSAValue) -> None:
        copy_ops(builder, needed_for((), self._ops, group), {self._counter: counter})

    def _loop_of(self, group: Group) -> scf.ForOp:
        builder = Builder.before(self._loop)
        inner = builder.inside(self._counter.type)
        self.copy(inner, group, named(inner.block.args[0], self._counter.name_hint))
        inner.op("scf.yield")
        loop = builder.op("scf.for", self._loop.operands, (), [inner.block])
        loop.attributes |= self._loop.attributes
        return cast(scf.ForOp, loop)

    def _can_sink(self, inner: scf.ForOp) -> bool:
        """True if the inner loop is parallel across all of this one, and worth having outside."""
        dependences, loop, accesses = self._dependences, self._loop, self._accesses[inner]
        if not self._prover.is_parallel(inner) or slice_for(inner.operands, loop) is None:
            return False
        number = dependences.integers.read(self._counter).unknowns
        indexed = [
            access
            for access in accesses
            for level in dependences.levels(access).values()
            if any(number & subscript.unknowns for subscript in level)
        ]
        if not indexed:
            return False  # A time loop: it may be far too long for a thread.
        is_long = most(loop) * (1 + iterations(body_of(inner.body))) > THREAD_BUDGET
        if is_long and any(access.writes for access in indexed):
            return False
        return not dependences.carried(inner.body.block.args[0], accesses)

    def sink(self) -> bool:
        """Swaps a serial loop with the parallel one that is all of its body."""
        loop, statements = self._loop, self._statements
        if len(statements) != 1 or not isinstance(inner := statements[0], scf.ForOp):
            return False
        if not self._dependences.carried(self._counter) or not self._can_sink(inner):
            return False
        inner.operands = hoisted(inner.operands, loop) or ()
        move_before(inner, body_of(inner.body))
        move_before(loop, [inner])
        move_before(terminator_of(inner.body), [loop])
        return True
