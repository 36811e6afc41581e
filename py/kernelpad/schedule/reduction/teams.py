"""Writes the kernels in which a team of threads takes each row, and folds its threads' sums."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, captured_by, named, terminator_of
from kernelpad.ir.types import LANES
from kernelpad.loops.edits import needed_for
from kernelpad.loops.scheduled import kernel_on
from kernelpad.lower.serial import combine
from kernelpad.schedule.nests import scratch, unflatten
from kernelpad.schedule.reduction.phases import Phase, Phases
from kernelpad.schedule.reduction.points import Copier, Point

_ONE_LEVEL = 16  # So many threads' results are folded in one go.

Values = Sequence[SSAValue]
Sums = Sequence[Values]  # For each of a team's rows, a value for each of the fold's results.


@dataclass(frozen=True)
class Shape:
    """How threads are laid over rows and terms."""

    threads: int  # In a team.
    teams: int  # In a workgroup.
    groups: int  # The teams that share a row, each in a workgroup of its own.
    unroll: int
    rows: int  # That a team takes at once.
    width: int  # The terms that a thread takes at once.
    is_across: bool  # Whether neighbouring threads take neighbouring rows, and not terms.


@dataclass(frozen=True)
class _Share:
    """What one thread takes in one turn."""

    number: Index
    is_valid: SSAValue | None  # If it lies past the end, `number` is that of the last.


def _clamped(builder: Builder, number: Index, count: int, may_pass: bool) -> _Share:
    if not may_pass:
        return _Share(number, None)
    last = builder.compute("arith.minsi", builder.value(number), count - 1)
    return _Share(last, builder.compare("slt", builder.value(number), count))


def _both(builder: Builder, a: SSAValue | None, b: SSAValue | None) -> SSAValue | None:
    return builder.compute("arith.andi", a, b) if a and b else a or b


def _positions(
    builder: Builder, runs: Sequence[range], number: Index, width: int
) -> list[list[SSAValue]]:
    """The counters of `width` neighbours along the last axis."""
    if not runs:
        return [[]]
    counts = [*map(len, runs[:-1]), len(runs[-1]) // width]
    *slow, fast = unflatten(builder, builder.value(number), counts)
    fixed = [builder.value(builder.add(at, run.start)) for at, run in zip(slow, runs, strict=False)]
    first = builder.add(builder.mul(fast, width) if counts[-1] > 1 else 0, runs[-1].start)
    return [[*fixed, builder.value(builder.add(first, lane))] for lane in range(width)]


class _Launch:
    """One kernel, as one of its threads sees it."""

    def __init__(self, host: Builder, phases: Phases, shape: Shape, lanes: Sequence[str]) -> None:
        self.shape, lead = shape, phases.lead
        runs = lead.lengths(lead.rows)
        count, size = math.prod(map(len, runs)) // shape.rows, shape.threads * shape.teams
        self.builder = builder = kernel_on(host, [-(-count // shape.teams), shape.groups, 1], size)
        self.copier = Copier(builder, lanes)
        order = -1 if shape.is_across else 1
        counts = [shape.teams, shape.threads][::order]
        thread = builder.id("thread_id", 0)
        places = unflatten(builder, thread, counts)[::order] if shape.teams > 1 else (0, thread)
        self._team, self.member = places[0], named(places[1], "member")
        number = builder.add(builder.mul(builder.id("block_id", 0), shape.teams), self._team)
        self.share = _clamped(builder, number, count, count % shape.teams != 0)
        self.group = builder.id("block_id", 1) if shape.groups > 1 else 0
        self._rows = _positions(builder, runs, self.share.number, shape.rows)
        self.is_leader = _both(builder, builder.compare("eq", self.member, 0), self.share.is_valid)
        self._first = builder.add(builder.mul(self.group, shape.threads), self.member)
        self._slots = cache(self._declare)
        self._turn = cache(self._outside_loops)

    def points(self, phase: Phase) -> list[Point]:
        """One for each of the team's rows."""
        start = Builder.at_start(self.builder.block, phase.loop)
        fixed = {c: start.constant(run.start) for c, run in phase.ranges.items() if len(run) == 1}
        return [fixed | dict(zip(phase.rows, row, strict=True)) for row in self._rows]

    def _declare(self, type: Attribute, count: int, _number: int) -> SSAValue:
        array = self.builder.local(MemRefType(type, [count * self.shape.teams]), shared=True)
        return named(array, "exchange")

    def _outside_loops(self, turn: int, count: int) -> _Share:
        """The same for all phases, which can so tell that they take the same elements."""
        step = self.shape.threads * self.shape.groups
        number = self.builder.add(self._first, turn * step)
        return _clamped(self.builder, number, count, (turn + 1) * step > count)

    def sweep(self, count: int, take: Callable[[Copier, _Share, Sums | None], Sums]) -> Sums:
        """The team's threads take the shares in turn, so that neighbours read neighbours."""
        step, unroll = self.shape.threads * self.shape.groups, self.shape.unroll
        turns, sums = -(-count // step), take(self.copier, self._turn(0, count), None)
        rounds, each = (count // step - 1) // unroll * (turns > unroll + 1), len(sums[0])

        def grouped(values: Values) -> Sums:
            return [values[at * each :][:each] for at in range(len(sums))]

        def body(inner: Builder, number: SSAValue, carried: Values) -> Values:
            copier, sums = self.copier.inside(inner), grouped(carried)
            first = inner.add(inner.mul(number, unroll * step), self._first)
            for turn in range(1, unroll + 1):
                sums = take(copier, _Share(inner.add(first, turn * step), None), sums)
            return [value for row in sums for value in row]

        if rounds:
            sums = grouped(self.builder.loop(0, rounds, 1, [v for row in sums for v in row], body))
        for turn in range(1 + rounds * unroll, turns):
            sums = take(self.copier, self._turn(turn, count), sums)
        return sums

    def exchange(self, phase: Phase, sums: Sums, *, for_all: bool) -> tuple[Builder, Sums]:
        """Folds the threads' sums, for all of the team or in a branch for its leader."""
        builder, count = self.builder, self.shape.threads
        if count > _ONE_LEVEL:
            few = 1 << count.bit_length() // 2
            arrays, fewer = self._arrays(sums, count), self._arrays(sums, few)
            self._put(builder, sums, arrays, count)
            builder.wait()
            inner = builder.when(builder.compare("slt", self.member, few))
            shares = [
                _clamped(inner, inner.add(self.member, at), count, at + few > count)
                for at in range(0, count, few)
            ]
            self._put(inner, self._gather(inner, phase, arrays, count, shares), fewer, few)
            arrays, count = fewer, few
        elif count > 1:
            self._put(builder, sums, arrays := self._arrays(sums, count), count)
        else:
            return self.taker(for_all), sums
        builder.wait()
        taker = self.taker(for_all)
        sums = self._gather(taker, phase, arrays, count, [_Share(at, None) for at in range(count)])
        if for_all and count == self.shape.threads:  # The next phase writes the same slots.
            builder.wait()
        return taker, sums

    def taker(self, is_anyone: bool) -> Builder:
        return (
            self.builder if is_anyone or not self.is_leader else self.builder.when(self.is_leader)
        )

    def _arrays(self, sums: Sums, count: int) -> Sums:
        return [
            [self._slots(v.type, count, row * len(values) + at) for at, v in enumerate(values)]
            for row, values in enumerate(sums)
        ]

    def _slot(self, builder: Builder, member: Index, count: int) -> list[Index]:
        if self.shape.is_across:
            return [builder.add(builder.mul(member, self.shape.teams), self._team)]
        return [builder.add(builder.mul(self._team, count), member)]

    def _put(self, builder: Builder, sums: Sums, arrays: Sums, count: int) -> None:
        slot = self._slot(builder, self.member, count)
        for values, homes in zip(sums, arrays, strict=True):
            for value, home in zip(values, homes, strict=True):
                builder.store(value, home, slot)

    def _gather(
        self, builder: Builder, phase: Phase, arrays: Sums, count: int, shares: Sequence[_Share]
    ) -> Sums:
        sums = None
        for share in shares:
            slot = self._slot(builder, share.number, count)
            terms: Sums = [[builder.load(home, slot) for home in homes] for homes in arrays]
            sums = _added(builder, phase, sums, [terms], share)
        assert sums
        return sums


def _added(
    builder: Builder, phase: Phase, sums: Sums | None, terms: Sequence[Sums], share: _Share
) -> Sums:
    """With no sums, the first terms start them."""
    assert phase.fold
    result, *others = [sums, *terms] if sums else terms
    for each in others:
        result = [combine(builder, phase.fold, *pair) for pair in zip(result, each, strict=True)]
    if not (sums and (is_valid := share.is_valid)):
        return result
    return [
        [builder.compute("arith.select", is_valid, *pair) for pair in zip(*rows, strict=True)]
        for rows in zip(result, sums, strict=True)
    ]


class Kernels:
    """One takes the terms. If several workgroups share a row, a second folds their results."""

    def __init__(self, phases: Phases, shape: Shape, lanes: Sequence[str]) -> None:
        self._phases, self._shape, self._lanes = phases, shape, lanes
        self._host = Builder.before(phases.all[-1].loop)
        self._host.origin = phases.lead.fold or phases.lead.loop
        self._runs = phases.lead.lengths(phases.lead.terms)
        self._count = math.prod(map(len, self._runs)) // shape.width
        self._terms_at = cache(
            lambda builder, share: _positions(builder, self._runs, share.number, shape.width)
        )

    def write(self) -> None:
        launch = _Launch(self._host, self._phases, self._shape, self._lanes)
        for phase in self._phases.all:
            if phase.fold is None:
                self._map(launch, phase)
                continue
            is_last = phase is self._phases.all[-1]
            taker, sums = launch.exchange(phase, self._fold(launch, phase), for_all=not is_last)
            if self._shape.groups > 1:
                launch, taker, sums = self._fold_groups(launch, taker, phase, sums)
            self._finish(launch, taker, phase, sums)

    def _take(
        self,
        copier: Copier,
        phase: Phase,
        rows: Sequence[Point],
        share: _Share,
        may_store: SSAValue | None = None,
    ) -> list[list[Point]]:
        """Copies the work of one share: for each of its terms, that of each row."""
        terms = self._terms_at(copier.builder, share)
        points = [[row | dict(zip(phase.terms, at, strict=True)) for row in rows] for at in terms]
        counters = phase.rows if self._shape.is_across else phase.terms
        is_wide = (self._shape.rows if self._shape.is_across else self._shape.width) == LANES
        order = points if self._shape.is_across else zip(*points, strict=True)
        copier.copy(
            body_of((phase.fold or phase.loop).body),
            [point for run in order for point in run],
            (phase.accesses, counters[-1]) if is_wide else None,
            may_store,
        )
        return points

    def _map(self, launch: _Launch, phase: Phase) -> None:
        rows = launch.points(phase)

        def take(copier: Copier, share: _Share, _: Sums | None) -> Sums:
            is_valid = _both(copier.builder, share.is_valid, launch.share.is_valid)
            self._take(copier, phase, rows, share, is_valid)
            return [[]]

        launch.sweep(self._count, take)

    def _fold(self, launch: _Launch, phase: Phase) -> Sums:
        assert phase.fold
        rows, ends = launch.points(phase), terminator_of(phase.fold.body).operands
        launch.copier.copy(needed_for(captured_by(phase.fold), body_of(phase.loop.body)), rows)

        def take(copier: Copier, share: _Share, sums: Sums | None) -> Sums:
            points = self._take(copier, phase, rows, share)
            terms: list[Sums] = [[[p.get(v, v) for v in ends] for p in each] for each in points]
            return _added(copier.builder, phase, sums, terms, share)

        return launch.sweep(self._count, take)

    def _fold_groups(
        self, first: _Launch, leader: Builder, phase: Phase, sums: Sums
    ) -> tuple[_Launch, Builder, Sums]:
        shape, start = self._shape, Builder.at_start(self._host.block, self._host.origin)
        rows = math.prod(map(len, phase.lengths(phase.rows)))
        sizes = [shape.groups, rows][:: 1 if shape.is_across else -1]
        arrays = [scratch(start, MemRefType(each.type, sizes), "partials") for each in sums[0]]

        def places(launch: _Launch, builder: Builder, group: Index) -> list[list[Index]]:
            row = builder.mul(launch.share.number, shape.rows)
            pairs = ([group, builder.add(row, each)] for each in range(shape.rows))
            return [pair[:: 1 if shape.is_across else -1] for pair in pairs]

        for values, place in zip(sums, places(first, leader, first.group), strict=True):
            for value, array in zip(values, arrays, strict=True):
                leader.store(value, array, place)
        threads = min(shape.threads, shape.groups)
        second = _Launch(self._host, self._phases, replace(shape, threads=threads, groups=1), ())

        def take(copier: Copier, share: _Share, sums: Sums | None) -> Sums:
            builder = copier.builder
            each = places(second, builder, share.number)
            terms: Sums = [[builder.load(array, at) for array in arrays] for at in each]
            return _added(builder, phase, sums, [terms], share)

        totals = second.sweep(shape.groups, take)
        for array in arrays:
            self._host.op("memref.dealloc", [array])
        return second, *second.exchange(phase, totals, for_all=False)

    def _finish(self, launch: _Launch, taker: Builder, phase: Phase, sums: Sums) -> None:
        """The loop's own body, with the finished sums in the place of its reduction."""
        assert phase.fold
        for row, totals in zip(launch.points(phase), sums, strict=True):
            for op in body_of(phase.loop.body):
                if op is phase.fold:
                    starts = [row.get(value, value) for value in phase.fold.initVals]
                    row.update(
                        zip(op.results, combine(taker, phase.fold, starts, totals), strict=True)
                    )
                elif taker is launch.builder:
                    launch.copier.copy([op], [row], None, launch.is_leader)
                else:
                    taker.keep(op.clone(row))
