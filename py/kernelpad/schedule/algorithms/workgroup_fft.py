"""One of an FFT's passes, of a large radix: each of its butterflies is an FFT in a workgroup.

A workgroup takes several butterflies that are neighbours in memory, so that columns are read and
written a row at a time. Between its own small passes, the points go through workgroup memory.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.loops.scheduled import launch
from kernelpad.schedule.algorithms.butterflies import (
    Complex,
    Pass,
    Roots,
    Twiddles,
    factors,
    passes_of,
    times,
    transformed,
)
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WARP,
    WORKGROUP_BYTES,
    clamped,
    is_at_most,
    least,
    masked,
    point_at,
    quotient,
    remainder,
    shared_arrays,
    spread_over_banks,
    width_of,
)
from kernelpad.schedule.algorithms.lines import Lines, Read, Write

NARROWEST = 4  # The fewest neighbours worth reading together.
_SHARE = 8  # The points of a thread, by default, unless the tile is the largest.


def largest_tile(item: Attribute) -> int:
    """Its real and imaginary parts take turns in workgroup memory."""
    return WORKGROUP_BYTES * 8 // width_of(item)


class _Task(NamedTuple):
    """A small butterfly."""

    column: Index  # Which of the workgroup's large ones it is part of.
    number: Index
    is_own: SSAValue | None  # If some threads are past the last. They repeat it, and store nothing.


class WorkgroupPass:
    def __init__(
        self, host: Builder, lines: Lines, large: Pass, item: Attribute, tile: int, share: int
    ) -> None:
        self._lines, self._large, self._item = lines, large, item
        self._passes = passes_of(factors(large.radix))
        self._twiddles = Twiddles(host, self._passes, item)
        self._roots = Roots(host, large.length, item) if large.span > 1 else None
        # Whether neighbours in memory belong to neighbouring butterflies, and not to the same one.
        self._reads_across = large.stride > 1 or not lines.are_rows
        self._writes_across = large.span > 1 or not lines.are_rows
        self._count = host.mul(lines.count(host), large.stride)
        room = tile // large.radix
        is_across = self._reads_across or self._writes_across
        width = min(room, max(room // 2, 2 * NARROWEST if is_across else 1))
        self._width = 1 << width.bit_length() - 1
        while self._width > 1 and is_at_most(self._count, self._width // 2):
            self._width //= 2
        points = self._width * large.radix
        self._threads = min(THREADS, -(-points // ((share or _SHARE) * WARP)) * WARP)
        self._size = max(WARP, 1 << (points - 1).bit_length())
        self._kernel = launch(host, (host.ceil_div(self._count, self._width), 1), self._threads)
        self._thread = named(self._kernel.id("thread_id", 0), "thread")

    def write(self, read: Read, write: Write) -> None:
        b, (first, *others) = self._kernel, self._passes
        parts = [self._item] * (2 if 2 * self._size <= largest_tile(self._item) else 1)
        arrays = [named(each, "tile") for each in shared_arrays(b, parts, self._size)]
        tasks = [*self._tasks(first, is_across=self._reads_across)]
        points = [transformed(b, self._read(first, task, read)) for task in tasks]
        for before, each in zip(self._passes, others, strict=False):
            sent = [(task, self._slots(task, before.outputs(b, task.number))) for task in tasks]
            is_across = self._writes_across if each is others[-1] else self._reads_across
            tasks = [*self._tasks(each, is_across=is_across)]
            wanted = [self._slots(task, each.inputs(b, task.number)) for task in tasks]
            taken: list[list[list[SSAValue]]] = [[[] for _ in slots] for slots in wanted]
            for part in range(0, 2, len(arrays)):
                if part or before is not first:
                    b.wait()
                for (task, slots), values in zip(sent, points, strict=True):
                    owner = self._owner(task)
                    for slot, value in zip(slots, values, strict=True):
                        for at, array in enumerate(arrays):
                            owner.store(value[part + at], array, [slot])
                b.wait()
                for slots, terms in zip(wanted, taken, strict=True):
                    for slot, term in zip(slots, terms, strict=True):
                        term += [b.load(array, [slot]) for array in arrays]
            points = [
                transformed(b, self._twiddles.turned(b, each, task.number, terms))
                for task, terms in zip(tasks, taken, strict=True)
            ]
        for task, values in zip(tasks, points, strict=True):
            self._write(self._passes[-1], task, values, write)

    def _tasks(self, small: Pass, *, is_across: bool) -> Iterator[_Task]:
        b, count = self._kernel, small.stride * self._width
        for first in range(0, count, self._threads):
            at, is_own = b.add(self._thread, first), None
            if first + self._threads > count:
                at, is_own = least(b, at, count - 1), b.compare("slt", at, count)
            if is_across:
                yield _Task(remainder(b, at, self._width), quotient(b, at, self._width), is_own)
            else:
                yield _Task(quotient(b, at, small.stride), remainder(b, at, small.stride), is_own)

    def _owner(self, task: _Task) -> Builder:
        return self._kernel.when(task.is_own) if task.is_own else self._kernel

    def _slots(self, task: _Task, places: Sequence[Index]) -> list[Index]:
        b = self._kernel
        apart, beside = (self._width, 1) if self._reads_across else (1, self._large.radix)
        slots = (b.add(b.mul(at, apart), b.mul(task.column, beside)) for at in places)
        return [masked(b, spread_over_banks(b, slot), self._size - 1) for slot in slots]

    def _which(self, b: Builder, task: _Task) -> Index:
        return b.add(b.mul(b.id("block_id", 0), self._width), task.column)

    def _place(self, b: Builder, task: _Task) -> tuple[list[Index], Index]:
        """The indices of its large butterfly's line, and that butterfly's number there."""
        sizes, axis = self._lines.with_length(self._large.stride).sizes, self._lines.axis
        point = point_at(b, clamped(b, self._which(b, task), self._count), sizes)
        return [*point[:axis], *point[axis + 1 :]], point[axis] if self._large.stride > 1 else 0

    def _read(self, small: Pass, task: _Task, read: Read) -> list[Complex]:
        b, large = self._kernel, self._large
        across, number = self._place(b, task)
        places = (b.add(number, b.mul(at, large.stride)) for at in small.inputs(b, task.number))
        terms = [read(b, self._lines.at(across), at) for at in places]
        if self._roots is None:
            return terms
        unit = b.mul(large.phase(b, number), large.stride // large.span)
        first, step = b.mul(unit, task.number), b.mul(unit, small.stride)
        roots = self._roots.powers(b, first, step, small.radix)
        return [times(b, *pair) for pair in zip(terms, roots, strict=True)]

    def _write(self, small: Pass, task: _Task, values: Sequence[Complex], write: Write) -> None:
        b, large = self._owner(task), self._large
        if not (isinstance(self._count, int) and self._count % self._width == 0):
            b = b.when(b.compare("slt", self._which(b, task), self._count))
        across, number = self._place(b, task)
        first = large.first_output(b, number)
        for at, value in zip(small.outputs(b, task.number), values, strict=True):
            write(b, self._lines.at(across), b.add(first, b.mul(at, large.span)), value)
