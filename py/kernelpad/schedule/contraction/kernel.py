"""Writes a contraction in tiles: of the factors in workgroup memory, of the sums in registers."""

import math
from collections.abc import Collection, Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, replace
from kernelpad.ir.simplify import simplify
from kernelpad.ir.types import LANES, scalar_of
from kernelpad.loops.scheduled import kernel_on
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.contraction.layout import Layout
from kernelpad.schedule.contraction.product import Feed, Rounds, Span, Team, Tile, Vectors, multiply
from kernelpad.schedule.contraction.recognise import RING, Contraction, add_start_last
from kernelpad.schedule.map.choose import SCHEDULE, choose
from kernelpad.schedule.map.lines import Line, Reader
from kernelpad.schedule.nests import scratch, split
from kernelpad.schedule.situation import Axes, count_of, counters_at

_AT_ONCE = 8  # The partial sums whose loads are made together.


def write_tiles(found: Contraction, layout: Layout, lanes: Collection[str]) -> None:
    """Replaces the loop by a launch. If workgroups share out the terms, it stays to add up."""
    host, groups = Builder.before(found.loop), layout.schedule.groups
    counts = [count_of(factor.axes) for factor in (found.columns, found.rows)]
    grid = [-(-count // side.span) for count, side in zip(counts, layout.sides, strict=True)]
    add_start_last(found)
    partials = None
    if groups > 1:
        width, height = (n * side.span for n, side in zip(grid, layout.sides, strict=True))
        shape = [count_of(found.batch) * groups, height, width]
        partials = scratch(host, MemRefType(found.sum.results[0].type, shape), "partials")
    kernel = kernel_on(host, [*grid, count_of(found.batch) * groups], layout.threads)
    _write_kernel(kernel, found, layout, Reader(Accesses(found.loop), lanes), partials)
    if partials is None:
        return replace(found.loop)
    _add_partials(found, partials, groups)
    Builder.after(found.loop).op("memref.dealloc", [partials])
    simplify(found.loop)
    found.loop.attributes[SCHEDULE] = choose(found.loop, lanes).to_attribute()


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


def _write_kernel(
    builder: Builder, found: Contraction, layout: Layout, reader: Reader, partials: SSAValue | None
) -> None:
    """The round that may be short goes first, so that the loop fetches only whole ones."""
    schedule, total = layout.schedule, found.sum.results[0]
    team = Team(builder, schedule.threads, schedule.slices, total.type, layout.vectors)
    number, group = split(builder, builder.id("block_id", 2), schedule.groups)
    batch = counters_at(builder, found.batch, number)
    right = Tile(team, layout.sides[0], False, layout.sides[1].vectors)
    left = Tile(team, layout.sides[1], True, 0)
    columns = Span(right, found.columns.axes, builder.id("block_id", 0))
    rows = Span(left, found.rows.axes, builder.id("block_id", 1))
    pairs = (rows, found.rows), (columns, found.columns)
    feeds = [Feed(builder, *pair, found.terms, batch, reader) for pair in pairs]
    terms, step = count_of(found.terms), schedule.depth * schedule.groups
    whole = -(-terms // step) - 1
    spare = layout.buffer * (schedule.buffers - 1)
    rounds = Rounds(feeds, whole + 1, lambda b, n: b.add(b.mul(group, whole), n), spare=spare)
    sums = rounds.run(
        builder,
        rounds.fetch(builder, builder.add(group, whole * schedule.groups), terms % step > 0),
        team.zeros(builder, math.prod(schedule.outputs)),
        lambda inner, _, sums, shift: multiply(inner, left, right, sums, shift),
    )
    line = Line(
        reader, columns.axes, [op for op in body_of(found.loop.body) if op is not found.sum]
    )
    vectors = columns.vectors(builder)
    for column, vector in enumerate(vectors):
        inner, totals = _totals(builder, team, layout.handed, sums[column :: len(vectors)])
        if partials is None:
            places = [rows.place(inner, n, batch, {total: each}) for n, each in totals]
            line.write(inner, places, vector, not columns.is_ragged)
            continue
        for n, each in totals:
            place = [inner.id("block_id", 2), rows.position(inner, n), inner.mul(vector, LANES)]
            inner.store_vector(each, partials, place)


def _totals(
    builder: Builder, team: Team, handed: int, sums: Vectors
) -> tuple[Builder, list[tuple[Index, SSAValue]]]:
    """Adds up the slices' sums of a column. Each slice gets rows of its own, by number."""
    if not handed:
        return builder, [*enumerate(sums)]
    own = team.slice if handed == team.slices else split(builder, team.slice, handed)[1]
    mine, totals = builder.add(builder.mul(own, team.size), team.member), []
    for first in range(0, len(sums), handed):
        builder.wait()
        for n, vector in enumerate(sums[first : first + handed]):
            team.store(builder, vector, builder.add(team.thread, n * team.size))
        builder.wait()
        starts = range(0, team.size, team.size // team.slices)
        parts = [team.load(builder, builder.add(mine, start)) for start in starts]
        totals.append((builder.add(own, first), reduce(partial(builder.compute, team.add), parts)))
    if handed < team.slices:
        builder = builder.when(builder.compare("slt", team.slice, handed))
    return builder, totals
