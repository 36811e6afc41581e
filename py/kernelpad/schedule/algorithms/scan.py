"""Scans. A long line is cut up: total each piece, scan the totals, then scan each piece from its.

Nothing here needs an identity, and terms are only regrouped, never reordered.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import cast

from xdsl.ir import Region, SSAValue

from kernelpad.ir.builder import Builder, Index, named, walk
from kernelpad.ir.dialects.algorithms import ScanOp, YieldOp
from kernelpad.ir.types import LANES, bytes_of, element_of, shape_of
from kernelpad.loops.scheduled import repeat
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WARP,
    WORKGROUP_BYTES,
    Account,
    Picker,
    Setting,
    Values,
    call,
    changed_if,
    is_at_most,
    least,
    load_all,
    longest_walk,
    most,
    or_zero,
    quotient,
    shared_arrays,
    shifted_up,
    store_all,
    temporaries,
)
from kernelpad.schedule.algorithms.lines import Line, Lines
from kernelpad.schedule.algorithms.neighbours import Ends
from kernelpad.schedule.schedules import Scan

_SHORT = 64  # One thread scans so many elements, and so many make a chunk.
_BUSY_THREADS, _BUSY_GROUPS = 1 << 15, 1024  # Enough to fill a large GPU.
_OPEN_CHUNKS = 1 << 14  # The most in a line whose length only the run knows.
_FEW_TILES = 4  # One workgroup scans them sooner than three launches would.
_MOST_QUADS, _MOST_COPIED = 4, 96  # For a thread; and the ops that it may copy for each lane.
_CANDIDATES = [
    *(Scan("chunks", elements=count) for count in (16, 256)),
    *(Scan("tiles", *shape) for shape in ((64, 8), (128, 16), (256, 4), (256, 8), (256, 32))),
]


def expand(host: Builder, op: ScanOp, setting: Setting, picker: Picker, ends: Ends) -> Account:
    scan = _Scan(host, op, Lines.of(host, op), ends, bool(op.reverse.value.data))
    lines = scan.lines
    is_wide = lines.lie_side_by_side and lines.likely_count >= _BUSY_THREADS
    is_serial = not op.is_associative.value.data or is_at_most(lines.length, _SHORT) or is_wide
    ends.take_makers()
    if not is_serial or is_at_most(lines.length, longest_walk(op.combine)):
        ends.take_user()  # Otherwise a launch goes on from the sums that the last one left.

    def fits(form: Scan) -> bool:
        if form.by == "lines":
            return is_at_most(lines.length, longest_walk(op.combine))
        if form.by == "chunks":
            return bool(op.is_associative.value.data) and form.elements <= longest_walk(op.combine)
        may_share = setting.has_workgroups and bool(op.is_associative.value.data)
        return may_share and _Tiles.fitting(scan, form) is not None

    has_tiles = not lines.lie_side_by_side and fits(Scan("tiles"))
    default = Scan("lines" if is_serial else "tiles" if has_tiles else "chunks")
    others = [Scan("lines"), Scan("chunks"), *_CANDIDATES]
    form = picker.pick(default, () if is_at_most(lines.length, LANES) else others, fits)
    if form.by == "lines":
        scan.by_lines()
        return "parallel" if lines.likely_count > 1 else "serial", "a scan, one thread to a line"
    if form.by == "tiles":
        (tiles := cast(_Tiles, _Tiles.fitting(scan, form))).write(scan)
        return "parallel", f"a scan by workgroups, in tiles of {tiles.size} elements"
    scan.by_chunks(form.elements or _SHORT)
    return "parallel", "a scan by chunks, from the scan of their totals"


def sum_in_place(host: Builder, array: SSAValue, setting: Setting) -> None:
    """Leaves running sums along the rows of an array of integers."""
    body = host.inside(*[element_of(array.type)] * 2)
    body.insert(YieldOp.create(operands=[body.compute("arith.addi", *body.block.args)]))
    op = ScanOp.along(len(shape_of(array.type)) - 1, [array] * 2, Region(body.block))
    expand(host, op, setting, Picker(), Ends([array], [array]))
    op.erase()


def _elements(parts: Values, count: int) -> list[Values]:
    return [parts[at : at + count] for at in range(0, len(parts), count)]


@dataclass(frozen=True)
class _Scan:
    host: Builder
    op: ScanOp
    lines: Lines
    ends: Ends  # Its outputs may be its inputs.
    is_reversed: bool

    def place(self, builder: Builder, line: Line, step: Index) -> list[Index]:
        last = builder.sub(self.lines.length, 1)
        return line(builder.sub(last, step) if self.is_reversed else step)

    def read(self, builder: Builder, line: Line, step: Index) -> Values:
        return self.ends.read_all(builder, self.place(builder, line, step))

    def write(self, builder: Builder, line: Line, step: Index, sums: Values) -> None:
        self.ends.write_all(builder, self.place(builder, line, step), sums)

    @property
    def _has_vectors(self) -> bool:
        sizes, length = self.lines.sizes, self.lines.length
        is_static = all(isinstance(size, int) for size in sizes)
        return is_static and self.lines.axis == len(sizes) - 1 and not is_at_most(length, LANES)

    def read_quad(self, builder: Builder, line: Line, step: Index) -> Sequence[Values]:
        """Four elements. Past the end it repeats some, which changes only unwanted sums."""
        length = self.lines.length

        def singly(b: Builder) -> Sequence[Values]:
            steps = (least(b, b.add(step, n), b.sub(length, 1)) for n in range(LANES))
            return [self.read(b, line, each) for each in steps]

        def together(b: Builder, step: Index) -> Sequence[Values]:
            first = self.place(b, line, b.add(step, (LANES - 1) * self.is_reversed))
            return self.ends.read_row(b, first, LANES)[:: -1 if self.is_reversed else 1]

        if not self._has_vectors:
            return singly(builder)
        if cast(int, length) % LANES == 0:
            quad = least(builder, quotient(builder, step, LANES), cast(int, length) // LANES - 1)
            return together(builder, builder.mul(quad, LANES))
        whole, short = builder.inside(), builder.inside()
        for b, elements in ((whole, together(whole, step)), (short, singly(short))):
            b.op("scf.yield", [part for element in elements for part in element])
        fits, items = builder.compare("sle", step, builder.sub(length, LANES)), self.op.items
        parts = builder.op("scf.if", [fits], items * LANES, [whole.block, short.block]).results
        return _elements(parts, len(items))

    def write_quad(self, builder: Builder, line: Line, step: Index, sums: Sequence[Values]) -> None:
        length = self.lines.length
        if self._has_vectors:
            fits = builder.compare("sle", step, builder.sub(length, LANES))
            is_even = cast(int, length) % LANES == 0
            whole, builder = (builder.when(fits), builder) if is_even else builder.either(fits)
            first = self.place(whole, line, whole.add(step, (LANES - 1) * self.is_reversed))
            self.ends.write_row(whole, first, sums[:: -1 if self.is_reversed else 1])
            sums = sums[: cast(int, length) % LANES]
        for n, each in enumerate(sums):
            inside = builder.when(builder.compare("slt", at := builder.add(step, n), length))
            self.write(inside, line, at, each)

    def combine(self, builder: Builder, sums: Values, elements: Values) -> Values:
        return call(builder, self.op.combine, [*sums, *elements])

    def continued(
        self, builder: Builder, number: Index, before: Callable[[Builder], Values], own: Values
    ) -> Values:
        """Combines what came before with a piece's own, unless the piece has the number 0."""
        if number == 0:
            return own
        is_later = builder.compare("sgt", number, 0)
        return changed_if(builder, is_later, own, lambda b: self.combine(b, before(b), own))

    def all_continued(
        self, builder: Builder, number: Index, totals: Values, own: Sequence[Values]
    ) -> list[Values]:
        """As `continued`, for all the sums of a piece, from the running totals of the pieces."""

        def change(b: Builder) -> Values:
            before = load_all(b, totals, [b.sub(number, 1)])
            return [part for sums in own for part in self.combine(b, before, sums)]

        parts = [part for sums in own for part in sums]
        parts = changed_if(builder, builder.compare("sgt", number, 0), parts, change)
        return _elements(parts, len(totals))

    def of_totals(self, totals: Values, count: Index) -> "_Scan":
        lines = self.lines.with_length(count)
        return replace(self, lines=lines, ends=Ends(totals, totals), is_reversed=False)

    def by_lines(self) -> None:
        """A line that is too long for one launch takes several."""
        strip = longest_walk(self.op.combine)
        host, start = repeat(self.host, 0, self.lines.length, strip)
        thread, line, _ = self.lines.threads(host, 1)

        def before(builder: Builder) -> Values:
            return load_all(
                builder, self.ends.outputs, self.place(builder, line, builder.sub(start, 1))
            )

        first = self.continued(thread, start, before, self.read(thread, line, start))
        self._walk(thread, line, start, strip, first, writes=True)

    def by_chunks(self, elements: int = _SHORT) -> None:
        host, length = self.host, self.lines.length
        is_static = isinstance(length, int)
        size = elements if is_static else most(host, host.ceil_div(length, _OPEN_CHUNKS), elements)
        count = host.ceil_div(length, size)
        with temporaries(
            host, self.op.items, self.lines.with_length(count).sizes, "totals"
        ) as totals:
            thread, line, chunk = self.lines.threads(host, count)
            start = thread.mul(chunk, size)
            total = self._walk(
                thread, line, start, size, self.read(thread, line, start), writes=False
            )
            store_all(thread, total, totals, line(chunk))

            inner = self.of_totals(totals, count)
            inner.by_chunks() if is_static and not is_at_most(count, _SHORT) else inner.by_lines()

            thread, line, chunk = self.lines.threads(host, count)
            start = thread.mul(chunk, size)
            first = self.continued(
                thread,
                chunk,
                lambda builder: load_all(builder, totals, line(builder.sub(chunk, 1))),
                self.read(thread, line, start),
            )
            self._walk(thread, line, start, size, first, writes=True)

    def _walk(
        self, thread: Builder, line: Line, start: Index, size: Index, first: Values, *, writes: bool
    ) -> Values:
        """Gives the last sums of the piece whose first sums these are."""

        def visit(builder: Builder, step: Index, sums: Values) -> Values:
            if writes:
                self.write(builder, line, step, sums)
            return sums

        return thread.loop(
            thread.add(start, 1),
            least(thread, thread.add(start, size), self.lines.length),
            1,
            visit(thread, start, first),
            lambda b, step, sums: visit(b, step, self.combine(b, sums, self.read(b, line, step))),
        )


