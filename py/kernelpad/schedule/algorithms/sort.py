"""Sorts, by a bitonic network in which every comparison puts the lesser element first.

Stage `s` merges sorted runs of 2^s elements in pairs, with a step for each bit from `s` down to 0.
The first step pairs each element with its mirror image, and the others with the one whose position
differs in that bit. Only the arrays that are compared move, along with each element's origin, which
breaks ties. A network only swaps, so whatever the comparisons say the result is a permutation.

The line is taken to go on to a power of two. An element of that padding has its position as its
origin and sorts last, so it never moves and needs no memory.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.dialects.algorithms import SortOp
from kernelpad.ir.types import INDEX, bytes_of
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WORKGROUP_BYTES,
    Account,
    Setting,
    Values,
    changed_if,
    is_at_most,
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
from kernelpad.schedule.algorithms.lines import Line, Lines

Element = Values  # Its keys, and then its origin.
Read = Callable[[Builder, Index], Element]
Write = Callable[[Builder, Index, Element], None]

_LONG = 1 << 16  # Beyond this a launch takes several steps, though that takes longer to compile.
_STEPS = 3
_SMALLEST_TILE = 1 << _STEPS


def expand(host: Builder, op: SortOp, setting: Setting) -> Account:
    sort = _Sort(host, op)
    tile = sort.tile_size() if setting.has_workgroups else None
    if tile is None:
        sort.by_steps()
        return "parallel", "a bitonic sort, one step to a launch"
    if is_at_most(sort.lines.length, tile):
        sort.in_one_tile(tile)
        return "parallel", "a bitonic sort, one workgroup to a line"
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
        self._origins: Values = ()

    def tile_size(self) -> int | None:
        room = WORKGROUP_BYTES // (4 + sum(bytes_of(self._op.inputs[at]) for at in self._keys))
        size = 1 << room.bit_length() >> 1
        while size > 2 and is_at_most(self.lines.length, size // 2):
            size //= 2
        return size if room >= _SMALLEST_TILE else None

    def by_steps(self) -> None:
        with temporaries(self._host, [i32], self.lines.sizes, "origins") as self._origins:
            thread, line, at = self.lines.threads(self._host, self.lines.length)
            self._keep(line)(thread, at, self._given(line)(thread, at))
            host, stage = repeat(self._host, 0, self._stages())
            self._across_memory(host, stage, 0, 1)
            self._move_the_rest()

    def in_one_tile(self, size: int) -> None:
        def finish(line: Line) -> Write:
            def write(builder: Builder, at: Index, element: Element) -> None:
                self._gather(
                    self._inside(builder, at), line, at, element[-1], range(len(self._op.inputs))
                )

            return write

        self._in_tiles(self._host, size, None, self._given, finish)

    def by_tiles(self, size: int) -> None:
        bits, length = size.bit_length() - 1, self.lines.length
        steps = _STEPS if isinstance(length, int) and length > _LONG else 1
        with temporaries(self._host, [i32], self.lines.sizes, "origins") as self._origins:
            self._in_tiles(self._host, size, None, self._given, self._keep)
            host, stage = repeat(self._host, bits, self._stages())
            self._across_memory(host, stage, bits, steps)
            self._in_tiles(host, size, bits, self._kept, self._keep)
            self._move_the_rest()

    def _stages(self) -> Index:
        host, length = self._host, self.lines.length
        if isinstance(length, int):
            return (length - 1).bit_length()
        last = host.compute("arith.index_cast", most(host, host.sub(length, 1), 0), type=i32)
        zeros = host.compute("arith.index_cast", host.compute("math.ctlz", last), type=INDEX)
        return host.sub(32, zeros)

    def _across_memory(self, outer: Builder, stage: Index, lowest: int, steps: int) -> None:
        """A stage's steps down to the `lowest` bit, or further: to repeat a step does no harm."""
        host, done = repeat(outer, 0, outer.sub(stage, lowest - 1), steps)
        bit = host.sub(host.sub(stage, done), steps - 1)
        distance = shifted_up(host, 1, bit)
        blocks = host.ceil_div(self.lines.length, host.mul(distance, 1 << steps))
        is_first = host.compare("eq", done, 0)
        thread, line, number = self.lines.threads(host, host.mul(blocks, distance))
        self._take_steps(
            thread, number, distance, is_first, steps, self._kept(line), self._keep(line)
        )

    def _in_tiles(
        self,
        host: Builder,
        size: int,
        stage: int | None,
        source: Callable[[Line], Read],
        target: Callable[[Line], Write],
    ) -> None:
        """Sorts each tile. Or, for a later `stage`, takes the steps that stay in a tile."""
        threads, bits = min(THREADS, size // 2), size.bit_length() - 1
        groups = host.ceil_div(self.lines.length, size)
        kernel, line, group = self.lines.workgroups(host, groups, threads)
        tile = [named(each, "tile") for each in shared_arrays(kernel, self._items, size)]
        thread, start = named(kernel.id("thread_id", 0), "thread"), kernel.mul(group, size)

        def read(builder: Builder, at: Index) -> Element:
            return load_all(builder, tile, [masked(builder, at, size - 1)])

        def write(builder: Builder, at: Index, element: Element) -> None:
            store_all(builder, element, tile, [masked(builder, at, size - 1)])

        def share(builder: Builder, count: int) -> tuple[Builder, Index]:
            inner, first = repeat(builder, 0, count, threads)
            return inner, inner.add(first, thread)

        inner, at = share(kernel, size)
        write(inner, at, source(line)(inner, inner.add(start, at)))
        kernel.wait()
        outer, own_stage = repeat(kernel, 0, bits) if stage is None else (kernel, bits - 1)
        step, done = repeat(outer, 0, outer.add(own_stage, 1))
        distance = shifted_up(step, 1, step.sub(own_stage, done))
        is_first = step.compare("eq", done, 0 if stage is None else -1)
        inner, number = share(step, size // 2)
        self._take_steps(inner, number, distance, is_first, 1, read, write)
        step.wait()
        inner, at = share(kernel, size)
        target(line)(inner, inner.add(start, at), read(inner, at))

    def _take_steps(
        self,
        b: Builder,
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
        places = [b.add(first, b.mul(distance, n)) for n in range(count)]

        def mirrored(places: Sequence[Index], mask: Index) -> list[Index]:
            mask = or_zero(b, is_first, mask)
            return [*places[:half], *(toggled(b, at, mask) for at in places[half:])]

        # A mirrored half is read backwards, which leaves it bitonic, and is written forwards.
        elements = [read(b, at) for at in mirrored(places, b.sub(b.mul(distance, half), 1))]
        for gap in (half >> step for step in range(steps)):
            for n in (n for n in range(count) if not n & gap):
                x, y = elements[n], elements[n + gap]
                swaps = self._is_before(b, y, x)
                elements[n], elements[n + gap] = select(b, swaps, y, x), select(b, swaps, x, y)
        for at, element in zip(mirrored(places, low_bits), elements, strict=True):
            write(b, at, element)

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
            length = b.compute("arith.index_cast", self.lines.length, type=i32)
            are_real = b.compare("slt", most(b, x[-1], y[-1]), length)
            decides = b.compute("arith.andi", decides, are_real)
        return b.compute("arith.select", decides, is_before, b.compare("slt", x[-1], y[-1]))

    def _clamped(self, builder: Builder, at: Index) -> Index:
        last = builder.value(builder.sub(self.lines.length, 1))
        return builder.compute("arith.minui", at, last)

    def _inside(self, builder: Builder, at: Index) -> Builder:
        return builder.when(builder.compare("ult", at, self.lines.length))

    def _given(self, line: Line) -> Read:
        keys = [self._op.inputs[at] for at in self._keys]
        return lambda b, at: [
            *load_all(b, keys, line(self._clamped(b, at))),
            b.compute("arith.index_cast", at, type=i32),
        ]

    @property
    def _moving(self) -> Values:
        return [*(self._op.outputs[at] for at in self._keys), *self._origins]

    def _kept(self, line: Line) -> Read:
        def read(b: Builder, at: Index) -> Element:
            if not self._is_padded:
                return load_all(b, self._moving, line(self._clamped(b, at)))
            padding = [b.constant(0, item) for item in self._items[:-1]]
            padding.append(b.compute("arith.index_cast", at, type=i32))
            is_real = b.compare("ult", at, self.lines.length)
            return changed_if(b, is_real, padding, lambda c: load_all(c, self._moving, line(at)))

        return read

    def _keep(self, line: Line) -> Write:
        return lambda b, at, element: store_all(
            self._inside(b, at), element, self._moving, line(at)
        )

    def _move_the_rest(self) -> None:
        if rest := [at for at in range(len(self._op.inputs)) if at not in self._keys]:
            thread, line, at = self.lines.threads(self._host, self.lines.length)
            self._gather(thread, line, at, thread.load(self._origins[0], line(at)), rest)

    def _gather(
        self, b: Builder, line: Line, at: Index, origin: SSAValue, arrays: Sequence[int]
    ) -> None:
        source = line(self._clamped(b, b.compute("arith.index_cast", origin, type=INDEX)))
        for n in arrays:
            b.store(b.load(self._op.inputs[n], source), self._op.outputs[n], line(at))
