"""Sorts, by a bitonic network in which every comparison puts the lesser element first.

Stage `s` merges sorted runs of 2^s elements in pairs, with a step for each bit from `s` down to 0.
The first step pairs each element with its mirror image, and the others with the one whose position
differs in that bit. Only the arrays that are compared move, along with each element's origin, which
breaks ties. A network only swaps, so whatever the comparisons say the result is a permutation.

The line is taken to go on to a power of two. An element of that padding has an origin past the
end and sorts last, so it never moves and needs no memory.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import cast

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.dialects.algorithms import SortOp
from kernelpad.ir.types import bytes_of, element_of
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WORKGROUP_BYTES,
    Account,
    Setting,
    Values,
    as_word,
    changed_if,
    from_word,
    is_at_most,
    least,
    load_all,
    masked,
    most,
    or_zero,
    repeat,
    select,
    shared_arrays,
    shifted_up,
    store_all,
    temporaries,
    toggled,
)
from kernelpad.schedule.algorithms.lines import Line, Lines, Read, Write

Element = Values  # Its keys, and then its origin.

_LONG = 1 << 16  # Beyond this a launch takes several steps, though that takes longer to compile.
_STEPS = 3
_SMALLEST_TILE = 1 << _STEPS
_KNOCKOUT = 4  # A round of a selection must shorten a line by this factor.


def expand(host: Builder, op: SortOp, setting: Setting) -> Account:
    sort = _Sort(host, op)
    length, tile = sort.lines.length, sort.tile_size(sort.lines.length)
    if not setting.has_workgroups or tile is None:
        sort.by_steps()
        return "parallel", "a bitonic sort, one step to a launch"
    if is_at_most(length, tile):
        sort.by_knockout(length, sort.given)
        return "parallel", "a bitonic sort, one workgroup to a line"
    if op.wanted and isinstance(length, int) and sort.survivors * _KNOCKOUT <= tile:
        sort.by_knockout(length, sort.given)
        return "parallel", f"a selection, in which each tile of {tile} keeps {sort.survivors}"
    sort.by_tiles(tile)
    return "parallel", f"a bitonic sort, by workgroups within tiles of {tile} elements"


class _Sort:
    def __init__(self, host: Builder, op: SortOp) -> None:
        self._host, self._op = host, op
        self.lines = Lines.of(host, op)
        arguments = op.is_before.block.args
        self._keys = sorted({each.index // 2 for each in arguments if each.first_use})
        self._items = [*(op.items[at] for at in self._keys), i32]
        length = self.lines.length
        self._is_padded = not (isinstance(length, int) and length > 1 and length.bit_count() == 1)
        self.survivors = 1 << (op.wanted.value.data - 1).bit_length() if op.wanted else 0

    def tile_size(self, count: Index) -> int | None:
        room = WORKGROUP_BYTES // (4 + sum(bytes_of(self._op.inputs[at]) for at in self._keys))
        size = 1 << room.bit_length() >> 1
        while size > 2 and is_at_most(count, size // 2):
            size //= 2
        return size if room >= _SMALLEST_TILE else None

    def by_steps(self) -> None:
        with self._in_outputs() as kept:
            thread, line, at = self.lines.threads(self._host, self.lines.length)
            kept.write(thread, line, at, self.given(thread, line, at))
            self._across_memory(*repeat(self._host, 0, self._stages()), 0, 1, kept)

    def by_tiles(self, size: int) -> None:
        bits, length = size.bit_length() - 1, self.lines.length
        steps = _STEPS if isinstance(length, int) and length > _LONG else 1
        with self._in_outputs() as kept:
            self._in_tiles(self._host, length, size, self.given, kept.write)
            host, stage = repeat(self._host, bits, self._stages())
            self._across_memory(host, stage, bits, steps, kept)
            self._in_tiles(host, length, size, kept.read, kept.write, merges=True)

    def by_knockout(self, count: Index, read: Read) -> None:
        """Each round sorts each tile and keeps its first few, until one tile is left."""
        host, size = self._host, cast(int, self.tile_size(count))

        def finish(b: Builder, line: Line, at: Index, element: Element) -> None:
            inside = b.when(b.compare("ult", at, count))
            self._gather(inside, line, at, element[-1], range(len(self._op.inputs)))

        if is_at_most(count, size):
            return self._in_tiles(host, count, size, read, finish)
        left = host.mul(host.ceil_div(count, size), self.survivors)
        with temporaries(host, self._items, self.lines.with_length(left).sizes, "best") as arrays:
            best = _Kept(arrays, left, self.lines.length, self._is_padded)
            self._in_tiles(host, count, size, read, best.write, keeps=self.survivors)
            self.by_knockout(left, best.read)

    @contextmanager
    def _in_outputs(self) -> Iterator["_Kept"]:
        """The keys are sorted in their own outputs. Then the other arrays follow them."""
        host, length = self._host, self.lines.length
        with temporaries(host, [i32], self.lines.sizes, "origins") as (origins,):
            keys = [self._op.outputs[at] for at in self._keys]
            yield _Kept([*keys, origins], length, length, self._is_padded)
            if rest := [at for at in range(len(self._op.inputs)) if at not in self._keys]:
                thread, line, at = self.lines.threads(host, length)
                self._gather(thread, line, at, thread.load(origins, line(at)), rest)

    def _stages(self) -> Index:
        host, length = self._host, self.lines.length
        if isinstance(length, int):
            return (length - 1).bit_length()
        last = as_word(host, most(host, host.sub(length, 1), 0))
        return host.sub(32, from_word(host, host.compute("math.ctlz", last)))

    def _across_memory(
        self, outer: Builder, stage: Index, lowest: int, steps: int, kept: "_Kept"
    ) -> None:
        """A stage's steps down to the `lowest` bit, or further: to repeat a step does no harm."""
        host, done = repeat(outer, 0, outer.sub(stage, lowest - 1), steps)
        length = self.lines.length
        distance = shifted_up(host, 1, host.sub(host.sub(stage, done), steps - 1))
        distance = host.add(_clamped(host, host.sub(distance, 1), length), 1)
        count = host.mul(host.ceil_div(length, host.mul(distance, 1 << steps)), distance)
        is_first = host.compare("eq", done, 0)
        thread, line, number = self.lines.threads(host, least(host, count, length))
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
        keeps: int | None = None,
    ) -> None:
        """Sorts each tile; or, if it `merges`, takes a later stage's steps that stay in one."""
        threads, bits, keeps = min(THREADS, size // 2), size.bit_length() - 1, keeps or size
        kernel, line, group = self.lines.workgroups(host, host.ceil_div(count, size), threads)
        tile = [named(each, "tile") for each in shared_arrays(kernel, self._items, size)]
        thread = named(kernel.id("thread_id", 0), "thread")

        def read(b: Builder, _: Line, at: Index) -> Element:
            return load_all(b, tile, [masked(b, at, size - 1)])

        def write(b: Builder, _: Line, at: Index, element: Element) -> None:
            store_all(b, element, tile, [masked(b, at, size - 1)])

        def share(b: Builder, total: int) -> tuple[Builder, Index]:
            if total < threads:
                return b.when(b.compare("ult", thread, total)), thread
            inner, first = repeat(b, 0, total, threads)
            return inner, inner.add(first, thread)

        inner, at = share(kernel, size)
        write(inner, line, at, source(inner, line, inner.add(inner.mul(group, size), at)))
        kernel.wait()
        outer, stage = (kernel, bits - 1) if merges else repeat(kernel, 0, bits)
        step, done = repeat(outer, 0, outer.add(stage, 1))
        distance = shifted_up(step, 1, step.sub(stage, done))
        is_first = step.constant(0, i1) if merges else step.compare("eq", done, 0)
        inner, number = share(step, size // 2)
        self._take_steps(inner, line, number, distance, is_first, 1, read, write)
        step.wait()
        inner, at = share(kernel, keeps)
        target(inner, line, inner.add(inner.mul(group, keeps), at), read(inner, line, at))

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
                x, y = elements[n], elements[n + gap]
                swaps = self._is_before(b, y, x)
                elements[n], elements[n + gap] = select(b, swaps, y, x), select(b, swaps, x, y)
        for at, element in zip(mirrored(places, low_bits), elements, strict=True):
            write(b, line, at, element)

    def _is_before(self, b: Builder, x: Element, y: Element) -> SSAValue:
        """Asks both ways, since a tie is two noes from a strict order and two ayes from another."""
        region = self._op.is_before

        def ask(*pair: Element) -> SSAValue:
            mapping: dict[SSAValue, SSAValue] = {
                region.block.args[2 * at + side]: element[n]
                for n, at in enumerate(self._keys)
                for side, element in enumerate(pair)
            }
            return b.clone(region, mapping)[0]

        decides = b.compute("arith.xori", is_before := ask(x, y), ask(y, x))
        if self._is_padded:
            are_real = b.compare("slt", most(b, x[-1], y[-1]), as_word(b, self.lines.length))
            decides = b.compute("arith.andi", decides, are_real)
        return b.compute("arith.select", decides, is_before, b.compare("slt", x[-1], y[-1]))

    def given(self, b: Builder, line: Line, at: Index) -> Element:
        keys = [self._op.inputs[each] for each in self._keys]
        return [*load_all(b, keys, line(_clamped(b, at, self.lines.length))), as_word(b, at)]

    def _gather(
        self, b: Builder, line: Line, at: Index, origin: SSAValue, arrays: Sequence[int]
    ) -> None:
        source = line(_clamped(b, from_word(b, origin), self.lines.length))
        for n in arrays:
            b.store(b.load(self._op.inputs[n], source), self._op.outputs[n], line(at))


@dataclass(frozen=True)
class _Kept:
    """So many elements of each line, in memory."""

    arrays: Values
    count: Index
    length: Index  # Of a whole line. The origins of the padding start there.
    is_padded: bool

    def read(self, b: Builder, line: Line, at: Index) -> Element:
        if not self.is_padded:
            return load_all(b, self.arrays, line(_clamped(b, at, self.count)))
        padding = [b.constant(0, element_of(array.type)) for array in self.arrays[:-1]]
        padding.append(as_word(b, self.length))
        is_real = b.compare("ult", at, self.count)
        return changed_if(b, is_real, padding, lambda then: load_all(then, self.arrays, line(at)))

    def write(self, b: Builder, line: Line, at: Index, element: Element) -> None:
        store_all(b.when(b.compare("ult", at, self.count)), element, self.arrays, line(at))


def _clamped(builder: Builder, at: Index, count: Index) -> Index:
    """It changes only places in the padding. Elsewhere it lets a kernel be proved safe."""
    return least(builder, most(builder, at, 0), builder.sub(count, 1))
