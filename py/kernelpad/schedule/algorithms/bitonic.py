"""A bitonic sorting network, in which every comparison puts the lesser element first.

Stage `s` merges sorted runs of 2^s elements in pairs, with a step for each bit from `s` down to 0.
The first step pairs each element with its mirror image, and the others with the one whose position
differs in that bit. Only what is compared moves, along with each element's origin, which breaks
ties. A network only swaps, so whatever the comparisons say the result is a permutation.

The line is taken to go on to a power of two. An element of that padding has an origin past the
end and sorts last, so it never moves and needs no memory.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import cast

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.dialects.algorithms import SortOp
from kernelpad.loops.scheduled import launch, repeat
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WORKGROUP_BYTES,
    Values,
    as_word,
    changed_if,
    clamped,
    from_word,
    is_at_most,
    least,
    load_all,
    masked,
    most,
    or_zero,
    quotient,
    remainder,
    select,
    shared_arrays,
    shifted_down,
    shifted_up,
    spread_over_banks,
    store_all,
    temporaries,
    toggled,
    width_of,
)
from kernelpad.schedule.algorithms.lines import Line, Lines, Read, Write
from kernelpad.schedule.algorithms.neighbours import Ends
from kernelpad.schedule.algorithms.orders import Order
from kernelpad.schedule.schedules import Sort

Element = Values  # What is compared of it, and then its origin.

_LONG = 1 << 16  # Beyond this many elements a thread takes several steps, though that is more code.
_STEPS = 3
_SMALLEST_TILE = 1 << _STEPS
_SHARED_TILE = 1024  # Short lines share a tile of so many elements.
_KNOCKOUT = 4  # A round of a selection must shorten a line by this factor.


class BitonicSort:
    def __init__(
        self, host: Builder, op: SortOp, lines: Lines, order: Order, ends: Ends, form: Sort
    ) -> None:
        self._host, self._op, self._lines, self._order, self._ends = host, op, lines, order, ends
        self._items, length = [*order.items, i32], lines.length
        self._is_padded = not (isinstance(length, int) and length > 1 and length.bit_count() == 1)
        is_small = isinstance(length, int) and length * lines.likely_count <= _LONG
        self._steps = form.steps or (1 if is_small or not isinstance(length, int) else _STEPS)
        self._room = WORKGROUP_BYTES // sum(max(4, width_of(item) // 8) for item in self._items)
        self._largest = form.tile or 1 << self._room.bit_length() >> 1
        self.survivors = 1 << (op.wanted.value.data - 1).bit_length() if op.wanted else 0

    @property
    def fits(self) -> bool:
        most_steps = _STEPS if isinstance(self._lines.length, int) else 1
        has_room = _SMALLEST_TILE <= self._largest <= self._room
        return has_room and self._largest.bit_count() == 1 and self._steps <= most_steps

    @property
    def knocks_out(self) -> bool:
        """True if one tile holds a line, or keeps few of its elements."""
        length, tile = self._lines.length, self._largest
        return isinstance(length, int) and (
            length <= tile or 0 < self.survivors * _KNOCKOUT <= tile
        )

    def tile_size(self, count: Index) -> int | None:
        size = self._largest
        while size > 2 and is_at_most(count, size // 2):
            size //= 2
        return size if self._room >= _SMALLEST_TILE else None

    def by_steps(self) -> None:
        with self._in_memory() as kept:
            thread, line, at = self._lines.threads(self._host, self._lines.length)
            kept.write(thread, line, at, self._given(thread, line, at))
            self._across_memory(*repeat(self._host, 0, self._stages()), 0, 1, kept)

    def by_tiles(self, size: int) -> None:
        bits, length = size.bit_length() - 1, self._lines.length
        with self._in_memory() as kept:
            self._in_tiles(self._host, length, size, self._given, kept.write)
            host, stage = repeat(self._host, bits, self._stages())
            self._across_memory(host, stage, bits, self._steps, kept)
            self._in_tiles(host, length, size, kept.read, kept.write, merges=True)

    def by_knockout(self) -> None:
        """Each round sorts each tile and keeps its first few, until one tile is left."""
        self._ends.take_makers()
        self._knock_out(self._lines.length, self._given)

    def _knock_out(self, count: Index, read: Read) -> None:
        host, size = self._host, cast(int, self.tile_size(count))

        def finish(b: Builder, line: Line, at: Index, element: Element) -> None:
            self._gather(b.when(b.compare("ult", at, count)), line, at, element[-1])

        if is_at_most(count, size):
            return self._in_tiles(host, count, size, read, finish, keeps=self.survivors)
        left = host.mul(host.ceil_div(count, size), self.survivors)
        with temporaries(host, self._items, self._lines.with_length(left).sizes, "best") as arrays:
            best = self._kept(arrays, left)
            self._in_tiles(host, count, size, read, best.write, keeps=self.survivors)
            self._knock_out(left, best.read)

    @contextmanager
    def _in_memory(self) -> Iterator["_Kept"]:
        """Once the elements are sorted, the arrays follow their origins."""
        host, length = self._host, self._lines.length
        with temporaries(host, self._items, self._lines.sizes, "sorted") as arrays:
            yield self._kept(arrays, length)
            thread, line, at = self._lines.threads(host, length)
            self._gather(thread, line, at, thread.load(arrays[-1], line(at)))

    def _kept(self, arrays: Values, count: Index) -> "_Kept":
        return _Kept(arrays, count, self._padding if self._is_padded else None)

    def _padding(self, b: Builder) -> Element:
        last = [b.constant(-bool(self._order.keys), item) for item in self._order.items]
        return [*last, as_word(b, self._lines.length)]

    def _stages(self) -> Index:
        host, length = self._host, self._lines.length
        if isinstance(length, int):
            return (length - 1).bit_length()
        last = as_word(host, most(host, host.sub(length, 1), 0))
        return host.sub(32, from_word(host, host.compute("math.ctlz", last)))

    def _across_memory(
        self, outer: Builder, stage: Index, lowest: int, steps: int, kept: "_Kept"
    ) -> None:
        """A stage's steps down to the `lowest` bit, or further: to repeat a step does no harm."""
        host, done = repeat(outer, 0, outer.sub(stage, lowest - 1), steps)
        length = self._lines.length
        distance = shifted_up(host, 1, host.sub(host.sub(stage, done), steps - 1))
        distance = host.add(clamped(host, host.sub(distance, 1), length), 1)
        count = host.mul(host.ceil_div(length, host.mul(distance, 1 << steps)), distance)
        is_first = host.compare("eq", done, 0)
        thread, line, number = self._lines.threads(host, least(host, count, length))
        self._take_steps(thread, line, number, distance, is_first, steps, kept.read, kept.write)

    def _in_tiles(
        self,
        host: Builder,
        count: Index,
        size: int,
        source: Read,
        target: Write,
        *,
        merges: bool = False,
        keeps: int = 0,
    ) -> None:
        """Sorts each tile; or, if it `merges`, takes a later stage's steps that stay in one.

        Once runs are as long as what it `keeps`, each stage merges only the first so many of each.
        """
        bits, keeps = size.bit_length() - 1, min(keeps or size, size)
        steps = min(self._steps, bits)
        run_bits = max(steps, keeps.bit_length() - 1)
        room = min(_SHARED_TILE, cast(int, self.tile_size(_SHARED_TILE)))
        tile = _Tile(host, self._lines, count, size, room // size, steps)
        kernel = tile.kernel
        arrays = [named(each, "tile") for each in shared_arrays(kernel, self._items, tile.whole)]

        def spreading(by: Index) -> tuple[Read, Write]:
            def place(b: Builder, at: Index) -> list[Index]:
                if by != 0:
                    low = masked(b, at, (1 << run_bits) - 1)
                    at = b.add(shifted_up(b, masked(b, at, -1 << run_bits), by), low)
                at = masked(b, at, tile.whole - 1)
                return [spread_over_banks(b, at) if steps > 1 else at]

            return (
                lambda b, _, at: load_all(b, arrays, place(b, at)),
                lambda b, _, at, element: store_all(b, element, arrays, place(b, at)),
            )

        read, write = spreading(0)
        inner, line, at, slot = tile.elements(size, guards=False)
        write(inner, line, slot, source(inner, line, at))
        kernel.wait()
        if steps > 1 and not merges:
            inner, number = tile.share(kernel, tile.whole >> steps)
            places = [inner.add(inner.mul(number, 1 << steps), n) for n in range(1 << steps)]
            elements = [read(inner, line, at) for at in places]
            for pair in _network(steps):
                self._put_in_order(inner, elements, *pair)
            for at, element in zip(places, elements, strict=True):
                write(inner, line, at, element)
            kernel.wait()
        outer, stage = repeat(kernel, bits - 1 if merges else steps * (steps > 1), bits)
        top = least(outer, stage, run_bits) if run_bits < bits - 1 else stage
        spread = 0 if top is stage else most(outer, outer.sub(stage, run_bits), 0)
        step, done = repeat(outer, 0, outer.add(top, 1), steps)
        distance = shifted_up(step, 1, most(step, step.sub(step.sub(top, done), steps - 1), 0))
        is_first = step.constant(0, i1) if merges else step.compare("eq", done, 0)
        inner, number = tile.share(step, tile.whole >> steps)
        if spread != 0:
            busy = shifted_down(inner, tile.whole >> steps, spread)
            inner = inner.when(inner.compare("ult", number, busy))
        self._take_steps(inner, line, number, distance, is_first, steps, *spreading(spread))
        step.wait()
        inner, line, at, slot = tile.elements(keeps, guards=True)
        target(inner, line, at, read(inner, line, slot))

    def _take_steps(
        self,
        b: Builder,
        line: Line,
        number: Index,
        distance: Index,
        is_first: SSAValue,
        steps: int,
        read: Read,
        write: Write,
    ) -> None:
        """One thread takes so many steps on 2^steps elements, which lie `distance` apart."""
        count, low_bits = 1 << steps, b.sub(distance, 1)
        half, low = count // 2, masked(b, number, low_bits)
        first = b.add(b.mul(b.sub(number, low), count), low)
        places = [*accumulate([distance] * (count - 1), b.add, initial=first)]

        def mirrored(places: Sequence[Index], mask: Index) -> list[Index]:
            mask = or_zero(b, is_first, mask)
            return [*places[:half], *(toggled(b, at, mask) for at in places[half:])]

        # A mirrored half is read backwards, which leaves it bitonic, and is written forwards.
        elements = [read(b, line, at) for at in mirrored(places, b.sub(b.mul(distance, half), 1))]
        for gap in (half >> step for step in range(steps)):
            for n in (n for n in range(count) if not n & gap):
                self._put_in_order(b, elements, n, n + gap)
        for at, element in zip(mirrored(places, low_bits), elements, strict=True):
            write(b, line, at, element)

    def _put_in_order(self, b: Builder, elements: list[Element], first: int, second: int) -> None:
        x, y = elements[first], elements[second]
        was_earlier = b.compare("slt", y[-1], x[-1])
        swaps = self._order.decide(b, y[:-1], x[:-1], was_earlier)
        if self._is_padded and not self._order.keys:
            are_real = b.compare("slt", most(b, x[-1], y[-1]), as_word(b, self._lines.length))
            swaps = b.compute("arith.select", are_real, swaps, was_earlier)
        elements[first], elements[second] = select(b, swaps, y, x), select(b, swaps, x, y)

    def _given(self, b: Builder, line: Line, at: Index) -> Element:
        length, order = self._lines.length, self._order
        place = line(clamped(b, at, length))
        compared = order.compared(b, [self._ends.read(b, n, place) for n in order.sources])
        if self._is_padded:
            compared = select(b, b.compare("ult", at, length), compared, self._padding(b)[:-1])
        return [*compared, as_word(b, at)]

    def _gather(self, b: Builder, line: Line, at: Index, origin: SSAValue) -> None:
        source = line(clamped(b, from_word(b, origin), self._lines.length))
        self._ends.write_all(b, line(at), self._ends.read_all(b, source))


def _network(stages: int) -> Iterator[tuple[int, int]]:
    """The comparisons of the first stages, for elements that one thread holds."""
    for stage in range(stages):
        for mask in ((2 << stage) - 1, *(1 << bit for bit in reversed(range(stage)))):
            yield from ((n, n ^ mask) for n in range(1 << stages) if n < n ^ mask)


class _Tile:
    """A workgroup's elements: `size` of one line, or up to `room` whole lines of that size."""

    def __init__(
        self, host: Builder, lines: Lines, count: Index, size: int, room: int, steps: int
    ) -> None:
        self._lines, self._size, self._count = lines, size, lines.count(host)
        self._together = max(1, room) if is_at_most(count, size) else 1
        while self._together > 1 and is_at_most(self._count, self._together // 2):
            self._together //= 2
        self.whole = size * self._together
        self._threads = min(THREADS, self.whole >> steps)
        if self._together > 1:
            groups = host.ceil_div(self._count, self._together)
            self.kernel = launch(host, (groups, 1), self._threads)
        else:
            pieces = host.ceil_div(count, size)
            self.kernel, self._line, self._piece = lines.workgroups(host, pieces, self._threads)
        self._thread = named(self.kernel.id("thread_id", 0), "thread")

    def share(self, b: Builder, total: int) -> tuple[Builder, Index]:
        """A builder that some thread runs for each number below `total`, and that number."""
        if total < self._threads:
            return b.when(b.compare("ult", self._thread, total)), self._thread
        inner, first = repeat(b, 0, total, self._threads)
        return inner, inner.add(first, self._thread)

    def elements(self, count: int, *, guards: bool) -> tuple[Builder, Line, Index, Index]:
        """For the first so many of each line: its line, its place there, and its slot here.

        Past the last line it gives that one again, unless it `guards`.
        """
        b, number = self.share(self.kernel, count * self._together)
        if self._together == 1:
            return b, self._line, b.add(b.mul(self._piece, count), number), number
        if self._lines.lie_side_by_side:
            at, own = quotient(b, number, self._together), remainder(b, number, self._together)
        else:
            own, at = quotient(b, number, count), remainder(b, number, count)
        which = b.add(b.mul(b.id("block_id", 0), self._together), own)
        b = b.when(b.compare("slt", which, self._count)) if guards else b
        line = self._lines.numbered(b, clamped(b, which, self._count))
        return b, line, at, b.add(b.mul(own, self._size), at)


@dataclass(frozen=True)
class _Kept:
    """So many elements of each line, in memory."""

    arrays: Values
    count: Index
    padding: Callable[[Builder], Element] | None

    def read(self, b: Builder, line: Line, at: Index) -> Element:
        if self.padding is None:
            return load_all(b, self.arrays, line(clamped(b, at, self.count)))
        is_real, padding = b.compare("ult", at, self.count), self.padding(b)
        return changed_if(b, is_real, padding, lambda then: load_all(then, self.arrays, line(at)))

    def write(self, b: Builder, line: Line, at: Index, element: Element) -> None:
        store_all(b.when(b.compare("ult", at, self.count)), element, self.arrays, line(at))
