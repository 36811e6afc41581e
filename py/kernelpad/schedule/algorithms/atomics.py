"""Scatters whose terms may be combined in any order, and so by atomics.

An atomic on memory is dear where it is a loop, as a float's is, and dearer where many meet. So most
forms first combine terms of one place nearer by: in a thread while they follow one another, and in
workgroup memory. Sorting only brings such terms together. No result depends on it.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import cast

from xdsl.dialects.builtin import IntegerType, MemRefType, i1, i32
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, named, terminator_of
from kernelpad.ir.dialects.algorithms import ScatterOp
from kernelpad.ir.traits import Combiner, combiner_of
from kernelpad.ir.types import MAX_ELEMENTS, WIDE_SCALARS, scalar_of
from kernelpad.loops.scheduled import in_parallel, launch, repeat
from kernelpad.schedule.algorithms.code import (
    MOST_WORDS,
    THREADS,
    WORKGROUP_BYTES,
    Setting,
    Values,
    as_word,
    changed_if,
    clamped,
    from_word,
    is_at_most,
    least,
    load_all,
    longest_walk,
    masked,
    most,
    point_at,
    product,
    quotient,
    remainder,
    select,
    shared_arrays,
    shifted_down,
    store_all,
    toggled,
    update_atomically,
)
from kernelpad.schedule.algorithms.points import Points, Update, flattened
from kernelpad.schedule.schedules import Scatter

_MOST_BINS = WORKGROUP_BYTES // 4
_SLOT_BITS = (_MOST_BINS // 2).bit_length() - 1  # A slot of a cache has a place and a total.
_GROUPS = 1024
_LEAST_SHARE = 16  # A histogram's points for each thread, and for each of its places.
_AT_ONCE = 4
_NOWHERE = -1
# From so many points on, each of these saves more than it costs.
_FOR_CACHE, _FOR_ROWS, _FOR_BUCKETS = 1 << 16, 1 << 21, 1 << 22
_NARROWEST, _FEWEST_ROWS = 8, 1024
_BUSY_THREADS, _MOST_ROWS = 1 << 19, 64

Term = Values  # Its place as one word, or `_NOWHERE`; and its value.
_Read = Callable[[Builder, Sequence[Index]], list[Term]]


def atomic_step(op: ScatterOp, setting: Setting) -> Operation | None:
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


class Accumulation(Points):
    def __init__(self, host: Builder, op: ScatterOp, step: Operation) -> None:
        super().__init__(host, op)
        self._step, (self._array,), (self._item,) = step, op.outputs, op.items
        self._places, self._axes = product(host, self._shape), self._axes_of_rows()
        self._rows = product(host, self.sizes[: self._axes])
        self._width = product(host, self.sizes[self._axes :])

    def default(self) -> Scatter:
        count, places = self.count, self._places
        if self.fits(copies := Scatter("copies")) and not is_at_most(count, self._least_group):
            return copies
        if self._step.name != "arith.addf" or is_at_most(count, _FOR_CACHE):
            return Scatter("atomics")
        is_wide = isinstance(self._width, int) and self._width >= _NARROWEST
        if not isinstance(count, int):  # It may be small, and a sort is slow to compile.
            wanted = Scatter("cache")
        elif is_wide and count > _FOR_ROWS and not is_at_most(self._rows, _FEWEST_ROWS):
            wanted = Scatter("rows")
        elif count > _FOR_BUCKETS and is_at_most(places, THREADS << _SLOT_BITS):
            wanted = Scatter("buckets")
        else:
            wanted = Scatter("cache")
        return next(filter(self.fits, (wanted, Scatter("cache"), Scatter("atomics"))))

    def fits(self, form: Scatter) -> bool:
        if form.by == "atomics":
            return True
        if scalar_of(self._array) not in ("i32", "f32"):
            return False
        longest = longest_walk(*self._op.regions)
        if form.by == "rows":
            is_few = not isinstance(self._rows, int) or self._rows <= MOST_WORDS
            return is_few and self._axes > 0 and self._width != 1 and self._share(form) <= longest
        count = self.count if isinstance(self.count, int) else MAX_ELEMENTS
        if count // (form.groups or _GROUPS) // THREADS > longest:
            return False
        if form.by == "copies":
            return is_at_most(self._places, _MOST_BINS)
        return form.by == "cache" or is_at_most(self.count, MOST_WORDS)

    def write(self, form: Scatter) -> str:
        """Says how."""
        if form.by == "copies":
            self._by_copies(form)
            return "by atomics, first into each workgroup's own copy"
        if form.by == "cache":
            self._through_cache(form, self._terms_of_points)
            return "by atomics, first into each workgroup's cache of places"
        if form.by == "buckets":
            self._by_buckets(form)
            return "by atomics, of points that are first sorted into buckets of places and combined"
        if form.by == "rows":
            self._by_rows(self._share(form))
            return "by atomics, of rows that are first sorted by place and combined"
        thread, point = in_parallel(self._host, self.sizes)
        self._apply(thread, self._update_at(thread, point), self._array)
        return "by atomics"

    @property
    def _least_group(self) -> int:
        """The points that make a copy worth its while."""
        return _LEAST_SHARE * max(cast(int, self._places), THREADS)

    def _groups(self, form: Scatter, least_points: int) -> Index:
        busy = self._host.ceil_div(self.count, THREADS if form.groups else least_points)
        return least(self._host, busy, form.groups or _GROUPS)

    def _share(self, form: Scatter) -> int:
        busy = self.count // _BUSY_THREADS if isinstance(self.count, int) else _MOST_ROWS
        return form.rows or min(max(busy, 2 * _AT_ONCE), _MOST_ROWS) // _AT_ONCE * _AT_ONCE

    def _identity(self, b: Builder) -> SSAValue:
        return b.constant(cast(Combiner, combiner_of(self._step)).identity(self._item), self._item)

    def _no_term(self, b: Builder) -> Term:
        return [b.constant(_NOWHERE, i32), self._identity(b)]

    def _value_of(self, b: Builder, update: Update) -> SSAValue:
        """What the step combines with the old element."""
        step, (old, value) = self._step, self._op.combine.block.args
        mapping: dict[SSAValue, SSAValue] = {value: update.values[0]}
        for op in body_of(self._op.combine):
            if op is not step:
                b.keep(op.clone(mapping))
        term = step.operands[step.operands[0] is old]
        return mapping.get(term, term)

    def _apply(self, b: Builder, update: Update, array: SSAValue) -> None:
        inside = b.when(update.is_inside)
        value = self._value_of(inside, update)
        update_atomically(inside, self._step.name, value, array, update.place)

    def _by_copies(self, form: Scatter) -> None:
        host, array, name = self._host, self._array, self._step.name
        bins = math.prod(shape := cast(list[int], self._shape))
        groups = self._groups(form, self._least_group)
        stride = host.mul(most(host, groups, 1), THREADS)
        kernel = launch(host, (groups, 1), THREADS)
        own = named(kernel.local(MemRefType(self._item, shape), shared=True), array.name_hint)
        thread = named(kernel.id("thread_id", 0), "thread")

        inner, at = repeat(kernel, thread, bins, THREADS)
        inner.store(self._identity(inner), own, point_at(inner, at, shape))
        kernel.wait()
        inner, first = repeat(
            kernel, kernel.id("global_id", 0), self.count, kernel.mul(stride, _AT_ONCE)
        )
        numbers = [inner.add(first, inner.mul(stride, n)) for n in range(_AT_ONCE)]
        for update in [self._update_if_any(inner, number) for number in numbers]:
            self._apply(inner, update, own)
        kernel.wait()
        inner, at = repeat(kernel, thread, bins, THREADS)
        place = point_at(inner, at, shape)
        update_atomically(inner, name, inner.load(own, place), array, place)

    def _flat_place(self, b: Builder, update: Update) -> Index:
        pairs = zip(update.place, self._shape, strict=True)
        return flattened(b, [clamped(b, *pair) for pair in pairs], self._shape)

    def _term_of(self, b: Builder, update: Update) -> Term:
        def term(inside: Builder) -> Term:
            pairs = zip(update.place, self._shape, strict=True)
            tests = [inside.compare("uge", *pair) for pair in pairs]
            strays = reduce(partial(inside.compute, "arith.ori"), tests or [inside.constant(0, i1)])
            value = self._value_of(inside, update)
            inside.when(strays).store(value, self._array, update.place)  # It must still fail.
            return [as_word(inside, self._flat_place(inside, update)), value]

        return changed_if(b, update.is_inside, self._no_term(b), term)

    def _terms_of_points(self, b: Builder, numbers: Sequence[Index]) -> list[Term]:
        updates = [self._update_at(b, point_at(b, number, self.sizes)) for number in numbers]
        return [self._term_of(b, update) for update in updates]

    def _into_memory(self, b: Builder, term: Term) -> None:
        place = point_at(b, clamped(b, from_word(b, term[0]), self._places), self._shape)
        update_atomically(b, self._step.name, term[1], self._array, place)

    def _walk(
        self,
        b: Builder,
        bounds: tuple[Index, Index, int],
        read: _Read,
        put: Callable[[Builder, Term], None],
    ) -> None:
        """Goes through a range of terms, and puts the total of each run of one place."""
        start, stop, stride = bounds

        def put_if_any(b: Builder, run: Term) -> None:
            put(b.when(b.compare("ne", run[0], _NOWHERE)), run)

        def turn(b: Builder, first: SSAValue, run: Term) -> Term:
            numbers = [b.add(first, n * stride) for n in range(_AT_ONCE)]
            terms = read(b, [least(b, number, b.sub(stop, 1)) for number in numbers])
            for number, term in zip(numbers, terms, strict=True):
                term = select(b, b.compare("slt", number, stop), term, self._no_term(b))
                tests = b.compare("ne", term[0], run[0]), b.compare("ne", term[0], _NOWHERE)
                put_if_any(b.when(is_new := b.compute("arith.andi", *tests)), run)
                run = select(b, is_new, term, [run[0], b.compute(self._step.name, run[1], term[1])])
            return run

        put_if_any(b, b.loop(start, stop, stride * _AT_ONCE, self._no_term(b), turn))

    def _through_cache(self, form: Scatter, read: _Read) -> None:
        """A workgroup takes a span of terms. The first place that asks for a slot keeps it.

        So a place that many terms have is likely to get one. Any other term goes to memory.
        """
        host, slots = self._host, 1 << _SLOT_BITS
        groups = self._groups(form, _AT_ONCE * (slots if form.by == "buckets" else THREADS))
        span = host.mul(
            host.ceil_div(self.count, host.mul(most(host, groups, 1), THREADS)), THREADS
        )
        kernel = launch(host, (groups, 1), THREADS)
        places, totals = cache = shared_arrays(kernel, [i32, self._item], slots)
        places.name_hint, totals.name_hint = "places", "totals"
        thread = named(kernel.id("thread_id", 0), "thread")

        def put(b: Builder, term: Term) -> None:
            mixed = toggled(b, term[0], shifted_down(b, term[0], _SLOT_BITS))
            slot = masked(b, from_word(b, b.value(mixed)), slots - 1)

            def claim(c: Builder) -> Values:
                def kept(c: Builder, old: SSAValue) -> Values:
                    return select(c, c.compare("eq", old, _NOWHERE), term[:1], [old])

                body = c.inside(i32)
                body.op("memref.atomic_yield", kept(body, body.block.args[0]))
                update = c.op("memref.generic_atomic_rmw", [places, slot], [i32], [body.block])
                return kept(c, update.results[0])

            owner = b.load(places, [slot])
            (owner,) = changed_if(b, b.compare("eq", owner, _NOWHERE), [owner], claim)
            hit, miss = b.either(b.compare("eq", owner, term[0]))
            update_atomically(hit, self._step.name, term[1], totals, [slot])
            self._into_memory(miss, term)

        inner, at = repeat(kernel, thread, slots, THREADS)
        store_all(inner, self._no_term(inner), cache, [at])
        kernel.wait()
        first = kernel.mul(kernel.id("block_id", 0), span)
        stop = least(kernel, kernel.add(first, span), self.count)
        self._walk(kernel, (kernel.add(first, thread), stop, THREADS), read, put)
        kernel.wait()
        inner, at = repeat(kernel, thread, slots, THREADS)
        term = load_all(inner, cache, [at])
        self._into_memory(inner.when(inner.compare("ne", term[0], _NOWHERE)), term)

    def _by_buckets(self, form: Scatter) -> None:
        """A bucket's places all have slots. If one pass can sort them so, so do two buckets'."""

        def pair(b: Builder, number: SSAValue) -> Term:
            return self._terms_of_points(b, [number])[0]

        bits = _SLOT_BITS - is_at_most(self._places, THREADS << _SLOT_BITS - 1)
        order = partial(_is_before, self._places, bits)
        with self._sorted(self.count, self._item, pair, order) as terms:
            self._through_cache(form, lambda b, numbers: [load_all(b, terms, [n]) for n in numbers])

    def _by_rows(self, share: int) -> None:
        """Only the rows' numbers are sorted. A thread takes one column of so many rows."""
        host, rows, width = self._host, self._rows, most(self._host, self._width, 1)
        picking, window = self.sizes[: self._axes], self.sizes[self._axes :]
        rows = rows if isinstance(width, int) else least(host, rows, self.count)

        def pair(b: Builder, row: SSAValue) -> Values:
            update = self._update_at(b, [*point_at(b, row, picking), *b.values([0] * len(window))])
            return [as_word(b, quotient(b, self._flat_place(b, update), width)), as_word(b, row)]

        order = partial(_is_before, host.ceil_div(self._places, width), 0)
        with self._sorted(rows, i32, pair, order) as (_, numbers):
            threads = host.mul(host.ceil_div(rows, share), width)
            kernel = launch(host, (host.ceil_div(threads, THREADS), 1), THREADS)
            thread = named(kernel.id("global_id", 0), "thread")
            column = point_at(kernel, remainder(kernel, thread, width), window)

            def read(b: Builder, ranks: Sequence[Index]) -> list[Term]:
                found = [clamped(b, from_word(b, b.load(numbers, [n])), rows) for n in ranks]
                updates = [self._update_at(b, [*point_at(b, n, picking), *column]) for n in found]
                return [self._term_of(b, update) for update in updates]

            first = kernel.mul(quotient(kernel, thread, width), share)
            stop = least(kernel, kernel.add(first, share), rows)
            self._walk(kernel, (first, stop, 1), read, self._into_memory)


def _is_before(limit: Index, shift: int, b: Builder, *words: SSAValue) -> SSAValue:
    """Of words below `limit`, but for their low bits. Each byte spared saves a radix pass."""
    keys = [b.compute("arith.shrui", word, shift) for word in words]
    if bits := next((n for n in (8, 16) if is_at_most(limit, 1 << shift + n)), None):
        keys = [b.compute("arith.trunci", key, type=IntegerType(bits)) for key in keys]
    return b.compare("ult", *keys)
