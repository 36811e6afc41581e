"""Writes a contraction in tiles: of the factors in workgroup memory, of the sums in registers."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, named, replace
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.simplify import simplify
from kernelpad.ir.traits import is_pure
from kernelpad.ir.types import INDEX, LANES, scalar_of, vector_of
from kernelpad.loops.edits import needed_for
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.contraction.layout import Layout, Side
from kernelpad.schedule.contraction.recognise import RING, Contraction, Factor
from kernelpad.schedule.map.choose import SCHEDULE, choose
from kernelpad.schedule.map.lines import Line, Place
from kernelpad.schedule.nests import scratch, split
from kernelpad.schedule.situation import Axes, count_of, counters_at

_Item = TypeVar("_Item")
_AT_ONCE = 8  # The vectors of outputs, or of partial sums, whose loads are made together.


def write_tiles(found: Contraction, layout: Layout, lanes: Collection[str]) -> None:
    """Replaces the loop by a launch. If workgroups share out the terms, it stays to add up."""
    host, groups = Builder.before(found.loop), layout.schedule.groups
    counts = [count_of(factor.axes) for factor in (found.columns, found.rows)]
    grid = [-(-count // side.span) for count, side in zip(counts, layout.sides, strict=True)]
    _add_start_last(found)
    partials = None
    if groups > 1:
        width, height = (n * side.span for n, side in zip(grid, layout.sides, strict=True))
        shape = [count_of(found.batch) * groups, height, width]
        partials = scratch(host, MemRefType(found.sum.results[0].type, shape), "partials")
    kernel = host.inside(*[INDEX] * 12)
    _Kernel(kernel, found, layout, lanes).write(partials)
    kernel.op("gpu.terminator")
    sizes = [*grid, count_of(found.batch) * groups, layout.threads, 1, 1]
    host.insert(LaunchOp.of(host.values(sizes), Region(kernel.block)))
    if partials is None:
        return replace(found.loop)
    _add_partials(found, partials, groups)
    Builder.after(found.loop).op("memref.dealloc", [partials])
    simplify(found.loop)
    found.loop.attributes[SCHEDULE] = choose(found.loop, lanes).to_attribute()


def _add_start_last(found: Contraction) -> None:
    """So that the sum's result stands for the products alone."""
    (total,), builder = found.sum.results, Builder.after(found.sum)
    uses = [*total.uses]
    whole = builder.compute(RING[scalar_of(total)][0], found.sum.iter_args[0], total)
    for use in uses:
        use.operation.operands[use.index] = whole


def _add_partials(found: Contraction, partials: SSAValue, groups: int) -> None:
    builder, add = Builder.before(found.sum), RING[scalar_of(partials)][0]

    def position(axes: Axes) -> Index:
        flat: Index = 0
        for counter, run in axes.items():
            flat = builder.add(builder.mul(flat, len(run)), builder.sub(counter, run.start))
        return flat

    first = builder.mul(position(found.batch), groups)
    place = [position(found.rows.axes), position(found.columns.axes)]

    def total(inner: Builder, start: Index, count: int, *more: SSAValue) -> SSAValue:
        parts = [inner.load(partials, [inner.add(start, n), *place]) for n in range(count)]
        return reduce(partial(inner.compute, add), [*more, *parts])

    ahead = groups if groups <= 2 * _AT_ONCE else groups % _AT_ONCE or _AT_ONCE
    sums: Sequence[SSAValue] = [total(builder, first, ahead)]
    if ahead < groups:
        sums = builder.loop(
            ahead,
            groups,
            _AT_ONCE,
            sums,
            lambda inner, n, sums: [total(inner, inner.add(first, n), _AT_ONCE, *sums)],
        )
    replace(found.sum, sums)


