"""Runs some of a parallel loop's ops at four neighbouring points, for a schedule that has tiles."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, walk
from kernelpad.ir.types import LANES
from kernelpad.loops.edits import copy_ops
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.map.widen import Row, Tail, Widener, has_lanes
from kernelpad.schedule.nests import split
from kernelpad.schedule.situation import Axes, count_of, counters_at

Values = dict[SSAValue, SSAValue]
_AT_ONCE = 8  # The vectors of outputs whose loads are made together.


@dataclass(frozen=True)
class Place:
    """Where a line lies, and what is known of its four points already."""

    counters: Values  # Of the other axes.
    guard: SSAValue | None = None  # True if they are within the loop's bounds, unless they all are.
    vectors: Mapping[SSAValue, SSAValue] = field(default_factory=dict)

    def row(self, own: Values) -> Row:
        row = Row(self.counters | own, self.guard)
        for original, vector in self.vectors.items():
            row.give(original, vector)
        return row

    def lane(self, builder: Builder, lane: int) -> Values:
        return self.counters | {key: builder.extract(v, lane) for key, v in self.vectors.items()}


class Reader(NamedTuple):
    accesses: Accesses
    lanes: Collection[str]  # The types that a vector may hold.


def shares_of(
    builder: Builder, thread: Index, threads: int, lines: int, length: int
) -> list[tuple[Index, Index, SSAValue | None]]:
    """The lines of a tile and the places in them that a thread takes, next to its neighbour's.

    The last has a guard, if there are too few to go round.
    """
    count, shares = lines * length, []
    for first in range(0, count, threads):
        skipped, rest = divmod(first, length)
        number, guard = builder.add(thread, rest), None
        if first + threads > count:
            guard = builder.compare("slt", thread, count - first)
            number = builder.compute("arith.minsi", number, count - first + rest - 1)
        line, place = split(builder, number, length)
        shares.append((builder.add(line, skipped), place, guard))
    return shares


class Line:
    """Axes that are walked as one. The ops become vector code if no vector spans two rows."""

    def __init__(self, reader: Reader, axes: Axes, ops: Sequence[Operation]) -> None:
        accesses, lanes = reader
        self._accesses, self._axes, self._ops = accesses, axes, ops
        self._counter, run = [*axes.items()][-1]
        self.count = count_of(axes)
        self.vectors = -(-self.count // LANES)
        every = [each for op in ops for each in walk(op)]
        stores = (op for op in every if isinstance(op, memref.StoreOp))
        self.is_wide = (
            (len(axes) == 1 or len(run) % LANES == 0)
            and all(has_lanes(op, accesses, lanes) for op in every)
            and all(accesses.is_row_access(op, self._counter) for op in stores)
        )

    def read(
        self, builder: Builder, value: SSAValue, place: Place, vector: Index, is_inside: bool
    ) -> SSAValue:
        """Unless the vector `is_inside` the line, those of its lanes that are not hold anything."""
        if self.is_wide:
            if not is_inside:
                vector = builder.compute("arith.minsi", vector, self.vectors - 1)
            row = place.row(counters_at(builder, self._axes, vector, LANES))
            widener = self._widener(builder, None if is_inside else vector)
            return widener.evaluate(builder, self._ops, value, row)
        lanes = []
        for lane in range(LANES):
            mapping = place.lane(builder, lane) | self._point(builder, vector, lane, is_inside)
            copy_ops(builder, self._ops, mapping)
            lanes.append(mapping.get(value, value))
        return builder.gather(lanes)

    def write(
        self, builder: Builder, places: Sequence[Place], vector: Index, is_inside: bool
    ) -> None:
        """Runs the ops at this vector of each place. Loads go first: no driver may move them up."""
        if not is_inside:
            builder = builder.when(builder.compare("slt", vector, self.vectors))
        is_whole = is_inside or self.count % LANES == 0
        if not self.is_wide:
            for place in places:
                inner = builder.when(place.guard) if place.guard else builder
                self._write_lanes(inner, place, vector, is_whole)
            return
        own = counters_at(builder, self._axes, vector, LANES)
        widener = self._widener(builder, None if is_whole else vector)
        for first in range(0, len(places), _AT_ONCE):
            rows = [place.row(own) for place in places[first : first + _AT_ONCE]]
            widener.emit_ops(builder, self._ops, rows)

    def _write_lanes(self, builder: Builder, place: Place, vector: Index, is_whole: bool) -> None:
        early = [*takewhile(lambda op: not isinstance(op, memref.StoreOp), self._ops)]
        points = []
        for lane in range(LANES):
            points.append(place.lane(builder, lane) | self._point(builder, vector, lane, is_whole))
            copy_ops(builder, early, points[-1])
        for lane, point in enumerate(points):
            if not is_whole and lane == self.count % LANES:
                builder = builder.when(builder.compare("slt", vector, self.vectors - 1))
            copy_ops(builder, self._ops[len(early) :], point)

    def _point(self, builder: Builder, vector: Index, lane: int, is_inside: bool) -> Values:
        position = builder.add(builder.mul(vector, LANES), lane)
        if not is_inside:
            position = builder.compute("arith.minsi", position, self.count - 1)
        return counters_at(builder, self._axes, position)

    def _widener(self, builder: Builder, maybe_last: Index | None) -> Widener:
        tail = None
        if maybe_last is not None and self.count % LANES:
            remaining = builder.value(builder.sub(self.count, builder.mul(maybe_last, LANES)))
            tail = Tail(remaining, self.count % LANES)
        return Widener(self._accesses, self._counter, tail)
