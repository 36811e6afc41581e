"""The parts of a kernel that multiplies tiles: its threads, its factors and its rounds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.traits import is_pure
from kernelpad.ir.types import LANES, element_of, name_of, vector_of
from kernelpad.loops.edits import needed_for
from kernelpad.schedule.contraction.layout import Side
from kernelpad.schedule.contraction.recognise import RING, Factor
from kernelpad.schedule.map.lines import Line, Place, Reader, Values, shares_of
from kernelpad.schedule.nests import split
from kernelpad.schedule.situation import Axes, count_of, counters_at

Vectors = Sequence[SSAValue]


def splat(builder: Builder, scalar: SSAValue) -> SSAValue:
    return builder.compute("vector.broadcast", scalar, type=vector_of(scalar.type))


class Team:
    """A workgroup's threads, and its memory, which is counted in vectors."""

    def __init__(
        self,
        builder: Builder,
        shape: tuple[int, int],
        slices: int,
        element: Attribute,
        vectors: int,
    ) -> None:
        self.size, self.slices, self.element = math.prod(shape) * slices, slices, element
        self.add, self.multiply = RING[name_of(element)]
        self.identity = -0.0 if self.add == "arith.addf" else 0
        # The remainder tells a driver that the tiles' subscripts need no clamping.
        thread = builder.compute("arith.remui", builder.id("thread_id", 0), self.size)
        self.thread = named(thread, "thread")
        self.slice, self.member = (
            split(builder, thread, math.prod(shape)) if slices > 1 else (0, thread)
        )
        # Threads sit two by two: a core serves neighbours that read one vector in one go.
        pair, odd = split(builder, self.member, together := math.gcd(2, shape[1]))
        upper, x = split(builder, pair, shape[0])
        self.x = named(builder.value(x), "x")
        self.y = named(builder.value(builder.add(builder.mul(upper, together), odd)), "y")
        type = MemRefType(element, [vectors * LANES])
        self._tiles = named(builder.local(type, shared=True), "tiles")

    def load(self, builder: Builder, at: Index) -> SSAValue:
        return builder.load_vector(self._tiles, [builder.mul(at, LANES)])

    def store(self, builder: Builder, vector: SSAValue, at: Index) -> None:
        builder.store_vector(vector, self._tiles, [builder.mul(at, LANES)])

    def zeros(self, builder: Builder, outputs: int) -> list[SSAValue]:
        """The sums of no terms."""
        return [splat(builder, builder.constant(self.identity, self.element))] * (outputs // LANES)


@dataclass(frozen=True)
class Tile:
    """One factor's terms in workgroup memory."""

    team: Team
    side: Side
    is_left: bool  # The rows' factor, and not the columns'.
    start: int

    @property
    def thread(self) -> SSAValue:
        """This one's number along the side."""
        return self.team.y if self.is_left else self.team.x

    def place(self, builder: Builder, line: Index, vector: Index, shift: Index = 0) -> Index:
        within = builder.add(builder.mul(line, self.side.pitch), vector)
        return builder.add(builder.add(shift, within), self.start)

    def own(self, builder: Builder, count: int) -> list[Index]:
        """The thread's first few lines, if they lie along the terms, and else its vectors."""
        return [builder.add(self.thread, n * self.side.threads) for n in range(count)]

    def factors(self, builder: Builder, four: Index, shift: Index) -> Iterator[Vectors]:
        """For each of four terms: a vector for each of its rows, or for each four columns."""
        side = self.side

        def load(line: Index, vector: Index) -> SSAValue:
            at = self.place(builder, line, vector, shift)
            return named(self.team.load(builder, at), "a" if self.is_left else "b")

        deep = [load(line, four) for line in self.own(builder, side.outputs * side.is_along_terms)]
        for term in range(LANES):
            scalars = [builder.extract(vector, term) for vector in deep]
            if not side.is_along_terms:
                line = builder.add(builder.mul(four, LANES), term)
                vectors = [load(line, at) for at in self.own(builder, side.outputs // LANES)]
                if not self.is_left:
                    yield vectors
                    continue
                scalars = [builder.extract(each, n) for each in vectors for n in range(LANES)]
            if self.is_left:
                yield [splat(builder, scalar) for scalar in scalars]
            else:
                yield [
                    builder.gather(scalars[n : n + LANES]) for n in range(0, len(scalars), LANES)
                ]


def accumulate(builder: Builder, team: Team, sums: Vectors, *factors: Iterator[Vectors]) -> Vectors:
    """The sums go by row, then by column."""
    for lefts, rights in zip(*factors, strict=True):
        products = [builder.compute(team.multiply, a, b) for a in lefts for b in rights]
        sums = [builder.compute(team.add, *pair) for pair in zip(sums, products, strict=True)]
    return sums


def multiply(builder: Builder, left: Tile, right: Tile, sums: Vectors, shift: Index = 0) -> Vectors:
    """Adds a round's products. A slice takes every so many vectors of terms."""
    team = left.team
    for first in range(0, right.side.depth // LANES, team.slices):
        four = builder.add(team.slice, first)
        sums = accumulate(
            builder, team, sums, *(t.factors(builder, four, shift) for t in (left, right))
        )
    return sums


@dataclass(frozen=True)
class Span:
    """The rows or the columns that a workgroup has."""

    tile: Tile
    axes: Axes
    block: Index  # Their number among such spans.

    @property
    def is_ragged(self) -> bool:
        return count_of(self.axes) % self.tile.side.span > 0

    def position(self, builder: Builder, output: Index, thread: Index | None = None) -> Index:
        """Of one of a thread's outputs, among all the rows or all the columns."""
        side = self.tile.side
        runs, rest = split(builder, output, side.run)
        run = builder.add(
            builder.mul(runs, side.threads), self.tile.thread if thread is None else thread
        )
        first = builder.mul(self.block, side.span)
        return builder.add(first, builder.add(builder.mul(run, side.run), rest))

    def vector(self, builder: Builder, within: Index) -> Index:
        return builder.add(builder.mul(self.block, self.tile.side.span // LANES), within)

    def vectors(self, builder: Builder) -> list[Index]:
        """A thread's own."""
        own = self.tile.own(builder, self.tile.side.outputs // LANES)
        return [self.vector(builder, each) for each in own]

    def place(self, builder: Builder, output: Index, known: Values, vectors: Values) -> Place:
        """Of one of a thread's rows."""
        row = self.position(builder, output)
        guard = builder.compare("slt", row, count_of(self.axes)) if self.is_ragged else None
        return Place(known | counters_at(builder, self.axes, row), guard, vectors)


class Feed:
    """Brings one factor to its tile, through registers."""

    def __init__(
        self,
        builder: Builder,
        span: Span,
        factor: Factor,
        terms: Axes,
        batch: Values,
        reader: Reader,
    ) -> None:
        self._span, self._factor, self._terms, self._batch = span, factor, terms, batch
        team, side = span.tile.team, span.tile.side
        self._line = Line(reader, terms if side.is_along_terms else span.axes, factor.ops)
        self._shares = shares_of(builder, team.thread, team.size, side.lines, side.width)

    def fetch(self, builder: Builder, round: Index, is_short: bool) -> list[SSAValue]:
        return [self._fetch(builder, line, at, round, is_short) for line, at, _ in self._shares]

    def _fetch(
        self, builder: Builder, line: Index, within: Index, round: Index, is_short: bool
    ) -> SSAValue:
        """Past the last row or column anything will do; past the last term, the product is zero."""
        span, terms, team, side = (
            self._span,
            self._terms,
            self._span.tile.team,
            self._span.tile.side,
        )
        is_inside = [not span.is_ragged, not is_short]
        if side.is_along_terms:
            # Lines go by a thread's output, then by thread, which for runs of 1 is in order.
            output, thread = split(builder, line, side.threads) if side.run > 1 else (0, line)
            across, at = span.axes, span.position(builder, output, thread)
            vector = builder.add(builder.mul(round, side.width), within)
            numbers = [builder.add(builder.mul(vector, LANES), lane) for lane in range(LANES)]
        else:
            across, at = terms, builder.add(builder.mul(round, side.depth), line)
            vector, numbers = span.vector(builder, within), [at] * LANES
            is_inside.reverse()
        if not is_inside[0]:
            at = builder.compute("arith.minsi", at, count_of(across) - 1)
        place = Place(self._batch | counters_at(builder, across, at))
        value = self._line.read(builder, self._factor.value, place, vector, is_inside[1])
        if not is_short:
            return value
        zero = team.identity if span.tile.is_left else 0
        return masked(builder, value, numbers, count_of(terms), zero)

    def stash(self, builder: Builder, vectors: Iterator[SSAValue], shift: Index) -> None:
        tile = self._span.tile
        for line, within, guard in self._shares:
            at, vector = tile.place(builder, line, within, shift), named(next(vectors), "fetched")
            tile.team.store(builder.when(guard) if guard else builder, vector, at)


def masked(
    builder: Builder, vector: SSAValue, numbers: Sequence[Index], count: int, other: float
) -> SSAValue:
    """With `other` in each lane whose number is not below the count."""
    rest, lanes = builder.constant(other, element_of(vector.type)), list[SSAValue]()
    for lane, number in enumerate(numbers):
        is_inside = builder.compare("slt", number, count)
        lanes.append(
            builder.compute("arith.select", is_inside, builder.extract(vector, lane), rest)
        )
    return builder.gather(lanes)


@dataclass(frozen=True)
class Rounds:
    """Each stashes what was fetched, and has the next round's loads under way while it works."""

    feeds: Sequence[Feed]
    count: int
    following: Callable[[Builder, Index], Index]  # What is fetched after the nth, counted from 0.
    is_short: bool = False  # Whether those may reach past the last term.
    spare: int = 0  # How far off a second buffer is, if there is one.

    def fetch(self, builder: Builder, round: Index, is_short: bool) -> list[SSAValue]:
        return [vector for feed in self.feeds for vector in feed.fetch(builder, round, is_short)]

    def run(
        self,
        builder: Builder,
        first: Vectors,
        sums: Vectors,
        work: Callable[[Builder, Index, Vectors, Index], Vectors],
    ) -> Vectors:
        """`work` takes the round's number, the sums and the shift of its buffer.

        Some threads may still be reading the tiles after a single round, or with two buffers.
        """

        def turn(inner: Builder, number: Index, carried: Vectors) -> list[SSAValue]:
            shift = inner.mul(split(inner, number, 2)[1], self.spare) if self.spare else 0
            vectors, fetched, waiting = iter(carried), first, list[Operation]()
            for feed in self.feeds:
                feed.stash(inner, vectors, shift)
            inner.wait()
            if self.count > 1:
                at = named(inner.value(number), "round")
                at = inner.compute("arith.minsi", at, self.count - 2)
                fetched = self.fetch(inner, self.following(inner, at), self.is_short)
                waiting = _users_of_loads(inner.block)
            totals = work(inner, number, [named(each, "sum") for each in vectors], shift)
            for op in waiting:
                op.detach()
                inner.keep(op)
            if self.count > 1 and not self.spare:
                inner.wait()
            return [*fetched, *totals]

        if self.count == 1:
            return turn(builder, 0, [*first, *sums])[len(first) :]
        return builder.loop(0, self.count, 1, [*first, *sums], turn)[len(first) :]


def _users_of_loads(block: Block) -> list[Operation]:
    """What can wait until the loads have arrived. A named load is printed in its place."""
    loaded, users = set[SSAValue](), list[Operation]()
    for op in block.ops:
        if not is_pure(op):
            loaded.update(named(result, "next") for result in op.results)
        elif not loaded.isdisjoint(op.operands):
            loaded.update(op.results)
            users.append(op)
    needed = needed_for([], [*block.ops], [op for op in block.ops if not is_pure(op)])
    return [op for op in users if op not in needed]
