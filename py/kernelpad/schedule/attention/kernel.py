"""Writes attention as one kernel, in which a workgroup takes some rows through all the keys.

For each tile of keys it finds the scores, raises each row's peak, scales what it has summed so far
to the new peak, and adds the tile's weighted values.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IntegerAttr, MemRefType, f32, i1, i32, i64
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, named, producer
from kernelpad.ir.types import LANES
from kernelpad.loops.edits import needed_for
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.attention.recognise import Attending
from kernelpad.schedule.contraction.layout import Layout, Side
from kernelpad.schedule.contraction.product import (
    Feed,
    Rounds,
    Span,
    Team,
    Tile,
    Vectors,
    accumulate,
    masked,
    multiply,
    splat,
)
from kernelpad.schedule.map.lines import Line, Place, Reader
from kernelpad.schedule.schedules import Attention, Tiled
from kernelpad.schedule.situation import count_of, counters_at

_LEAST = -3.4028234663852886e38  # A peak stays finite, or a row that starts hidden would be NaN.
_VANISHING = -105.0  # Below this, exp gives 0.


@dataclass(frozen=True)
class Shape:
    """Of the tiles: queries and keys, then values in their place, then weights and rows' news."""

    schedule: Attention
    along_terms: tuple[bool, bool]  # How the keys and the values are best read.
    terms: int  # Of a score.
    width: int  # Of a row of values.

    @cached_property
    def scoring(self) -> Layout:
        depth = min(self.schedule.depth, self.terms + -self.terms % LANES)
        tiled = Tiled(self.schedule.threads, self.schedule.scores, depth)
        return Layout(tiled, (self.along_terms[0], True))

    @cached_property
    def values(self) -> Side:
        across = self.schedule.threads[0]
        outputs = LANES * -(-self.width // (LANES * across))
        return Side(across, outputs, self.schedule.depth, self.along_terms[1], LANES)

    @cached_property
    def weights(self) -> Side:
        keys, rows = self.scoring.sides
        return replace(rows, depth=keys.span)

    @property
    def weights_start(self) -> int:
        return max(self.scoring.buffer, self.values.vectors)

    @property
    def news_start(self) -> int:
        return self.weights_start + self.weights.vectors

    @property
    def vectors(self) -> int:
        return self.news_start + self.weights.span

    @property
    def parts(self) -> tuple[int, int]:
        """A number for each row from each thread that has a part of it."""
        return self.weights.span, self.schedule.threads[0] | 1

    @property
    def bytes(self) -> int:
        return 4 * (LANES * self.vectors + math.prod(self.parts))

    @property
    def registers(self) -> int:
        return self.scoring.registers + self.weights.outputs * (self.values.outputs + 1)


def mask_of(found: Attending) -> tuple[SSAValue, bool] | None:
    """A condition that does not depend on the sum, and its value where the score does."""
    body, total = body_of(found.scoring.loop.body), found.scoring.sum
    if choice := producer(found.score, "arith.select"):
        uses = [total in needed_for([each], body) for each in choice.operands]
        if not uses[0] and uses[1] != uses[2]:
            return choice.operands[0], uses[1]
    return None


class Kernel:
    def __init__(
        self,
        builder: Builder,
        found: Attending,
        shape: Shape,
        lanes: Collection[str],
        block: Index,
        batch: Index,
    ) -> None:
        """`block` numbers the workgroup's rows."""
        self._builder, self._found, self._shape = builder, found, shape
        scoring, weighing = found.scoring, found.weighing
        self._shown = None
        if mask := mask_of(found):
            at = Builder.after(found.score.owner)  # pyright: ignore[reportArgumentType]
            flags = [at.constant(int(each == mask[1]), i32) for each in (True, False)]
            self._shown = at.compute("arith.select", mask[0], *flags)
        self._readers = [Reader(Accesses(each.loop), lanes) for each in (scoring, weighing)]
        self._batches = [counters_at(builder, each.batch, batch) for each in (scoring, weighing)]
        self._team = team = Team(builder, shape.schedule.threads, 1, f32, shape.vectors)
        self._parts = named(builder.local(MemRefType(f32, shape.parts), shared=True), "parts")
        keys, queries = shape.scoring.sides
        self._queries = Span(Tile(team, queries, True, 0), scoring.rows.axes, block)
        self._keys = Tile(team, keys, False, queries.vectors)
        self._weights = Span(
            Tile(team, shape.weights, True, shape.weights_start), weighing.rows.axes, block
        )
        self._values = Span(Tile(team, shape.values, False, 0), weighing.columns.axes, 0)
        self._rows = self._weights.tile.own(builder, queries.outputs)  # Within the tile.
        self._count = count_of(weighing.terms)

    def write(self) -> None:
        builder, team, rows = self._builder, self._team, len(self._rows)

        def turn(inner: Builder, number: SSAValue, carried: Vectors) -> Vectors:
            peak, totals, sums = (
                named(carried[0], "peak"),
                carried[1 : 1 + rows],
                carried[1 + rows :],
            )
            keys = Span(self._keys, self._found.scoring.columns.axes, named(number, "keys"))
            scores = self._scores(inner, keys)
            peak = self._raise(inner, peak, scores)
            return [
                peak,
                *self._weigh(inner, keys, scores, [named(t, "total") for t in totals], sums),
            ]

        start = [builder.constant(max(self._found.least_peak, _LEAST), f32)]
        start += [builder.constant(0.0, f32)] * rows
        start += team.zeros(builder, rows * self._shape.values.outputs)
        ends = builder.loop(0, -(-self._count // self._keys.side.span), 1, start, turn)
        self._finish(ends[1 : 1 + rows], ends[1 + rows :])

    def _scores(self, builder: Builder, keys: Span) -> list[Vectors]:
        """For each of the thread's rows. It multiplies nothing if a mask hides all its scores."""
        found, queries, reader = self._found.scoring, self._queries, self._readers[0]
        pairs = (queries, found.rows), (keys, found.columns)
        feeds = [Feed(builder, *pair, found.terms, self._batches[0], reader) for pair in pairs]
        terms, depth = count_of(found.terms), keys.tile.side.depth
        rounds = Rounds(feeds, -(-terms // depth), lambda _, n: n)
        first = rounds.fetch(builder, rounds.count - 1, terms % depth > 0)
        zeros = self._team.zeros(builder, math.prod(self._shape.schedule.scores))
        is_shown = None
        if self._shown:
            flags = (v for row in self._at_points(builder, keys, self._shown, zeros) for v in row)
            is_shown = builder.compare("ne", _fold(builder, "arith.ori", [*flags]), 0)

        def work(inner: Builder, _: Index, sums: Vectors, __: Index) -> Vectors:
            def products(arm: Builder) -> Vectors:
                return multiply(arm, queries.tile, keys.tile, sums)

            return (
                _either(inner, is_shown, products, lambda _: sums) if is_shown else products(inner)
            )

        scores = self._at_points(
            builder, keys, self._found.score, rounds.run(builder, first, zeros, work)
        )
        if keys.is_ragged:
            numbers = [
                [keys.position(builder, n + lane) for lane in range(LANES)]
                for n in range(0, keys.tile.side.outputs, LANES)
            ]
            scores = [
                [
                    masked(builder, *pair, self._count, -math.inf)
                    for pair in zip(row, numbers, strict=True)
                ]
                for row in scores
            ]
        return [[named(vector, "score") for vector in row] for row in scores]

    def _at_points(
        self, builder: Builder, keys: Span, value: SSAValue, sums: Vectors
    ) -> list[Vectors]:
        """A value of the loop that makes the scores, at each of the thread's."""
        found, queries, totals = self._found.scoring, self._queries, iter(sums)
        body: Sequence[Operation] = [op for op in body_of(found.loop.body) if op is not found.sum]
        line, rows = Line(self._readers[0], keys.axes, needed_for([value], body)), list[Vectors]()
        for output in range(len(self._rows)):
            row = queries.position(builder, output)
            if queries.is_ragged:
                row = builder.compute("arith.minsi", row, count_of(queries.axes) - 1)
            known = self._batches[0] | counters_at(builder, queries.axes, row)
            places = [
                (Place(known, None, {found.sum.results[0]: next(totals)}), at)
                for at in keys.vectors(builder)
            ]
            rows.append([line.read(builder, value, *each, not keys.is_ragged) for each in places])
        return rows

    def _share(self, builder: Builder, parts: Vectors) -> None:
        for row, part in zip(self._rows, parts, strict=True):
            builder.store(part, self._parts, [row, self._team.x])
        builder.wait()

    def _whole(self, builder: Builder, name: str, row: Index) -> SSAValue:
        parts = [builder.load(self._parts, [row, x]) for x in range(self._keys.side.threads)]
        return reduce(partial(builder.compute, name), parts)

    def _raise(self, builder: Builder, peak: SSAValue, scores: Sequence[Vectors]) -> SSAValue:
        """One thread keeps each row's peak. It tells that, the scale to it and the tile's gap."""
        team, rows = self._team, self._shape.weights.span
        self._share(builder, [_fold(builder, "arith.maximumf", row) for row in scores])

        def keep(arm: Builder) -> Vectors:
            highest = self._whole(arm, "arith.maximumf", team.thread)
            raised = arm.compute("arith.maximumf", peak, highest)
            scale = arm.compute("math.exp", arm.compute("arith.subf", peak, raised))
            gap = arm.compute("arith.subf", highest, raised)
            news = arm.gather([raised, scale, gap, arm.compute("math.exp", gap)])
            team.store(arm, news, arm.add(team.thread, self._shape.news_start))
            return [raised]

        (peak,) = _either(
            builder, builder.compare("slt", team.thread, rows), keep, lambda _: [peak]
        )
        return peak

    def _weigh(
        self,
        builder: Builder,
        keys: Span,
        scores: Sequence[Vectors],
        totals: Vectors,
        sums: Vectors,
    ) -> Vectors:
        """Gives the totals and the sums.

        Where all of a thread's weights vanish, it multiplies one row, by zero: a value may be NaN.
        """
        found, team, weights, values = (
            self._found.weighing,
            self._team,
            self._weights.tile,
            self._values,
        )
        feed = Feed(builder, values, found.columns, found.terms, self._batches[1], self._readers[1])
        fours, count = (
            values.tile.side.depth // LANES,
            keys.tile.side.span // values.tile.side.depth,
        )
        start = builder.mul(keys.block, count)
        rounds = Rounds([feed], count, lambda b, n: b.add(start, b.add(n, 1)), keys.is_ragged)
        first = rounds.fetch(builder, start, keys.is_ragged)
        builder.wait()
        news = [
            named(team.load(builder, builder.add(row, self._shape.news_start)), "news")
            for row in self._rows
        ]
        gaps = (_test(builder, "olt", builder.extract(each, 2), _VANISHING) for each in news)
        is_idle = named(reduce(partial(builder.compute, "arith.andi"), gaps), "idle")
        across, zero = len(sums) // len(news), splat(builder, builder.extract(news[0], 3))

        def rescale(arm: Builder) -> Vectors:
            raised, scaled = list[SSAValue](), list[SSAValue]()
            for n, (row, own) in enumerate(zip(self._rows, scores, strict=True)):
                peak, scale = splat(arm, arm.extract(news[n], 0)), arm.extract(news[n], 1)
                exps = [_exp(arm, arm.compute("arith.subf", each, peak)) for each in own]
                for vector, at in zip(exps, keys.tile.own(arm, len(exps)), strict=True):
                    team.store(arm, vector, weights.place(arm, row, at))
                kept = arm.compute("arith.mulf", totals[n], scale)
                raised.append(arm.compute("arith.addf", kept, _fold(arm, "arith.addf", exps)))
                old = sums[n * across : (n + 1) * across]
                scaled += [arm.compute("arith.mulf", each, splat(arm, scale)) for each in old]
            return [*raised, *scaled]

        def work(inner: Builder, number: Index, sums: Vectors, _: Index) -> Vectors:
            def idle(arm: Builder) -> Vectors:
                traces: Vectors = team.zeros(arm, LANES * across)
                for four in range(fours):
                    traces = accumulate(
                        arm, team, traces, iter([[zero]] * LANES), values.tile.factors(arm, four, 0)
                    )
                return [
                    arm.compute("arith.addf", each, traces[n % across])
                    for n, each in enumerate(sums)
                ]

            def busy(arm: Builder) -> Vectors:
                more = sums
                for four in range(fours):
                    lefts = weights.factors(arm, arm.add(arm.mul(number, fours), four), 0)
                    more = accumulate(arm, team, more, lefts, values.tile.factors(arm, four, 0))
                return more

            return _either(inner, is_idle, idle, busy)

        both = _either(builder, is_idle, lambda _: [*totals, *sums], rescale)
        ends = rounds.run(builder, first, both[len(totals) :], work)
        if count == 1:
            builder.wait()
        return [*both[: len(totals)], *ends]

    def _finish(self, parts: Vectors, sums: Vectors) -> None:
        builder, found, values = self._builder, self._found, self._values
        self._share(builder, parts)
        vectors, totals = values.vectors(builder), list[SSAValue]()
        for row in self._rows:
            total = named(self._whole(builder, "arith.addf", row), "total")
            if found.least_peak == -math.inf:  # A row that is all -inf has the weights -inf - -inf.
                nan = builder.constant(math.nan, f32)
                total = builder.compute(
                    "arith.select", _test(builder, "oeq", total, 0.0), nan, total
                )
            totals.append(total)
        line = Line(self._readers[1], values.axes, found.tail)
        for column, vector in enumerate(vectors):
            places = []
            for n, (total, whole) in enumerate(
                zip(totals, sums[column :: len(vectors)], strict=True)
            ):
                if found.is_normalised:
                    whole = builder.compute("arith.divf", whole, splat(builder, total))
                elif found.least_peak == -math.inf:
                    nothing = builder.compute("arith.subf", total, total)
                    whole = builder.compute("arith.addf", whole, splat(builder, nothing))
                known = self._batches[1] | dict.fromkeys(found.totals, total)
                places.append(
                    self._weights.place(builder, n, known, {found.weighing.sum.results[0]: whole})
                )
            line.write(builder, places, vector, not values.is_ragged)


def _either(builder: Builder, condition: SSAValue, *arms: Callable[[Builder], Vectors]) -> Vectors:
    inners = [builder.inside() for _ in arms]
    ends = [inner.op("scf.yield", arm(inner)) for inner, arm in zip(inners, arms, strict=True)]
    return builder.op(
        "scf.if", [condition], ends[0].operand_types, [each.block for each in inners]
    ).results


def _test(builder: Builder, predicate: str, value: SSAValue, bound: float) -> SSAValue:
    number = IntegerAttr(CMPF_COMPARISON_OPERATIONS.index(predicate), i64)
    return builder.compute(
        "arith.cmpf", value, builder.constant(bound, f32), type=i1, predicate=number
    )


def _fold(builder: Builder, name: str, vectors: Vectors) -> SSAValue:
    lanes = [builder.extract(vector, lane) for vector in vectors for lane in range(LANES)]
    return reduce(partial(builder.compute, name), lanes)


def _exp(builder: Builder, vector: SSAValue) -> SSAValue:
    lanes = [builder.compute("math.exp", builder.extract(vector, lane)) for lane in range(LANES)]
    return named(builder.gather(lanes), "weights")
