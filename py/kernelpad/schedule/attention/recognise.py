"""Recognises four loops as attention: scores, their rows' peaks, their totals, and a product.

The scores may be any contraction with any tail, such as a scale and a mask. The values may be any
expression, and so may whatever the last loop does with its sums.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import body_of, constant_of, find, terminator_of, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import scalar_of
from kernelpad.loops.edits import needed_for
from kernelpad.schedule.accesses import only_loads
from kernelpad.schedule.contraction.recognise import Contraction, contraction_of
from kernelpad.schedule.situation import Axes, axes_of

_NAMES = {"arith.maximumf": "max", "arith.maxnumf": "max", "arith.addf": "add"}
_WEIGHT = ("math.exp", ("arith.subf", "score", "peak"))
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Attending:
    scoring: Contraction  # Its columns are the keys.
    weighing: Contraction  # Its terms are the keys, and its rows and batch go as the scoring's do.
    score: SSAValue
    least_peak: float  # What the search for a row's peak starts from.
    is_normalised: bool  # Whether each weight is divided by its row's total.
    totals: Sequence[SSAValue]  # The last loop's loads of its row's total.
    temporaries: Sequence[SSAValue]

    @property
    def tail(self) -> list[Operation]:
        """What the last loop does with a sum, given its row's total."""
        loop, fold = self.weighing.loop, self.weighing.sum
        body = [op for op in body_of(loop.body) if op is not fold]
        ops = needed_for(fold.iter_args, body, find(loop, memref.StoreOp))
        return [op for op in ops if not any(result in self.totals for result in op.results)]


def _require(condition: object) -> None:
    if not condition:
        raise Fault("it is not attention")


def _store_of(loop: scf.ParallelOp) -> memref.StoreOp:
    stores = find(loop, memref.StoreOp)
    _require(len(stores) == 1 and stores[0].parent_op() is loop)
    return stores[0]


class _Reading:
    """A loop that loads the scores, with its counters named by those that stored them."""

    def __init__(self, loop: scf.ParallelOp, scores: memref.StoreOp, ranges: Axes) -> None:
        loads = [op for op in find(loop, memref.LoadOp) if op.memref is scores.memref]
        folds = find(loop, scf.ForOp)
        _require(len(loads) == len(folds) == 1 and len(folds[0].results) == 1)
        _require(all(only_loads(op) for op in body_of(folds[0].body)))
        self.loop, self.fold, own = loop, folds[0], axes_of(loop) | axes_of(folds[0])
        pairs = zip(loads[0].indices, scores.indices, strict=True)
        self.names = {mine: theirs for mine, theirs in pairs if theirs in ranges}
        _require(
            len(self.names) == len(ranges)
            and self.place(loads[0]) == (scores.memref, *_place(scores.indices))
        )
        _require(all(own.get(mine) == ranges[theirs] for mine, theirs in self.names.items()))
        self.key = self.names.get(self.fold.body.block.args[0])
        self.others = {c for c, run in own.items() if c not in self.names and len(run) != 1}

    def place(self, op: memref.LoadOp | memref.StoreOp) -> tuple[Hashable, ...]:
        return op.memref, *_place([self.names.get(index, index) for index in op.indices])

    def own(self, axes: Axes) -> Axes:
        """Its counters for those of the scores."""
        mine = {theirs: counter for counter, theirs in self.names.items()}
        return {mine.get(counter, counter): run for counter, run in axes.items()}

    def result(self) -> memref.StoreOp:
        """Its one effect, if that is to store a number for each row."""
        store, body = _store_of(self.loop), body_of(self.loop.body)
        _require(not self.others and all(op in (store, self.fold) or only_loads(op) for op in body))
        moving = {index for index in store.indices if constant_of(index) is None}
        _require(moving == {*self.names} - {self.fold.body.block.args[0]})
        return store

    def form(self, value: SSAValue, roles: dict[Hashable, str], depth: int = _MAX_DEPTH) -> Any:
        """The value as nested tuples, with the roles of the elements that it loads."""
        op = value.owner
        if (number := constant_of(value)) is not None:
            return float(number)
        if not isinstance(op, Operation) or depth < 0:
            return "carried" if value is self.fold.body.block.args[1] else None
        if isinstance(op, memref.LoadOp):
            return roles.get(self.place(op))
        if op is self.fold:
            parts = (self.fold.iter_args[0], terminator_of(self.fold.body).operands[0])
            return "fold", *(self.form(each, roles) for each in parts)
        operands = [self.form(each, roles, depth - 1) for each in op.operands]
        if op.name in _NAMES:  # Numbers first, then the sum so far.
            operands.sort(key=lambda each: (not isinstance(each, float), each != "carried"))
        return _NAMES.get(op.name, op.name), *operands