@dataclass(frozen=True)
class _Tiles:
    """A workgroup goes through its span a tile at a time, with neighbours reading neighbours."""

    threads: int
    quads: int  # The runs of four elements that a thread takes of a tile.

    @staticmethod
    def fitting(scan: _Scan, form: Scan) -> "_Tiles | None":
        if form.threads not in (0, 32, 64, 128, THREADS) or form.elements % LANES:
            return None
        threads, size = form.threads or THREADS, sum(max(4, bytes_of(a)) for a in scan.ends.inputs)
        room = min(WORKGROUP_BYTES // threads // size - 1, 2 * _MOST_QUADS)
        ops = sum(len(walk(op)) for op in (scan.op, *scan.ends.maps))
        quads = form.elements // LANES or min(room, _MOST_QUADS, max(1, _MOST_COPIED // ops))
        if not 0 < quads <= room:
            return None
        while threads > WARP and is_at_most(scan.lines.length, threads // 2 * quads * LANES):
            threads //= 2
        while quads > 1 and is_at_most(scan.lines.length, threads * (quads - 1) * LANES):
            quads -= 1
        return _Tiles(threads, quads)

    @property
    def size(self) -> int:
        return self.threads * self.quads * LANES

    def write(self, scan: _Scan) -> None:
        host, lines = scan.host, scan.lines
        is_few = is_at_most(lines.length, _FEW_TILES * self.size)
        is_busy = (
            all(isinstance(n, int) for n in lines.sizes) and lines.likely_count >= _BUSY_GROUPS // 4
        )
        if is_few or (is_busy and is_at_most(lines.length, _BUSY_GROUPS * self.size)):
            return self._launch(scan, 1, lines.length, (), writes=True)
        tiles = most(host, host.ceil_div(lines.length, self.size * _BUSY_GROUPS), 1)
        span = host.mul(tiles, self.size)
        groups = host.ceil_div(lines.length, span)
        with temporaries(host, scan.op.items, lines.with_length(groups).sizes, "totals") as totals:
            self._launch(scan, groups, span, totals, writes=False)
            self._launch(scan.of_totals(totals, groups), 1, groups, (), writes=True)
            self._launch(scan, groups, span, totals, writes=True)

    def _launch(
        self, scan: _Scan, groups: Index, span: Index, totals: Values, *, writes: bool
    ) -> None:
        """If it `writes` the sums, it starts from the `totals`. Otherwise it fills them."""
        kernel, line, group = scan.lines.workgroups(scan.host, groups, self.threads)
        thread, length = named(kernel.id("thread_id", 0), "thread"), scan.lines.length
        items, count = scan.op.items, self.threads * self.quads
        tile = [named(each, "quads") for each in shared_arrays(kernel, items, count)]
        ends = [named(each, "ends") for each in shared_arrays(kernel, items, self.threads)]
        first, resumes = kernel.mul(group, span), writes and bool(totals)
        across = [kernel.add(thread, n * self.threads) for n in range(self.quads)]
        along = [kernel.add(kernel.mul(thread, self.quads), n) for n in range(self.quads)]

        def scan_tile(b: Builder, start: SSAValue, carry: Values) -> Values:
            steps = [b.add(start, b.mul(at, LANES)) for at in across]
            quads = [[*scan.read_quad(b, line, step)] for step in steps]
            done = start if resumes else b.sub(start, first)
            done = or_zero(b, b.compare("eq", thread, 0), done)
            quads[0][0] = scan.continued(b, done, lambda _: carry, quads[0][0])
            quads = [[*accumulate(quad, partial(scan.combine, b))] for quad in quads]
            for at, quad in zip(across, quads, strict=True):
                store_all(b, quad[-1], tile, [at])
            b.wait()
            sums = [
                *accumulate((load_all(b, tile, [at]) for at in along), partial(scan.combine, b))
            ]
            self._scan_ends(b, scan, thread, ends, sums[-1])
            carry = load_all(b, ends, [self.threads - 1])
            if writes:
                for at, own in zip(along, scan.all_continued(b, thread, ends, sums), strict=True):
                    store_all(b, own, tile, [at])
                b.wait()
                for at, step, quad in zip(across, steps, quads, strict=True):
                    scan.write_quad(b, line, step, scan.all_continued(b, at, tile, quad))
                b.wait()
            return carry

        if resumes:
            carry = load_all(kernel, totals, line(most(kernel, kernel.sub(group, 1), 0)))
        else:
            carry = [kernel.constant(0, item) for item in scan.op.items]  # It is not used.
        stop = least(kernel, kernel.add(first, span), length)
        carry = kernel.loop(first, stop, self.size, carry, scan_tile)
        if not writes:
            store_all(kernel.when(kernel.compare("eq", thread, 0)), carry, totals, line(group))

    def _scan_ends(
        self, kernel: Builder, scan: _Scan, thread: SSAValue, ends: Values, own: Values
    ) -> None:
        """Leaves in `ends` the scan of each thread's own sums, by doubling."""

        def double(b: Builder, turn: SSAValue, sums: Values) -> Values:
            other = b.sub(thread, shifted_up(b, 1, turn))
            sums = scan.continued(
                b, b.add(other, 1), lambda c: load_all(c, ends, [most(c, other, 0)]), sums
            )
            b.wait()
            store_all(b, sums, ends, [thread])
            b.wait()
            return sums

        store_all(kernel, own, ends, [thread])
        kernel.wait()
        kernel.loop(0, self.threads.bit_length() - 1, 1, own, double)
