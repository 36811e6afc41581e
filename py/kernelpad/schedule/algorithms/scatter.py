"""Scatters. Each way leaves what the points would in row-major order, but for rounding."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import IntegerAttr, MemRefType, i32, i64
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, Index, as_index, body_of, named, terminator_of
from kernelpad.ir.dialects.algorithms import ScatterOp, SortOp, YieldOp
from kernelpad.ir.traits import Combiner, combiner_of
from kernelpad.ir.types import MAX_ELEMENTS, WIDE_SCALARS, scalar_of
from kernelpad.loops.scheduled import in_parallel, launch, repeat
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WORKGROUP_BYTES,
    Account,
    Setting,
    Values,
    as_word,
    call,
    from_word,
    is_at_most,
    least,
    load_all,
    longest_walk,
    most,
    point_at,
    product,
    select,
    shifted_down,
    store_all,
    temporaries,
    update_atomically,
)

# One thread is done with so many points before atomics would be, or a sort.
_FEW, _FEW_FOR_SORT = 64, 1024
_MOST_BINS = WORKGROUP_BYTES // 4
_GROUPS = 1024  # Of a histogram.
_LEAST_SHARE, _MOST_SHARE = 16, MAX_ELEMENTS // _GROUPS // THREADS  # Its points for each thread.
_AT_ONCE = 4
_NOWHERE = -(2**31)  # The place of a point that is dropped.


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
    atomic = _atomic_step(op, setting)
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


def _atomic_step(op: ScatterOp, setting: Setting) -> Operation | None:
    """The combiner that alone uses the old element, if its atomics are quick and round little."""
    old, (new, *others) = op.combine.block.args[0], terminator_of(op.combine).operands
    step = old.get_user_of_unique_use()
    if others or step is not new.owner or step is None or not (combiner := combiner_of(step)):
        return None
    kind = step.name, scalar_of(new)
    if combiner.rounds:
        is_fit = kind == ("arith.addf", "f32") and not setting.is_strict
    else:
        is_fit = kind[1] not in (*WIDE_SCALARS, "index") or kind == ("arith.addi", "i64")
    return step if is_fit and new.has_one_use() else None


def _flat(builder: Builder, point: Sequence[Index], sizes: Sequence[Index]) -> Index:
    flat: Index = 0
    for index, size in zip(point, sizes, strict=True):
        flat = builder.add(builder.mul(flat, size) if flat != 0 else 0, index)
    return flat


class _Scatter:
    def __init__(self, host: Builder, op: ScatterOp) -> None:
        self._host, self._op, self._arrays = host, op, op.outputs
        self.sizes = [*map(as_index, op.sizes)]
        self.count = product(host, self.sizes)
        self._shape = host.sizes(op.outputs[0])

    def _update_at(self, builder: Builder, point: Values) -> _Update:
        is_inside, *rest = call(builder, self._op.update, point)
        return _Update(is_inside, rest[: len(self._shape)], rest[len(self._shape) :])

    def _update_if_any(self, b: Builder, number: Index) -> _Update:
        """With no branch, so that the loads of several can be under way together."""
        last = b.sub(self.count, 1)
        update = self._update_at(b, point_at(b, least(b, number, last), self.sizes))
        is_inside = b.compute("arith.andi", update.is_inside, b.compare("sle", number, last))
        return update._replace(is_inside=is_inside)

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

    def _apply_atomically(
        self, b: Builder, update: _Update, step: Operation, array: SSAValue
    ) -> None:
        inside, (old, value) = b.when(update.is_inside), self._op.combine.block.args
        mapping: dict[SSAValue, SSAValue] = {value: update.values[0]}
        for op in body_of(self._op.combine):
            if op is not step:
                inside.keep(op.clone(mapping))
        term = step.operands[step.operands[0] is old]
        update_atomically(inside, step.name, mapping.get(term, term), array, update.place)

    def by_atomics(self, step: Operation) -> None:
        thread, point = in_parallel(self._host, self.sizes)
        self._apply_atomically(thread, self._update_at(thread, point), step, self._arrays[0])

    def is_histogram(self) -> bool:
        """True if many points meet in few places, which fit in workgroup memory."""
        bins = product(self._host, self._shape)
        return (
            scalar_of(self._arrays[0]) in ("i32", "f32")
            and isinstance(bins, int)
            and bins <= _MOST_BINS
            and not is_at_most(self.count, _LEAST_SHARE * max(bins, THREADS))
            and longest_walk(*self._op.regions) >= _MOST_SHARE
        )

    def by_workgroups(self, step: Operation) -> None:
        host, (array,), (item,) = self._host, self._arrays, self._op.items
        bins = math.prod(shape := cast(list[int], self._shape))
        groups = least(host, host.ceil_div(self.count, _LEAST_SHARE * max(bins, THREADS)), _GROUPS)
        stride = host.mul(most(host, groups, 1), THREADS)
        kernel = launch(host, (groups, 1), THREADS)
        own = named(kernel.local(MemRefType(item, shape), shared=True), array.name_hint)
        thread = named(kernel.id("thread_id", 0), "thread")

        inner, at = repeat(kernel, thread, bins, THREADS)
        identity = inner.constant(cast(Combiner, combiner_of(step)).identity(item), item)
        inner.store(identity, own, point_at(inner, at, shape))
        kernel.wait()
        inner, first = repeat(
            kernel, kernel.id("global_id", 0), self.count, kernel.mul(stride, _AT_ONCE)
        )
        numbers = [inner.add(first, inner.mul(stride, n)) for n in range(_AT_ONCE)]
        for update in [self._update_if_any(inner, number) for number in numbers]:
            self._apply_atomically(inner, update, step, own)
        kernel.wait()
        inner, at = repeat(kernel, thread, bins, THREADS)
        place = point_at(inner, at, shape)
        update_atomically(inner, step.name, inner.load(own, place), array, place)

    def by_election(self) -> None:
        with temporaries(self._host, [i32], self._shape, "winners") as (winners,):
            thread, place = in_parallel(self._host, self._shape)
            thread.store(thread.constant(0, i32), winners, place)

            inside, update, point = self._each_inside()
            number = as_word(inside, _flat(inside, point, self.sizes))
            update_atomically(inside, "arith.maxsi", number, winners, update.place)

            inside, update, point = self._each_inside()
            number = as_word(inside, _flat(inside, point, self.sizes))
            wins = inside.compare("eq", inside.load(winners, update.place), number)
            self._combine_into(inside.when(wins), update)

    def by_sorting(self) -> None:
        host = self._host
        with temporaries(host, [i32] * 2, [self.count], "sorted") as (places, numbers):
            with temporaries(host, [i32] * 2, [self.count], "unsorted") as unsorted:
                thread, (number,) = in_parallel(host, [self.count])
                update = self._update_at(thread, point_at(thread, number, self.sizes))
                place = as_word(thread, _flat(thread, update.place, self._shape))
                place = most(thread, place, _NOWHERE + 1)  # A place out of bounds must still fail.
                place = thread.compute("arith.select", update.is_inside, place, _NOWHERE)
                store_all(thread, [place, as_word(thread, number)], unsorted, [number])
                self._sort([*unsorted, places, numbers])
            self._combine_runs(places, numbers)

    def _sort(self, arrays: Values) -> None:
        order = self._host.inside(*[i32] * 4)
        order.insert(YieldOp.create(operands=[order.compare("slt", *order.block.args[:2])]))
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
        number = from_word(turn, turn.load(numbers, [at]))
        self._combine_into(turn, self._update_at(turn, point_at(turn, number, self.sizes)))
