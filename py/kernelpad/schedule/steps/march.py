"""Writes the kernel that runs a pipeline of stencils on overlapped tiles.

A workgroup computes more than it owns, by a margin that shrinks with each stage, so that it needs
nothing from any other. Threads outside what a stage needs compute nonsense that nothing reads.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import memref
from xdsl.ir import Region, SSAValue

from kernelpad.ir.builder import Builder, Index, captured_by, named, producer
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.types import INDEX, LANES, element_of, shape_of, vector_of
from kernelpad.schedule.map.widen import Row, Widener
from kernelpad.schedule.schedules import Fused
from kernelpad.schedule.steps.exchange import Exchange, Windows
from kernelpad.schedule.steps.pipeline import Level, Pipeline, Point, Stream, as_point


@dataclass(frozen=True)
class Tiling:
    """Of the box, by a pipeline under a schedule. Along x it counts vectors."""

    margins: tuple[int, int]  # Before a tile's own points, in x and in y.
    own: Point
    tiles: Point
    steps: int

    @staticmethod
    def of(pipeline: Pipeline, schedule: Fused, box: Point, rank: int) -> "Tiling | None":
        left, right = (-(-margin // LANES) for margin in pipeline.margins(2))
        top, bottom = pipeline.margins(1)
        columns = schedule.threads[0] - left - right
        rows = schedule.threads[1] * schedule.rows - top - bottom if rank == 3 else 1
        if columns < 1 or rows < 1:
            return None
        steps = min(schedule.chunk, box[0]) + pipeline.extra_steps
        steps += -steps % schedule.unroll
        own = steps - pipeline.extra_steps, rows, columns
        z, y, x = (-(-n // each) for n, each in zip(box, (*own[:2], columns * LANES), strict=True))
        return Tiling((left, top), own, (z, y, x), steps)

    def grid(self, schedule: Fused, rank: int) -> Point:
        """In a launch's order: x, y, z."""
        z, y, x = self.tiles
        return x if rank == 3 else -(-x // schedule.threads[1]), y, z


@dataclass(frozen=True)
class Bindings:
    """What the kernel has in place of the values that its stages name."""

    values: Mapping[SSAValue, SSAValue]
    targets: Mapping[SSAValue, SSAValue]  # Where each array's last values go.
    origins: Mapping[SSAValue, Point]


class March:
    def __init__(
        self,
        pipeline: Pipeline,
        schedule: Fused,
        box: Point,
        rank: int,
        wraps: Point,
        bindings: Bindings,
    ) -> None:
        """Along an axis that `wraps`, a thread outside the box has a point at its far side."""
        tiling = Tiling.of(pipeline, schedule, box, rank)
        assert tiling is not None
        self._pipeline, self._schedule, self._tiling = pipeline, schedule, tiling
        self._box, self._rank, self._bindings = box, rank, bindings
        self._exchange, self._wraps = Exchange(pipeline, schedule), wraps

    def launch(self, host: Builder) -> None:
        grid, threads = (
            self._tiling.grid(self._schedule, self._rank),
            math.prod(self._schedule.threads),
        )
        kernel = host.inside(*[INDEX] * 12)
        self._locate(kernel)
        self._march(kernel)
        kernel.op("gpu.terminator")
        host.insert(LaunchOp.of(host.values([*grid, threads, 1, 1]), Region(kernel.block)))

    def _locate(self, b: Builder) -> None:
        (across, down), rows = self._schedule.threads, range(self._schedule.rows)
        (left, top), own, (depth, height, width) = self._tiling.margins, self._tiling.own, self._box
        thread = named(b.id("thread_id", 0), "thread")
        self._exchange.declare(b, thread)
        column = b.sub(b.compute("arith.remui", thread, across), left)
        line, tile = b.compute("arith.divui", thread, across), b.id("block_id", 0)
        if self._rank == 2:
            tile = b.add(b.mul(tile, down), line)
        self._vector = named(b.value(b.add(b.mul(tile, own[2]), column)), "vector")
        self._x = named(b.value(b.mul(self._vector, LANES)), "x")
        self._z = named(b.value(b.mul(b.id("block_id", 2), own[0])), "first")
        self._planes = named(b.compute("arith.minsi", b.sub(depth, self._z), own[0]), "count")
        lanes = [
            b.compare("ult", b.add(self._x, n if width % LANES else 0), width) for n in range(LANES)
        ]
        self._ys: list[Index] = []
        self._inside: list[list[SSAValue]] = []  # By row, then by lane.
        self._owns: list[SSAValue] = []
        for row in rows:
            is_own, is_inside = [b.compare("ult", column, own[2]), lanes[0]], []
            if self._rank == 3:
                local = b.add(b.mul(line, len(rows)), row - top)
                self._ys.append(
                    named(b.value(b.add(b.mul(b.id("block_id", 1), own[1]), local)), "y")
                )
                is_inside = [b.compare("ult", self._ys[-1], height)]
                is_own += [b.compare("ult", local, own[1]), *is_inside]
            self._inside.append([named(_all(b, lane, *is_inside), "is_inside") for lane in lanes])
            self._owns.append(named(_all(b, *is_own), "is_own"))
        self._values = dict(self._bindings.values)
        for level in self._pipeline.levels:
            assert level.stage
            for value in captured_by(level.stage.stencil.accesses.loop):
                if value not in self._values and (constant := producer(value, "arith.constant")):
                    b.keep(constant.clone(self._values))

    def _march(self, builder: Builder) -> None:
        first, streams = self._pipeline.first_step, self._pipeline.streams
        rows = self._schedule.rows

        def start(stream: Stream, age: int) -> list[SSAValue]:
            if stream.level.stage is None:
                return self._load(
                    builder, stream, builder.add(self._z, first - age - stream.level.lag)
                )
            return [_zeros(builder, stream.array)] * rows

        def body(inner: Builder, step: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            values = iter(carried)
            past = {
                s: [
                    [named(next(values), _name(s)) for _ in range(rows)] for _ in range(1, s.window)
                ]
                for s in streams
            }
            for number in range(self._schedule.unroll):
                past = self._step(inner, named(step, "step"), number, past)
            return [vector for stream in streams for plane in past[stream] for vector in plane]

        initial = [v for s in streams for age in range(1, s.window) for v in start(s, age)]
        builder.loop(first, first + self._tiling.steps, self._schedule.unroll, initial, body)

    def _step(self, builder: Builder, step: SSAValue, ahead: int, past: Windows) -> Windows:
        windows = {stream: [[], *planes] for stream, planes in past.items()}
        base = builder.add(self._z, step)
        for stream in self._pipeline.loads:
            windows[stream][0] = self._load(
                builder, stream, builder.add(base, ahead - stream.level.lag)
            )
        self._exchange.publish(builder, windows)
        for level in self._pipeline.levels:
            z = builder.add(base, ahead - level.lag)
            for array, vectors in self._compute(builder, level, windows, z).items():
                stream = level.streams[array]
                if stream in self._pipeline.outputs:
                    is_own = builder.compare(
                        "ult", builder.add(step, ahead - level.lag), self._planes
                    )
                    self._store(builder, array, vectors, z, is_own)
                if halo := level.taps.get(stream):
                    vectors = self._within_box(builder, z, vectors, windows[halo.stream][halo.age])
                if stream.taps:
                    windows[stream][0] = [named(vector, _name(stream)) for vector in vectors]
        return {stream: planes[:-1] for stream, planes in windows.items()}

    def _compute(
        self, builder: Builder, level: Level, windows: Windows, z: Index
    ) -> dict[SSAValue, list[SSAValue]]:
        assert level.stage
        stencil, origin = level.stage.stencil, builder.origin
        counters = [stencil.accesses.loop.body.block.args[axis] for axis in stencil.axes]
        rows = []
        for row in range(self._schedule.rows):
            point = [(0, z), *((1, y) for y in self._ys[row:][:1]), (2, self._x)]
            wrapped = (self._wrapped(builder, *each) for each in point)
            positions = map(builder.add, wrapped, level.stage.starts)
            rows.append(
                Row(
                    self._values | dict(zip(counters, builder.values(positions), strict=True)), None
                )
            )
        stage = _StageWidener(level, counters[-1], rows, self._exchange, windows)
        stage.emit(builder, stencil.accesses.loop.body, rows)
        builder.origin = origin
        return stage.results

    def _wrapped(self, builder: Builder, axis: int, index: Index, size: int = 0) -> Index:
        if not self._wraps[axis]:
            return index
        size, margin = size or self._box[axis], LANES + self._pipeline.reach
        return builder.compute("arith.remui", builder.add(index, margin + -margin % size), size)

    def _within_box(
        self, builder: Builder, z: Index, new: Sequence[SSAValue], old: Sequence[SSAValue]
    ) -> list[SSAValue]:
        """No stage writes outside the box, so there an array keeps its halo."""
        in_depth, chosen = builder.compare("ult", z, self._box[0]), []
        for lanes, a, b in zip(self._inside, new, old, strict=True):
            if self._box[2] % LANES == 0:
                chosen.append(
                    builder.compute("arith.select", _all(builder, lanes[0], in_depth), a, b)
                )
                continue
            scalars = [
                builder.compute(
                    "arith.select",
                    _all(builder, is_inside, in_depth),
                    builder.extract(a, n),
                    builder.extract(b, n),
                )
                for n, is_inside in enumerate(lanes)
            ]
            chosen.append(builder.gather(scalars))
        return chosen

    def _load(self, builder: Builder, stream: Stream, z: Index) -> list[SSAValue]:
        array, origin = self._values[stream.array], self._bindings.origins[stream.array]
        sizes = as_point([size or 0 for size in shape_of(array.type)])

        def clamped(axis: int, index: Index, low: int, high: int) -> SSAValue:
            if self._wraps[axis]:
                return builder.value(self._wrapped(builder, axis, index, high + 1))
            return builder.compute("arith.minsi", builder.compute("arith.maxsi", index, low), high)

        def fetch(inner: Builder, place: Sequence[SSAValue]) -> SSAValue:
            if self._wraps[2] and sizes[2] % LANES:  # A vector may lie across the edge.
                xs = (self._wrapped(inner, 2, inner.add(self._x, n)) for n in range(LANES))
                lanes = [inner.load(array, [*place[:-1], x]) for x in xs]
                return inner.gather(lanes)
            x = inner.add(inner.mul(place[-1], LANES), origin[2])
            return inner.load_vector(array, [*place[:-1], x])

        plane = clamped(0, builder.add(z, origin[0]), 0, sizes[0] - 1)
        vector = clamped(2, self._vector, -origin[2] // LANES, (sizes[2] - 1 - origin[2]) // LANES)
        type = vector_of(element_of(array.type))
        vectors = []
        for row, lanes in enumerate(self._inside):
            ys = [
                clamped(1, builder.add(y, origin[1]), 0, sizes[1] - 1) for y in self._ys[row:][:1]
            ]
            is_needless = _all(builder, lanes[-1], builder.compare("ult", z, self._box[0]))
            place = [plane, *ys, vector]
            if not stream.is_halo_only:
                loaded = fetch(builder, place)
            elif self._rank == 2:
                # Threads inside the box all load one place, for a branch would stall the prefetch.
                loaded = fetch(
                    builder, [builder.compute("arith.select", is_needless, 0, i) for i in place]
                )
            else:  # In 3D the registers for that cost more than the stall.
                skip, load = builder.inside(), builder.inside()
                skip.op("scf.yield", [_zeros(skip, array)])
                load.op("scf.yield", [fetch(load, place)])
                loaded = builder.op(
                    "scf.if", [is_needless], [type], [skip.block, load.block]
                ).results[0]
            vectors.append(named(loaded, _name(stream)))
        return vectors

    def _store(
        self,
        builder: Builder,
        array: SSAValue,
        vectors: Sequence[SSAValue],
        z: Index,
        is_own: SSAValue,
    ) -> None:
        target, origin = self._bindings.targets[array], self._bindings.origins[array]
        for row, vector in enumerate(vectors):
            whole, short = builder.when(_all(builder, self._owns[row], is_own)), None
            outer = [
                whole.add(z, origin[0]),
                *(whole.add(y, origin[1]) for y in self._ys[row:][:1]),
            ]
            if rest := self._box[2] % LANES:
                whole, short = whole.either(self._inside[row][-1])
            whole.store_vector(vector, target, [*outer, whole.add(self._x, origin[2])])
            for lane in range(rest):
                assert short
                short.store(
                    short.extract(vector, lane),
                    target,
                    [*outer, short.add(self._x, origin[2] + lane)],
                )


class _StageWidener(Widener):
    """Takes a stage's loads from the streams, and keeps what it would store."""

    def __init__(
        self,
        level: Level,
        counter: SSAValue,
        rows: Sequence[Row],
        exchange: Exchange,
        windows: Windows,
    ) -> None:
        assert level.stage
        super().__init__(level.stage.stencil.accesses, counter, None)
        self.results: dict[SSAValue, list[SSAValue]] = {}
        self._level, self._exchange, self._windows = level, exchange, windows
        self._numbers = {id(row): number for number, row in enumerate(rows)}

    def _load(self, builder: Builder, op: memref.LoadOp, row: Row) -> None:
        tap, number = self._level.taps[op], self._numbers[id(row)]
        self._define(row, op.res, self._exchange.read(builder, self._windows, tap, number))

    def _store(self, builder: Builder, ops: Sequence[memref.StoreOp], rows: Sequence[Row]) -> None:
        for op in ops:
            self.results.setdefault(op.memref, []).extend(
                self._vector(builder, op.value, row) for row in rows
            )


def _name(stream: Stream) -> str:
    return stream.array.name_hint or "plane"


def _zeros(builder: Builder, array: SSAValue) -> SSAValue:
    element = element_of(array.type)
    return builder.compute(
        "vector.broadcast", builder.constant(0, element), type=vector_of(element)
    )


def _all(builder: Builder, *conditions: SSAValue) -> SSAValue:
    return reduce(lambda a, b: builder.compute("arith.andi", a, b), conditions)
