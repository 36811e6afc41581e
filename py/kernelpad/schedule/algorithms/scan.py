"""Scans. A long line is cut up: total each piece, scan the totals, then scan each piece from its.

Nothing here needs an identity, and terms are only regrouped, never reordered.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, named, walk
from kernelpad.ir.dialects.algorithms import ScanOp
from kernelpad.ir.types import bytes_of
from kernelpad.schedule.algorithms.code import (
    THREADS,
    WARP,
    WORKGROUP_BYTES,
    Account,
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
    repeat,
    shared_arrays,
    shifted_up,
    store_all,
    temporaries,
)
from kernelpad.schedule.algorithms.lines import Line, Lines

_SHORT = 64  # One thread scans so many elements, and so many make a chunk.
_BUSY_THREADS, _BUSY_GROUPS = 1 << 15, 1024  # Enough to fill a large GPU.
_OPEN_CHUNKS = 1 << 14  # The most in a line whose length only the run knows.
_FEW_TILES = 4  # One workgroup scans them sooner than three launches would.
_SMALL_BODY = 16  # Ops. A larger one is copied fewer times.


def expand(host: Builder, op: ScanOp, setting: Setting) -> Account:
    scan = _Scan(host, op, Lines.of(host, op), op.inputs, op.outputs, bool(op.reverse.value.data))
    lines = scan.lines
    is_wide = lines.lie_side_by_side and lines.likely_count >= _BUSY_THREADS
    if not op.is_associative.value.data or is_at_most(lines.length, _SHORT) or is_wide:
        scan.by_lines()
        return "parallel" if lines.likely_count > 1 else "serial", "a scan, one thread to a line"
    if setting.has_workgroups and not lines.lie_side_by_side and (tiles := _Tiles.fitting(scan)):
        tiles.write(scan)
        return "parallel", f"a scan by workgroups, in tiles of {tiles.size} elements"
    scan.by_chunks()
    return "parallel", "a scan by chunks, from the scan of their totals"


@dataclass(frozen=True)
class _Scan:
    host: Builder
    op: ScanOp
    lines: Lines
    sources: Values
    targets: Values  # These may be the sources.
    is_reversed: bool

    def place(self, builder: Builder, line: Line, step: Index) -> list[Index]:
        last = builder.sub(self.lines.length, 1)
        return line(builder.sub(last, step) if self.is_reversed else step)

    def read(self, builder: Builder, line: Line, step: Index) -> Values:
        return load_all(builder, self.sources, self.place(builder, line, step))

    def write(self, builder: Builder, line: Line, step: Index, sums: Values) -> None:
        store_all(builder, sums, self.targets, self.place(builder, line, step))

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

    def of_totals(self, totals: Values, count: Index) -> "_Scan":
        lines = self.lines.with_length(count)
        return replace(self, lines=lines, sources=totals, targets=totals, is_reversed=False)

    def by_lines(self) -> None:
        """A line that is too long for one launch takes several."""
        strip = longest_walk(self.op.combine)
        host, start = repeat(self.host, 0, self.lines.length, strip)
        thread, line, _ = self.lines.threads(host, 1)

        def before(builder: Builder) -> Values:
            return load_all(builder, self.targets, self.place(builder, line, builder.sub(start, 1)))

        first = self.continued(thread, start, before, self.read(thread, line, start))
        self._walk(thread, line, start, strip, first, writes=True)

    def by_chunks(self) -> None:
        host, length = self.host, self.lines.length
        is_static = isinstance(length, int)
        size = _SHORT if is_static else most(host, host.ceil_div(length, _OPEN_CHUNKS), _SHORT)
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
    share: int  # The elements that a thread scans. It is odd, so that threads use different banks.

    @staticmethod
    def fitting(scan: _Scan) -> "_Tiles | None":
        room = WORKGROUP_BYTES // THREADS // sum(map(bytes_of, scan.sources)) - 1
        share = min(room - 1 | 1, 9 if len(walk(scan.op)) <= _SMALL_BODY else 3)
        threads = THREADS
        while threads > WARP and is_at_most(scan.lines.length, threads // 2 * share):
            threads //= 2
        return _Tiles(threads, share) if room > 0 else None

    @property
    def size(self) -> int:
        return self.threads * self.share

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
        tile = [named(each, "tile") for each in shared_arrays(kernel, scan.op.items, self.size)]
        ends = [named(each, "ends") for each in shared_arrays(kernel, scan.op.items, self.threads)]
        first, resumes = kernel.mul(group, span), writes and bool(totals)
        across = [kernel.add(thread, n * self.threads) for n in range(self.share)]
        along = [kernel.add(kernel.mul(thread, self.share), n) for n in range(self.share)]

        def scan_tile(b: Builder, start: SSAValue, carry: Values) -> Values:
            # Past the end it repeats the last element, which only changes sums that nobody wants.
            steps = [least(b, b.add(start, at), b.sub(length, 1)) for at in across]
            for at, elements in zip(across, [scan.read(b, line, n) for n in steps], strict=True):
                store_all(b, elements, tile, [at])
            b.wait()
            done = start if resumes else b.sub(start, first)
            done = or_zero(b, b.compare("eq", thread, 0), done)
            sums = [scan.continued(b, done, lambda _: carry, load_all(b, tile, along[:1]))]
            for at in along[1:]:
                sums.append(scan.combine(b, sums[-1], load_all(b, tile, [at])))
            self._scan_ends(b, scan, thread, ends, sums[-1])
            if writes:
                for at, own in zip(along, sums, strict=True):
                    whole = scan.continued(
                        b, thread, lambda c: load_all(c, ends, [c.sub(thread, 1)]), own
                    )
                    store_all(b, whole, tile, [at])
                b.wait()
                for at in across:
                    inside = b.when(b.compare("slt", step := b.add(start, at), length))
                    scan.write(inside, line, step, load_all(inside, tile, [at]))
            return load_all(b, ends, [self.threads - 1])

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
