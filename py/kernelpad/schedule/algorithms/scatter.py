"""Scatters. Each way leaves what the points would in row-major order, but for rounding."""

from typing import cast

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder
from kernelpad.ir.dialects.algorithms import ScatterOp
from kernelpad.loops.scheduled import in_parallel, repeat
from kernelpad.schedule.algorithms.atomics import Accumulation, atomic_step
from kernelpad.schedule.algorithms.code import (
    Account,
    Picker,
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
    select,
    shifted_down,
    store_all,
    temporaries,
    update_atomically,
)
from kernelpad.schedule.algorithms.points import Points, Update, flattened
from kernelpad.schedule.schedules import Scatter

# One thread is done with so many points before atomics would be, or a sort.
_FEW, _FEW_FOR_SORT = 64, 1024
_MANY_FOR_SORT = 1 << 18  # Beyond so many points, sorting them all is not worth timing.
_NOWHERE = -(2**31)  # The place of a point that is dropped.
_CANDIDATES = [
    Scatter("atomics"),
    *(Scatter("copies", groups) for groups in (128, 512, 2048)),
    *(Scatter(by, groups) for by in ("cache", "buckets") for groups in (256, 1024)),
    *(Scatter("rows", rows=count) for count in (16, 128)),
]


def expand(host: Builder, op: ScatterOp, setting: Setting, picker: Picker) -> Account:
    scatter = _Scatter(host, op)
    count, longest = scatter.count, longest_walk(*op.regions)
    is_unique = bool(op.is_unique.value.data) or count == 1
    overwrites = not any(old.first_use for old in op.combine.block.args[: len(op.outputs)])
    step = None if is_unique else atomic_step(op, setting)
    sums = step and Accumulation(host, op, step)

    def fits(form: Scatter) -> bool:
        plain = {"points": is_unique, "thread": is_at_most(count, longest), "election": overwrites}
        if form.by in (*plain, "sorting"):
            return plain.get(form.by, True)
        return sums is not None and setting.has_workgroups and sums.fits(form)

    if is_unique:
        default = Scatter("points")
    elif is_at_most(count, min(_FEW if overwrites or sums else _FEW_FOR_SORT, longest)):
        default = Scatter("thread")
    elif sums:
        default = sums.default() if setting.has_workgroups else Scatter("atomics")
    else:
        default = Scatter("election" if overwrites else "sorting")
    others = [Scatter("thread")] * is_at_most(count, 4 * _FEW_FOR_SORT)
    others += [Scatter("election"), *_CANDIDATES]
    others += [Scatter("sorting")] * is_at_most(count, _MANY_FOR_SORT)
    form = picker.pick(default, () if is_unique or is_at_most(count, _FEW) else others, fits)

    if form.by == "points":
        scatter.apply(*in_parallel(host, scatter.sizes))
        return "parallel", "a scatter whose points each have a place of their own"
    if form.by == "thread":
        scatter.in_one_thread()
        return "serial", "a scatter of few points, which one thread takes in order"
    if form.by == "election":
        scatter.by_election()
        return "parallel", "a scatter in which an atomic maximum finds the last point of each place"
    if form.by == "sorting":
        scatter.by_sorting()
        return "parallel", "a scatter whose points are sorted by place, then combined in order"
    return "parallel", f"a scatter {cast(Accumulation, sums).write(form)}"


class _Scatter(Points):
    """The forms that keep to the order of the points."""

    def _combine_into(self, builder: Builder, update: Update) -> None:
        old = load_all(builder, self._arrays, update.place)
        new = call(builder, self._op.combine, [*old, *update.values])
        store_all(builder, new, self._arrays, update.place)

    def apply(self, builder: Builder, point: Values) -> None:
        update = self._update_at(builder, point)
        self._combine_into(builder.when(update.is_inside), update)

    def in_one_thread(self) -> None:
        turn, number = repeat(in_parallel(self._host, ())[0], 0, self.count)
        self.apply(turn, point_at(turn, number, self.sizes))

    def _each_inside(self) -> tuple[Builder, Update, Values]:
        thread, point = in_parallel(self._host, self.sizes)
        update = self._update_at(thread, point)
        return thread.when(update.is_inside), update, point

    def by_election(self) -> None:
        with temporaries(self._host, [i32], self._shape, "winners") as (winners,):
            thread, place = in_parallel(self._host, self._shape)
            thread.store(thread.constant(0, i32), winners, place)

            inside, update, point = self._each_inside()
            number = as_word(inside, flattened(inside, point, self.sizes))
            update_atomically(inside, "arith.maxsi", number, winners, update.place)

            inside, update, point = self._each_inside()
            number = as_word(inside, flattened(inside, point, self.sizes))
            wins = inside.compare("eq", inside.load(winners, update.place), number)
            self._combine_into(inside.when(wins), update)

    def by_sorting(self) -> None:
        def pair(thread: Builder, number: SSAValue) -> Values:
            update = self._update_at(thread, point_at(thread, number, self.sizes))
            place = as_word(thread, flattened(thread, update.place, self._shape))
            place = most(thread, place, _NOWHERE + 1)  # A place out of bounds must still fail.
            place = thread.compute("arith.select", update.is_inside, place, _NOWHERE)
            return [place, as_word(thread, number)]

        with self._sorted(self.count, i32, pair, lambda b, x, y: b.compare("slt", x, y)) as arrays:
            self._combine_runs(*arrays)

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
