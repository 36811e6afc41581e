"""Runs a map that reads along one axis and writes along another through a tile that turns it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import SSAValue

from kernelpad.executable.layout import PACKED_WIDTHS
from kernelpad.ir.builder import Builder, Index, body_of, find, named, replace, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import LANES, bytes_of, scalar_of
from kernelpad.loops.edits import copy_ops, needed_for
from kernelpad.loops.scheduled import kernel_on
from kernelpad.schedule.accesses import Access, Accesses, only_loads
from kernelpad.schedule.map.choose import LARGE_MAP
from kernelpad.schedule.map.lines import Line, Place, Reader, shares_of
from kernelpad.schedule.schedules import Schedule, Transposed
from kernelpad.schedule.situation import (
    Axes,
    Capacity,
    Situation,
    axes_of,
    count_of,
    counters_at,
    drop_unit_axes,
    loops_in,
)

_SIDE = 64  # The neighbours that make a good run in memory.
_TILES = ((256, 4096), (256, 2048), (128, 2048), (256, 1024), (128, 1024))  # Threads and points.
_MIN_PLANE = 512  # With fewer points, the default finds what it skips in a cache.
_MAX_OPS = 4000


@dataclass(frozen=True)
class Turn:
    """A loop whose stores run along some axes, and some of whose loads along others."""

    accesses: Accesses
    loads: Sequence[memref.LoadOp]
    written: Axes
    read: Axes
    batch: Axes


def turn_of(loop: scf.ParallelOp) -> Turn | None:
    body, axes = body_of(loop.body), axes_of(loop)
    stores = [op for op in body if isinstance(op, memref.StoreOp)]
    if len(axes) < 2 or not stores or not all(op in stores or only_loads(op) for op in body):
        return None
    accesses = Accesses(loop)

    def in_order(op: Access) -> list[SSAValue]:
        """The axes along which it goes through memory without a gap, the fastest first."""
        strides, found = {accesses.stride(op, c): c for c in axes if len(axes[c]) > 1}, []
        while counter := strides.pop(math.prod(len(axes[c]) for c in found), None):
            found.append(counter)
        return found

    if not (writing := in_order(stores[-1])) or not count_of(axes):
        return None
    orders = {op: in_order(op) for op in body if isinstance(op, memref.LoadOp)}
    turned = [op for op in orders if orders[op] and accesses.stride(op, writing[0]) > 1]
    if not turned:
        return None
    reading = orders[turned[0]]

    def run(order: Sequence[SSAValue], taken: Sequence[SSAValue], enough: int) -> Axes:
        found: Axes = {}
        for counter in order:
            if counter in taken or count_of(found) >= enough:
                break
            found = {counter: axes[counter], **found}
        return found

    written = run(writing, reading[:1], _SIDE)
    read = run(reading, [*written], max(_SIDE, _SIDE**2 // count_of(written)))
    written = run(writing, [*read], max(_SIDE, _SIDE**2 // count_of(read)))
    batch = {c: each for c, each in axes.items() if c not in written and c not in read}
    return Turn(
        accesses, [op for op in turned if orders[op][0] is reading[0]], written, read, batch
    )


class Transposes:
    """Raises `Fault` if the loop has nothing to turn."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        if not situation.is_safe:
            raise Fault("an access may be out of bounds")
        _, self._turn = self._instantiate()

    def _instantiate(self) -> tuple[ModuleOp, Turn]:
        module, block = self._situation.instantiate()
        drop_unit_axes(module)
        if not (turn := turn_of(loop := loops_in(block)[0])):
            raise Fault("it reads along the axis that it writes along")
        early = needed_for([], body_of(loop.body), turn.loads)
        if self._situation.writes_any(
            loop, [op for each in early for op in find(each, memref.LoadOp)]
        ):
            raise Fault("it writes an array that it would read ahead")
        return module, turn

    def _bytes(self, schedule: Transposed) -> int:
        width = sum(bytes_of(load.res) for load in self._turn.loads)
        return schedule.tile[0] * (schedule.tile[1] | 1) * width

    def _shapes(self) -> Iterator[Transposed]:
        """What a short side leaves of a tile, the other takes."""
        turn = self._turn
        counts = [count_of(turn.written), count_of(turn.read)]
        stores = find(turn.accesses.loop, memref.StoreOp)
        # A store of less than a word takes atomics, and a vector that is not aligned four stores.
        is_packed = any(scalar_of(op.memref) in PACKED_WIDTHS for op in stores)
        is_aligned = all(
            len([*axes.values()][-1]) % LANES == 0 for axes in (turn.written, turn.read)
        )
        for vectors in sorted((False, True), key=lambda each: each != (is_packed or is_aligned)):
            most = [count + -count % LANES * vectors for count in counts]
            for threads, points in _TILES:
                across = min(most[0], max(_SIDE // (1 + (points < 2048)), _share(points, most[1])))
                yield Transposed(threads, (across, min(most[1], _share(points, across))), vectors)

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        return [
            each
            for each in dict.fromkeys(self._shapes())
            if self.fits(each, capacity) and self._bytes(each) <= capacity.profile.workgroup_bytes
        ]

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        """Those whose tiles are enough for every core come first."""
        plane = count_of(self._turn.written) * count_of(self._turn.read)
        points = plane * count_of(self._turn.batch)
        if points < LARGE_MAP or plane < _MIN_PLANE:
            return []

        def idle(schedule: Schedule) -> int:
            assert isinstance(schedule, Transposed)
            return max(math.prod(schedule.tile), points // (4 * capacity.profile.cores))

        return sorted(self.candidates(capacity), key=idle)

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Transposed) or not 0 < schedule.threads <= capacity.threads:
            return False
        turn, points = self._turn, -(-math.prod(schedule.tile) // schedule.threads)
        has_vectors = all(side % LANES == 0 for side in schedule.tile) and all(
            scalar_of(load.res) in self._situation.lanes for load in turn.loads
        )
        return (
            0 < points * len(walk(turn.accesses.loop)) <= _MAX_OPS
            and (has_vectors or not schedule.vectors)
            and self._bytes(schedule) <= capacity.workgroup_bytes
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Transposed)
        module, turn = self._instantiate()
        host = Builder.before(loop := turn.accesses.loop)
        counts = map(count_of, (turn.written, turn.read))
        grid = [-(-count // side) for count, side in zip(counts, schedule.tile, strict=True)]
        kernel = kernel_on(host, [*grid, count_of(turn.batch)], schedule.threads)
        _Kernel(kernel, turn, schedule, self._situation.lanes).write()
        replace(loop)
        return module


def _share(points: int, other: int) -> int:
    """The largest power of two that makes no more points with the other side."""
    return 1 << (points // other).bit_length() >> 1


class _Kernel:
    """Side 0 of a tile is the one that is written along, and side 1 the one that is read along."""

    def __init__(
        self, builder: Builder, turn: Turn, schedule: Transposed, lanes: Sequence[str]
    ) -> None:
        self._builder, self._turn, self._schedule = builder, turn, schedule
        self._reader = Reader(turn.accesses, lanes)
        self._axes, self._width = (turn.written, turn.read), LANES if schedule.vectors else 1
        self._is_whole = [
            count_of(axes) % side == 0 for axes, side in zip(self._axes, schedule.tile, strict=True)
        ]
        self._batch = counters_at(builder, turn.batch, builder.id("block_id", 2))
        self._body = body_of(turn.accesses.loop.body)
        # An odd pitch keeps threads that go down a column off each other's banks.
        shape = schedule.tile[0], schedule.tile[1] | 1
        self._tiles = {
            load: named(builder.local(MemRefType(load.res.type, shape), shared=True), "tile")
            for load in turn.loads
        }

    def write(self) -> None:
        self._fill()
        self._builder.wait()
        self._drain()

    def _shares(self, side: int) -> list[tuple[Index, Index, SSAValue | None]]:
        """Of the lines along that side."""
        builder, threads, tile = self._builder, self._schedule.threads, self._schedule.tile
        thread = builder.id("thread_id", 0)
        return shares_of(builder, thread, threads, tile[1 - side], tile[side] // self._width)

    def _position(self, side: int, within: Index, width: int = 1) -> Index:
        builder = self._builder
        first = builder.mul(builder.id("block_id", side), self._schedule.tile[side] // width)
        return builder.add(first, within)

    def _counters(self, side: int, within: Index) -> dict[SSAValue, SSAValue]:
        """Past the edge, those of the last point."""
        builder, axes, position = self._builder, self._axes[side], self._position(side, within)
        if not self._is_whole[side]:
            position = builder.compute("arith.minsi", position, count_of(axes) - 1)
        return counters_at(builder, axes, position)

    def _fill(self) -> None:
        builder, turn = self._builder, self._turn
        stores: list[tuple[SSAValue | None, SSAValue, SSAValue, list[Index]]] = []
        for load, tile in self._tiles.items():
            ops = needed_for([], self._body, [load])
            along = Line(self._reader, turn.read, ops)
            for line, place, guard in self._shares(1):
                known = self._batch | self._counters(0, line)
                if self._schedule.vectors:
                    at = self._position(1, place, LANES)
                    vector = along.read(builder, load.res, Place(known), at, self._is_whole[1])
                    values = [builder.extract(named(vector, "read"), n) for n in range(LANES)]
                else:
                    copy_ops(builder, ops, known := known | self._counters(1, place))
                    values = [named(known[load.res], "read")]
                for lane, value in enumerate(values):
                    indices = [line, builder.add(builder.mul(place, self._width), lane)]
                    stores.append((guard, value, tile, indices))
        for guard, value, tile, indices in stores:
            (builder.when(guard) if guard else builder).store(value, tile, indices)

    def _drain(self) -> None:
        builder, turn = self._builder, self._turn
        ops = [op for op in self._body if op not in self._tiles]
        along = Line(self._reader, turn.written, ops)
        for line, place, guard in self._shares(0):
            tests = [guard] if guard else []
            for side, within in [(1, line), (0, place)][: 2 - self._schedule.vectors]:
                if not self._is_whole[side]:
                    count = count_of(self._axes[side])
                    tests.append(builder.compare("slt", self._position(side, within), count))
            known, held = self._batch | self._counters(1, line), dict[SSAValue, SSAValue]()
            for load, tile in self._tiles.items():
                first = builder.mul(place, self._width)
                lanes = [
                    builder.load(tile, [builder.add(first, n), line]) for n in range(self._width)
                ]
                held[load.res] = builder.gather(lanes) if lanes[1:] else lanes[0]
            at, own = self._position(0, place, self._width), self._counters(0, place)
            inner = builder
            for test in tests:
                inner = inner.when(test)
            if self._schedule.vectors:
                along.write(inner, [Place(known, None, held)], at, self._is_whole[0])
            else:
                copy_ops(inner, ops, known | own | held)
