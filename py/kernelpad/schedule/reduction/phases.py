"""Reads a situation as work on rows: maps and reductions in turn, over the same terms."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import body_of, children, constant_of, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.traits import Access, accesses_of, only_reads
from kernelpad.ir.unit import Unit
from kernelpad.loops.shapes import is_tree
from kernelpad.loops.trees import plan_trees
from kernelpad.schedule.accesses import Accesses, Motion
from kernelpad.schedule.map.unroll import unroll_inner_loops
from kernelpad.schedule.reduction.rows import MIN_ROW
from kernelpad.schedule.situation import Array, Axes, Situation, axes_of, loops_in


@dataclass
class Phase:
    loop: scf.ParallelOp
    fold: scf.ParallelOp | None  # None for a map, whose own counters run along the terms.
    rows: list[SSAValue]  # The counters that pick a row, in the order that all phases share.
    terms: list[SSAValue]

    def __post_init__(self) -> None:
        self.accesses = Accesses(self.loop)
        self.ranges: Axes = axes_of(self.loop) | (axes_of(self.fold) if self.fold else {})

    def lengths(self, counters: Sequence[SSAValue]) -> list[range]:
        return [self.ranges[each] for each in counters]

    def place_of(self, indices: Sequence[SSAValue]) -> tuple[Hashable, ...] | None:
        """Equal in two phases for one element. None unless each index is a counter or a number."""
        names: dict[SSAValue, Hashable] = {c: run.start for c, run in self.ranges.items()}
        names |= {counter: ("row", at) for at, counter in enumerate(self.rows)}
        names |= {counter: ("term", at) for at, counter in enumerate(self.terms)}
        place = tuple(names.get(index, constant_of(index)) for index in indices)
        return None if None in place else place

    def loads(self, motion: Motion, counter: SSAValue) -> list[memref.LoadOp]:
        """Those of its terms that move so with the counter."""
        ops = (op for op in walk(self.fold or self.loop) if isinstance(op, memref.LoadOp))
        return [op for op in ops if self.accesses.motion(op, counter) is motion]


def _moving(loop: scf.ParallelOp) -> list[SSAValue]:
    if not (axes := axes_of(loop)) or not all(axes.values()):
        raise Fault("its bounds are not constants")
    return [counter for counter, run in axes.items() if len(run) > 1]


def _fold_in(loop: scf.ParallelOp) -> scf.ParallelOp | None:
    folds = [each for each in loops_in(loop.body.block) if is_tree(each)]
    if len(folds) > 1 or not all(map(only_reads, folds)):
        raise Fault("it is not one reduction at each point")
    return next(iter(folds), None)


class Phases:
    """Raises `Fault` unless a team of threads can take a row through all of them."""

    def __init__(self, situation: Situation) -> None:
        self.module, block = situation.instantiate()
        is_alone = len(situation.uses) == 1
        loops = loops_in(block)[: 1 if is_alone else None]  # Any others ride along.
        if situation.options.float == "relaxed":
            unit = Unit(self.module, situation.options, set())
            plan_trees(unit, lambda outputs, terms, _: terms >= MIN_ROW)
        unroll_inner_loops(self.module)
        folds = [*map(_fold_in, loops)]
        if not (fold := next(filter(None, folds), None)):
            raise Fault("it holds no reduction")
        loop = loops[folds.index(fold)]
        self.lead = Phase(loop, fold, _moving(loop), _moving(fold))
        self.is_across = self._face_memory()
        self.all = [self.lead]
        if not is_alone:
            arrays = zip(block.args, situation.arguments, strict=True)
            self._homes: dict[SSAValue, int] = {
                v: each.allocation for v, each in arrays if isinstance(each, Array)
            }
            self._written = {self._homes.get(each.array) for each in _writes(loops)}
            self._places: dict[Hashable, Hashable] = {}
            self._agree(self.lead)
            self.all = [
                self.lead if pair[0] is loop else self._aligned(*pair)
                for pair in zip(loops, folds, strict=True)
            ]
            self._check_order()

    def _face_memory(self) -> bool:
        """Puts last the counters that memory runs along. True if it runs across the rows."""
        lead = self.lead

        def sweeps(counter: SSAValue) -> int:
            still = [{*lead.loads(Motion.STILL, term)} for term in lead.terms]
            loads = lead.loads(Motion.CONTIGUOUS, counter)
            return sum(not all(op in each for each in still) for op in loads)

        for counters in (lead.rows, lead.terms):
            counters.sort(key=sweeps)
        return any(map(sweeps, lead.rows))

    def _aligned(self, loop: scf.ParallelOp, fold: scf.ParallelOp | None) -> Phase:
        for phase in self._orders(loop, fold):
            lead = self.lead
            shapes = [[p.lengths(p.rows), p.lengths(p.terms)] for p in (phase, lead)]
            if shapes[0] == shapes[1] and self._agree(phase):
                return phase
        raise Fault("its loops do not take the same rows")

    def _orders(self, loop: scf.ParallelOp, fold: scf.ParallelOp | None) -> Iterator[Phase]:
        """Each way in which its counters could stand for the lead's."""
        lead, counters = self.lead, _moving(loop)
        assert lead.fold
        own = _moving(lead.loop), _moving(lead.fold)
        for rows in [counters] if fold else combinations(counters, len(lead.rows)):
            terms = _moving(fold) if fold else [each for each in counters if each not in rows]
            if (len(rows), len(terms)) == (len(lead.rows), len(lead.terms)):
                twins = dict(zip([*own[0], *own[1]], [*rows, *terms], strict=True))
                yield Phase(loop, fold, *([twins[c] for c in x] for x in (lead.rows, lead.terms)))

    def _agree(self, phase: Phase) -> bool:
        """True if it touches what any phase writes just where the others do. Notes those places."""
        places = dict(self._places)
        for op in phase.accesses.ops:
            for access in accesses_of(op):
                if (home := self._homes.get(access.array)) in self._written:
                    is_plain = isinstance(op, memref.LoadOp | memref.StoreOp)
                    is_sure = op.parent_op() in (phase.loop, phase.fold)
                    place = access.array, phase.place_of(access.indices or ())
                    if not (is_plain and is_sure) or None in (home, place[1]):
                        return False
                    if places.setdefault(home, place) != place:
                        return False
        self._places = places
        return True

    def _check_order(self) -> None:
        """One thread stores a row's results, so the others must not load them before that."""
        if not self._agree(self.lead):
            raise Fault("it writes elements that other rows may read")
        loaded = set[SSAValue]()
        for phase in self.all:
            for op in body_of(phase.loop.body):
                if not (only_reads(op) or isinstance(op, memref.StoreOp)):
                    raise Fault("it does more than compute and store")
                if phase.fold and isinstance(op, memref.StoreOp) and op.memref in loaded:
                    raise Fault("it updates a result in place")
                loaded.update(each.array for inner in walk(op) for each in accesses_of(inner))
            if not phase.fold and any(isinstance(op, scf.ForOp) for op in children(phase.loop)):
                raise Fault("a reduction must keep its order")


def _writes(loops: Sequence[Operation]) -> Iterator[Access]:
    return (each for loop in loops for op in walk(loop) for each in accesses_of(op) if each.writes)