@dataclass(frozen=True)
class _Operand:
    """One factor's tile, as a thread sees it."""

    name: str
    side: Side
    factor: Factor
    line: Line  # That its vectors lie along.
    block: SSAValue  # The tile's number, along this side.
    thread: Index
    start: int  # In workgroup memory, in vectors.

    @property
    def is_ragged(self) -> bool:
        return count_of(self.factor.axes) % self.side.span > 0

    def position(self, builder: Builder, thread: Index, output: Index) -> Index:
        """Of one of a thread's outputs, among all the rows or all the columns."""
        side = self.side
        runs, rest = split(builder, output, side.run)
        run = builder.add(builder.mul(runs, side.threads), thread)
        first = builder.mul(self.block, side.span)
        return builder.add(first, builder.add(builder.mul(run, side.run), rest))

    def vector(self, builder: Builder, within: Index) -> Index:
        return builder.add(builder.mul(self.block, self.side.span // LANES), within)


@dataclass(frozen=True)
class _Share:
    """A vector of a tile, which this thread fetches."""

    operand: _Operand
    line: Index
    vector: Index
    guard: SSAValue | None  # A tile may have too few to go round.


class _Kernel:
    def __init__(
        self, builder: Builder, found: Contraction, layout: Layout, lanes: Collection[str]
    ) -> None:
        self._builder, self._found, self._layout, self._lanes = builder, found, layout, lanes
        self._schedule = schedule = layout.schedule
        self._accesses = Accesses(found.loop)
        self._element = found.sum.results[0].type
        self._add, self._multiply = RING[scalar_of(found.sum.results[0])]
        self._identity = -0.0 if self._add == "arith.addf" else 0
        # The remainder tells a driver that the tiles' subscripts need no clamping.
        thread = builder.compute("arith.remui", builder.id("thread_id", 0), layout.threads)
        self._thread = named(thread, "thread")
        self._slice, self._member = 0, thread
        if schedule.slices > 1:
            self._slice, self._member = split(builder, thread, math.prod(schedule.threads))
        self._group, batch = 0, builder.id("block_id", 2)
        if schedule.groups > 1:
            batch, self._group = split(builder, batch, schedule.groups)
        self._batch = counters_at(builder, found.batch, batch)
        type = MemRefType(self._element, [layout.vectors * LANES])
        self._tiles = named(builder.local(type, shared=True), "tiles")
        (columns, rows), (x, y) = layout.sides, self._seat()
        self._left = self._operand("a", rows, found.rows, 1, y, 0)
        self._right = self._operand("b", columns, found.columns, 0, x, rows.vectors)
        self._shares = [*self._share_out(self._left), *self._share_out(self._right)]

    def _seat(self) -> tuple[Index, Index]:
        """Threads sit two by two: a core serves neighbours that read one vector in one go."""
        builder, (across, down) = self._builder, self._schedule.threads
        pair, odd = split(builder, self._member, math.gcd(2, down))
        upper, x = split(builder, pair, across)
        y = builder.add(builder.mul(upper, math.gcd(2, down)), odd)
        return named(builder.value(x), "x"), named(builder.value(y), "y")

    def _operand(
        self, name: str, side: Side, factor: Factor, axis: int, thread: Index, start: int
    ) -> _Operand:
        along = self._found.terms if side.is_along_terms else factor.axes
        line = Line(self._accesses, along, factor.ops, self._lanes)
        return _Operand(name, side, factor, line, self._builder.id("block_id", axis), thread, start)

    def _share_out(self, operand: _Operand) -> list[_Share]:
        """Neighbouring threads take what is neighbouring in memory."""
        builder, side, threads = self._builder, operand.side, self._layout.threads
        count, shares = side.lines * side.width, list[_Share]()
        for first in range(0, count, threads):
            lines, rest = divmod(first, side.width)
            number, guard = builder.add(self._thread, rest), None
            if first + threads > count:
                guard = builder.compare("slt", self._thread, count - first)
                number = builder.compute("arith.minsi", number, count - first + rest - 1)
            line, vector = split(builder, number, side.width)
            shares.append(_Share(operand, builder.add(line, lines), vector, guard))
        return shares

    def write(self, partials: SSAValue | None) -> None:
        """The round that may be short goes first, so that the loop fetches only whole ones."""
        builder, schedule, count = self._builder, self._schedule, len(self._shares)
        terms, step = count_of(self._found.terms), schedule.depth * schedule.groups
        whole = -(-terms // step) - 1

        def body(inner: Builder, number: Index, carried: Sequence[SSAValue]) -> list[SSAValue]:
            start: Index = 0
            if schedule.buffers > 1:
                start = inner.mul(split(inner, number, schedule.buffers)[1], self._layout.buffer)
            for share, vector in zip(self._shares, carried, strict=False):
                self._stash(inner, share, named(vector, "fetched"), start)
            inner.wait()
            fetched = carried[:count]
            if whole:
                own = inner.compute("arith.minsi", named(inner.value(number), "round"), whole - 1)
                following = inner.add(inner.mul(self._group, whole), own)
                fetched = [self._fetch(inner, share, following, False) for share in self._shares]
            waiting = _users_of_loads(inner.block) if whole else []
            sums = self._accumulate(inner, [named(each, "sum") for each in carried[count:]], start)
            for op in waiting:
                op.detach()
                inner.keep(op)
            if whole and schedule.buffers == 1:
                inner.wait()
            return [*fetched, *sums]

        last = builder.add(self._group, whole * schedule.groups)
        carried = [self._fetch(builder, share, last, terms % step > 0) for share in self._shares]
        zeros = self._splat(builder, builder.constant(self._identity, self._element))
        carried += [zeros] * (math.prod(schedule.outputs) // LANES)
        ends = builder.loop(0, whole + 1, 1, carried, body) if whole else body(builder, 0, carried)
        self._finish(ends[count:], partials)

    def _fetch(self, builder: Builder, share: _Share, round: Index, is_short: bool) -> SSAValue:
        """Past the last row or column anything will do; past the last term, the product is zero."""
        operand, terms = share.operand, self._found.terms
        side, is_inside = operand.side, [not operand.is_ragged, not is_short]
        if side.is_along_terms:
            # Lines go by a thread's output, then by thread, which for runs of 1 is in order.
            output, thread = (
                split(builder, share.line, side.threads) if side.run > 1 else (0, share.line)
            )
            across, at = operand.factor.axes, operand.position(builder, thread, output)
            vector = builder.add(builder.mul(round, side.width), share.vector)
            numbers = [builder.add(builder.mul(vector, LANES), lane) for lane in range(LANES)]
        else:
            across, at = terms, builder.add(builder.mul(round, side.depth), share.line)
            vector, numbers = operand.vector(builder, share.vector), [at] * LANES
            is_inside.reverse()
        if not is_inside[0]:
            at = builder.compute("arith.minsi", at, count_of(across) - 1)
        counters = self._batch | counters_at(builder, across, at)
        value = operand.line.read(builder, operand.factor.value, counters, vector, is_inside[1])
        if not is_short:
            return value
        zero = builder.constant(self._identity if operand is self._left else 0, self._element)
        lanes = []
        for lane, number in enumerate(numbers):
            is_term = builder.compare("slt", number, count_of(terms))
            lanes.append(
                builder.compute("arith.select", is_term, builder.extract(value, lane), zero)
            )
        return self._gather(builder, lanes)

    def _stash(self, builder: Builder, share: _Share, vector: SSAValue, start: Index) -> None:
        operand = share.operand
        within = builder.add(builder.mul(share.line, operand.side.pitch), share.vector)
        at = builder.add(builder.add(start, within), operand.start)
        self._store(builder.when(share.guard) if share.guard else builder, vector, at)

    def _accumulate(self, builder: Builder, sums: list[SSAValue], start: Index) -> list[SSAValue]:
        """A slice takes every so many vectors of terms."""
        slices, sides = self._schedule.slices, (self._left, self._right)
        for step in range(self._schedule.depth // LANES // slices):
            four = builder.add(self._slice, step * slices)
            terms = (self._factors(builder, operand, four, start) for operand in sides)
            for lefts, rights in zip(*terms, strict=True):
                products = [builder.compute(self._multiply, a, b) for a in lefts for b in rights]
                pairs = zip(sums, products, strict=True)
                sums = [builder.compute(self._add, *pair) for pair in pairs]
        return sums

    def _factors(
        self, builder: Builder, operand: _Operand, four: Index, start: Index
    ) -> Iterator[list[SSAValue]]:
        """For each of four terms: a vector for each of its rows, or for each four columns."""
        side, first = operand.side, builder.add(start, operand.start)

        def load(line: Index, vector: Index) -> SSAValue:
            at = builder.add(builder.add(builder.mul(line, side.pitch), vector), first)
            return named(self._load(builder, at), operand.name)

        def own(count: int) -> list[Index]:
            return [builder.add(operand.thread, n * side.threads) for n in range(count)]

        deep = [load(line, four) for line in own(side.outputs * side.is_along_terms)]
        for term in range(LANES):
            scalars = [builder.extract(vector, term) for vector in deep]
            if not side.is_along_terms:
                line = builder.add(builder.mul(four, LANES), term)
                vectors = [load(line, vector) for vector in own(side.outputs // LANES)]
                if operand is self._right:
                    yield vectors
                    continue
                scalars = [builder.extract(each, n) for each in vectors for n in range(LANES)]
            if operand is self._left:
                yield [self._splat(builder, scalar) for scalar in scalars]
            else:
                yield [self._gather(builder, lanes) for lanes in _batches(scalars, LANES)]

    def _finish(self, sums: Sequence[SSAValue], partials: SSAValue | None) -> None:
        builder, found, right = self._builder, self._found, self._right
        ops = [op for op in body_of(found.loop.body) if op is not found.sum]
        line, across = (
            Line(self._accesses, found.columns.axes, ops, self._lanes),
            right.side.outputs // LANES,
        )
        for column in range(across):
            vector = right.vector(builder, builder.add(right.thread, column * right.side.threads))
            inner, totals = self._totals(sums[column::across])
            rows = [
                (self._left.position(inner, self._left.thread, n), total) for n, total in totals
            ]
            if partials:
                for row, total in rows:
                    place = [inner.id("block_id", 2), row, inner.mul(vector, LANES)]
                    inner.op("vector.store", [total, partials, *place])
                continue
            for some in _batches(rows, _AT_ONCE):
                places = [self._place(inner, *each) for each in some]
                line.write(inner, places, vector, not right.is_ragged)

    def _place(self, builder: Builder, row: Index, total: SSAValue) -> Place:
        axes, guard = self._found.rows.axes, None
        if self._left.is_ragged:
            guard = builder.compare("slt", row, count_of(axes))
        counters = self._batch | counters_at(builder, axes, row)
        return Place(counters, guard, {self._found.sum.results[0]: total})

    def _totals(self, sums: Sequence[SSAValue]) -> tuple[Builder, list[tuple[Index, SSAValue]]]:
        """Adds up the slices' sums of a column. Each slice gets rows of its own, by number."""
        builder, handed, threads = self._builder, self._layout.handed, self._layout.threads
        if not handed:
            return builder, [*enumerate(sums)]
        slices, totals = self._schedule.slices, list[tuple[Index, SSAValue]]()
        own = self._slice if handed == slices else split(builder, self._slice, handed)[1]
        mine = builder.add(builder.mul(own, threads), self._member)
        for first in range(0, len(sums), handed):
            builder.wait()
            for n, vector in enumerate(sums[first : first + handed]):
                self._store(builder, vector, builder.add(self._thread, n * threads))
            builder.wait()
            parts = [
                self._load(builder, builder.add(mine, at))
                for at in range(0, threads, threads // slices)
            ]
            totals.append(
                (builder.add(own, first), reduce(partial(builder.compute, self._add), parts))
            )
        if handed < slices:
            builder = builder.when(builder.compare("slt", self._slice, handed))
        return builder, totals

    def _load(self, builder: Builder, at: Index) -> SSAValue:
        operands = [self._tiles, builder.mul(at, LANES)]
        return builder.op("vector.load", operands, [vector_of(self._element)]).results[0]

    def _store(self, builder: Builder, vector: SSAValue, at: Index) -> None:
        builder.op("vector.store", [vector, self._tiles, builder.mul(at, LANES)])

    def _splat(self, builder: Builder, scalar: SSAValue) -> SSAValue:
        return builder.compute("vector.broadcast", scalar, type=vector_of(self._element))

    def _gather(self, builder: Builder, lanes: Sequence[SSAValue]) -> SSAValue:
        return builder.compute("vector.from_elements", *lanes, type=vector_of(self._element))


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


def _batches(items: Sequence[_Item], size: int) -> list[Sequence[_Item]]:
    return [items[first : first + size] for first in range(0, len(items), size)]