def _place(indices: Sequence[SSAValue]) -> tuple[Hashable, ...]:
    return tuple(index if (n := constant_of(index)) is None else n for index in indices)


def _least_peak(form: Any) -> float:
    match form:
        case ("fold", float(start), ("max", "carried", "score")) if start < math.inf:
            return start
        case ("max", float(floor), inner) if floor < math.inf:
            return max(floor, _least_peak(inner))
    raise Fault("it is not attention")


def _turned(found: Contraction) -> Contraction:
    return replace(found, rows=found.columns, columns=found.rows)


def attending_of(loops: Sequence[scf.ParallelOp]) -> Attending:
    """Raises `Fault` if they are something else. They have no unit axes and no trees."""
    _require(len(loops) == 4)
    scoring, scores = cast(Contraction, contraction_of(loops[0])), _store_of(loops[0])
    ranges = {counter: run for counter, run in axes_of(loops[0]).items() if len(run) > 1}
    _require(all(index in ranges or constant_of(index) is not None for index in scores.indices))
    search, adding, using = (_Reading(loop, scores, ranges) for loop in loops[1:])
    weighing = cast(Contraction, contraction_of(loops[3]))
    _require(scoring and weighing and search.key and search.key is adding.key is using.key)
    sums = (scores.value, *scoring.sum.results, *weighing.sum.results)
    _require(all(scalar_of(each) == "f32" for each in sums))

    peaks, totals = search.result(), adding.result()
    roles: dict[Hashable, str] = {
        (scores.memref, *_place(scores.indices)): "score",
        search.place(peaks): "peak",
        adding.place(totals): "total",
    }
    least = _least_peak(search.form(peaks.value, roles))
    _require(adding.form(totals.value, roles) == ("fold", 0.0, ("add", "carried", _WEIGHT)))

    if search.key in scoring.rows.axes:
        scoring = _turned(scoring)
    if any(op.memref is scores.memref for op in weighing.columns.loads):
        weighing = _turned(weighing)
    weight = using.form(weighing.rows.value, roles)
    _require(weight in (_WEIGHT, ("arith.divf", _WEIGHT, "total")))
    _require([*scoring.columns.axes] == [search.key] and using.others == {*weighing.columns.axes})
    rows, batch = map(using.own, (scoring.rows.axes, scoring.batch))
    _require(rows == weighing.rows.axes)
    weighing = replace(weighing, rows=replace(weighing.rows, axes=rows), batch=batch)

    loads = (op for op in body_of(using.loop.body) if isinstance(op, memref.LoadOp))
    loaded = [op.res for op in loads if roles.get(using.place(op)) == "total"]
    arrays = [store.memref for store in (scores, peaks, totals)]
    found = Attending(scoring, weighing, scores.value, least, weight != _WEIGHT, loaded, arrays)
    others = [*body_of(scoring.loop.body), *weighing.columns.ops, *found.tail]
    touched = (each for op in others if op is not scores for each in walk(op))
    _require(len({*arrays}) == 3 and all({*arrays}.isdisjoint(op.operands) for op in touched))
    return found
