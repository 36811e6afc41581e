"""Scatters. Each way leaves what the points would in row-major order, but for rounding."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import IntegerAttr, i32, i64
from xdsl.ir import Region, SSAValue

from kernelpad.ir.builder import Builder, Index, as_index, body_of, named, terminator_of
from kernelpad.ir.dialects.algorithms import ScatterOp, SortOp
from kernelpad.ir.dialects.memref_atomics import UpdateOp
from kernelpad.ir.traits import Combiner, combiner_of
from kernelpad.ir.types import INDEX, scalar_of
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WORKGROUP_BYTES,
    Account,
    Setting,
    Values,
    call,
    in_parallel,
    is_at_most,
    launch,
    least,
    load_all,
    longest_walk,
    most,
    point_at,
    product,
    repeat,
    select,
    shared_arrays,
    shifted_down,
    store_all,
    temporaries,
)

# One thread is done with so many points before atomics would be, or a sort.
_FEW, _FEW_FOR_SORT = 64, 1024
_MOST_BINS = WORKGROUP_BYTES // 4
_GROUPS, _LEAST_SHARE = 1024, 16  # Of a histogram: its workgroups, and the points for each thread.
_NOWHERE = -1  # The place of a point that is dropped.


class _Update(NamedTuple):
    is_inside: SSAValue
    place: Values
    values: Values


def expand(host: Builder, op: ScatterOp, setting: Setting) -> Account:
    scatter = _Scatter(host, op)
    count = scatter.count
    if op.is_unique.value.data or count == 1:
        scatter.apply(*in_parallel(host, scatter.sizes))
        return "parallel", "a scatter whose points each have a place of their own"
    overwrites = not any(old.first_use for old in op.combine.block.args[: len(op.outputs)])
    atomic = _Atomic.of(op, setting)
    few = _FEW if overwrites or atomic else _FEW_FOR_SORT
    if is_at_most(count, min(few, longest_walk(*op.regions))):
        scatter.in_one_thread()
        return "serial", "a scatter of few points, which one thread takes in order"
    if overwrites:
        scatter.by_election()
        return "parallel", "a scatter in which an atomic maximum finds the last point of each place"
    if atomic is None:
        scatter.by_sorting()
        return "parallel", "a scatter whose points are sorted by place, then combined in order"
    if setting.has_workgroups and scatter.is_histogram():
        scatter.by_workgroups(atomic)
        return "parallel", "a scatter by atomics, first into each workgroup's own copy"
    scatter.by_atomics(atomic)
    return "parallel", "a scatter by atomics"


class _Atomic(NamedTuple):
    kind: str
    combiner: Combiner

    @staticmethod
    def of(op: ScatterOp, setting: Setting) -> "_Atomic | None":
        """None unless it is one combiner, at a type whose atomics are quick and round little."""
        body, arguments = body_of(op.combine), op.combine.block.args
        if len(body) != 1 or len(arguments) != 2 or not (combiner := combiner_of(body[0])):
            return None
        is_whole = {*body[0].operands} == {*arguments}
        is_whole &= body[0].results[0] is terminator_of(op.combine).operands[0]
        kind, type = body[0].name.removeprefix("arith."), scalar_of(arguments[0])
        if combiner.rounds:
            is_fit = type == "f32" and not setting.is_strict
        else:
            is_fit = type != "f64" and (
                type not in ("i64", "index") or (type, kind) == ("i64", "addi")
            )
        kind = kind[:-1] if kind.endswith(("si", "ui")) else kind
        return _Atomic(kind, combiner) if is_whole and is_fit else None


def _update_atomically(
    builder: Builder, kind: str, value: SSAValue, array: SSAValue, at: Sequence[Index]
) -> None:
    builder.op(
        "memref.atomic_rmw", [value, array, *at], [value.type], kind=UpdateOp.number_of(kind)
    )


def _flat(builder: Builder, point: Sequence[Index], sizes: Sequence[Index]) -> Index:
    flat: Index = 0
    for index, size in zip(point, sizes, strict=True):
        flat = builder.add(builder.mul(flat, size) if flat != 0 else 0, index)
    return flat


def _word(builder: Builder, index: Index) -> SSAValue:
    return builder.compute("arith.index_cast", index, type=i32)


class _Scatter:
    def __init__(self, host: Builder, op: ScatterOp) -> None:
        self._host, self._op, self._arrays = host, op, op.outputs
        self.sizes = [*map(as_index, op.sizes)]
        self.count = product(host, self.sizes)
        self._shape = host.sizes(op.outputs[0])

    def _update_at(self, builder: Builder, point: Values) -> _Update:
        is_inside, *rest = call(builder, self._op.update, point)
        return _Update(is_inside, rest[: len(self._shape)], rest[len(self._shape) :])

    def _combine_into(self, builder: Builder, update: _Update) -> None:
        old = load_all(builder, self._arrays, update.place)
        new = call(builder, self._op.combine, [*old, *update.values])
        store_all(builder, new, self._arrays, update.place)

    def apply(self, builder: Builder, point: Values) -> None:
        update = self._update_at(builder, point)
        self._combine_into(builder.when(update.is_inside), update)

    def in_one_thread(self) -> None:
        turn, number = repeat(in_parallel(self._host, ())[0], 0, self.count)
        self.apply(turn, point_at(turn, number, self.sizes))

    def _each_inside(self) -> tuple[Builder, _Update, Values]:
        thread, point = in_parallel(self._host, self.sizes)
        update = self._update_at(thread, point)
        return thread.when(update.is_inside), update, point

    def by_atomics(self, atomic: _Atomic) -> None:
        inside, update, _ = self._each_inside()
        _update_atomically(inside, atomic.kind, update.values[0], self._arrays[0], update.place)

    def is_histogram(self) -> bool:
        """True if many points meet in few places, which fit in workgroup memory."""
        bins, is_narrow = (
            product(self._host, self._shape),
            scalar_of(self._arrays[0]) in ("i32", "f32"),
        )
        return (
            is_narrow
            and isinstance(bins, int)
            and bins <= _MOST_BINS
            and not is_at_most(self.count, _LEAST_SHARE * max(bins, THREADS))
            and longest_walk(self._op.update) >= _GROUPS * _LEAST_SHARE
        )

    def by_workgroups(self, atomic: _Atomic) -> None:
        host, (array,), (item,) = self._host, self._arrays, self._op.items
        bins = math.prod(cast(list[int], self._shape))
        groups = least(host, host.ceil_div(self.count, _LEAST_SHARE * max(bins, THREADS)), _GROUPS)
        stride = host.mul(most(host, groups, 1), THREADS)
        kernel = launch(host, (groups, 1), THREADS)
        own = named(shared_arrays(kernel, [item], bins)[0], "bins")
        thread = named(kernel.id("thread_id", 0), "thread")

        inner, at = repeat(kernel, thread, bins, THREADS)
        inner.store(inner.constant(atomic.combiner.identity(item), item), own, [at])
        kernel.wait()
        inner, number = repeat(kernel, kernel.id("global_id", 0), self.count, stride)
        update = self._update_at(inner, point_at(inner, number, self.sizes))
        inside = inner.when(update.is_inside)
        at = _flat(inside, update.place, self._shape)
        _update_atomically(inside, atomic.kind, update.values[0], own, [at])
        kernel.wait()
        inner, at = repeat(kernel, thread, bins, THREADS)
        place = point_at(inner, at, self._shape)
        _update_atomically(inner, atomic.kind, inner.load(own, [at]), array, place)

    def by_election(self) -> None:
        with temporaries(self._host, [i32], self._shape, "winners") as (winners,):
            thread, place = in_parallel(self._host, self._shape)
            thread.store(thread.constant(0, i32), winners, place)

            inside, update, point = self._each_inside()
            number = _word(inside, _flat(inside, point, self.sizes))
            _update_atomically(inside, "maxs", number, winners, update.place)

            inside, update, point = self._each_inside()
            number = _word(inside, _flat(inside, point, self.sizes))
            wins = inside.compare("eq", inside.load(winners, update.place), number)
            self._combine_into(inside.when(wins), update)

    def by_sorting(self) -> None:
        host = self._host
        with temporaries(host, [i32] * 2, [self.count], "sorted") as (places, numbers):
            with temporaries(host, [i32] * 2, [self.count], "unsorted") as unsorted:
                thread, (number,) = in_parallel(host, [self.count])
                update = self._update_at(thread, point_at(thread, number, self.sizes))
                place = _word(thread, _flat(thread, update.place, self._shape))
                place = thread.compute("arith.select", update.is_inside, place, _NOWHERE)
                store_all(thread, [place, _word(thread, number)], unsorted, [number])
                self._sort([*unsorted, places, numbers])
            self._combine_runs(places, numbers)

    def _sort(self, arrays: Values) -> None:
        order = self._host.inside(*[i32] * 4)
        order.op("scf.yield", [order.compare("slt", *order.block.args[:2])])
        axis, regions = {"axis": IntegerAttr(0, i64)}, [Region(order.block)]
        self._host.insert(SortOp.create(operands=arrays, properties=axis, regions=regions))

    def _combine_runs(self, places: SSAValue, numbers: SSAValue) -> None:
        """The first thread of each run of one place takes all of it that lies in this window."""
        window = longest_walk(*self._op.regions)
        host, start = repeat(self._host, 0, self.count, window)
        stop = least(host, host.add(start, window), self.count)
        thread, (offset,) = in_parallel(host, [host.sub(stop, start)])
        first = thread.value(thread.add(start, offset))
        place = thread.load(places, [first])
        before = thread.load(places, [most(thread, thread.sub(first, 1), 0)])
        is_new = thread.compute(
            "arith.ori", thread.compare("ne", before, place), thread.compare("eq", offset, 0)
        )
        leader = thread.when(
            thread.compute("arith.andi", is_new, thread.compare("ne", place, _NOWHERE))
        )

        def lengthen(b: Builder, turn: SSAValue, last: Values) -> Values:
            """Finds the run's last point, a bit at a time."""
            trial = b.add(last[0], shifted_down(b, 1 << window.bit_length() - 1, turn))
            trial = b.compute("arith.minui", trial, b.sub(stop, 1))
            return select(b, b.compare("eq", b.load(places, [trial]), place), [trial], last)

        (last,) = leader.loop(0, window.bit_length(), 1, [first], lengthen)
        turn, at = repeat(leader, first, least(leader, leader.add(last, 1), stop))
        number = turn.compute("arith.index_cast", turn.load(numbers, [at]), type=INDEX)
        self._combine_into(turn, self._update_at(turn, point_at(turn, number, self.sizes)))
