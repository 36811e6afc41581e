"""Plans how several stencils follow each other down the slowest axis, inside one kernel.

Each stage runs a few planes behind those whose results it reads. What it computes is a stream of
planes, of which a thread keeps the last few in registers. Coordinates are z, y and x, from the
first point of the box that the stages cover; a 2D grid has a y of size 1.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.schedule.steps.stencils import Stencil

Point = tuple[int, int, int]
HERE: Point = (0, 0, 0)


@dataclass(frozen=True)
class Stage:
    """A stencil whose box is known."""

    stencil: Stencil
    starts: tuple[int, ...]  # Of the counters, in the order of the arrays' axes.
    reads: dict[Operation, tuple[SSAValue, Point]]
    writes: tuple[SSAValue, ...]


@dataclass(eq=False)
class Level:
    """A stage at one place in the kernel; or, with no stage, the loads from one array."""

    stage: Stage | None
    lag: int = 0  # At step k of the march it gives plane k - lag.
    # How far before and after a workgroup's own points its results are needed.
    before: Point = HERE
    after: Point = HERE
    taps: dict[object, "Tap"] = field(default_factory=dict)  # By load, or by the stream it backs.
    streams: dict[SSAValue, "Stream"] = field(default_factory=dict)


@dataclass(eq=False)
class Stream:
    array: SSAValue
    level: Level
    previous: "Stream | None"  # What the array held before, which stays outside the box.
    taps: list["Tap"] = field(default_factory=list)

    @property
    def window(self) -> int:
        return max((tap.age + 1 for tap in self.taps), default=1)

    @property
    def is_halo_only(self) -> bool:
        return all(tap.is_for_halo for tap in self.taps)


@dataclass(frozen=True, eq=False)
class Tap:
    reader: Level
    stream: Stream
    offset: Point
    is_for_halo: bool = False

    @property
    def age(self) -> int:
        """How many steps ago the stream gave the plane."""
        return self.reader.lag - self.stream.level.lag - self.offset[0]


class Pipeline:
    def __init__(
        self,
        stages: Sequence[Stage],
        kept: Collection[SSAValue],
        haloed: Collection[SSAValue],
        prefetch: int,
    ) -> None:
        """The last values of `kept` must be stored. `haloed` are the arrays larger than the box."""
        newest: dict[SSAValue, Stream] = {}
        self.loads: list[Stream] = []

        def stream_of(array: SSAValue) -> Stream:
            if array not in newest:
                level = Level(None)
                newest[array] = level.streams[array] = Stream(array, level, None)
                self.loads.append(newest[array])
            return newest[array]

        levels = [Level(stage) for stage in stages]
        for level, stage in zip(levels, stages, strict=True):
            for load, (array, offset) in stage.reads.items():
                level.taps[load] = Tap(level, stream_of(array), offset)
            for array in stage.writes:
                previous = stream_of(array) if array in haloed else None
                newest[array] = level.streams[array] = Stream(array, level, previous)
        self.outputs = [s for array, s in newest.items() if array in kept and s.level.stage]
        self.levels = [level for level in reversed(levels) if self._connect(level)][::-1]
        self.loads = [stream for stream in self.loads if stream.taps]
        self._set_lags(prefetch)

    @property
    def streams(self) -> list[Stream]:
        made = (stream for level in self.levels for stream in level.streams.values())
        return [*self.loads, *(stream for stream in made if stream.taps)]

    @property
    def first_step(self) -> int:
        """Of a march whose first own plane is 0."""
        return min(level.lag - level.before[0] for level in self.levels)

    @property
    def extra_steps(self) -> int:
        return max(stream.level.lag for stream in self.outputs) - self.first_step

    @property
    def reach(self) -> int:
        """No coordinate of a march is further below 0."""
        behind = max(stream.level.lag + stream.window for stream in (*self.streams, *self.outputs))
        return max(behind - self.first_step, self.margins(1)[0], self.margins(2)[0])

    def margins(self, axis: int) -> tuple[int, int]:
        levels = [stream.level for stream in (*self.streams, *self.outputs)]
        return max(each.before[axis] for each in levels), max(each.after[axis] for each in levels)

    def _connect(self, level: Level) -> bool:
        """Says whether anything needs the level, and if so passes its needs on to its sources."""
        streams = level.streams.values()
        if not any(stream.taps or stream in self.outputs for stream in streams):
            return False
        for stream in streams:
            if stream.previous and any(t.offset != HERE or t.is_for_halo for t in stream.taps):
                level.taps[stream] = Tap(level, stream.previous, HERE, is_for_halo=True)
        for tap in level.taps.values():
            source = tap.stream.level
            tap.stream.taps.append(tap)
            source.before = _farthest(source.before, level.before, tap.offset, -1)
            source.after = _farthest(source.after, level.after, tap.offset, 1)
        return True

    def _set_lags(self, prefetch: int) -> None:
        for level in self.levels:
            for tap in level.taps.values():
                if tap.stream.level.stage:
                    # Threads trade values as a step starts, so those must be from an earlier one.
                    wait = tap.offset[0] + any(tap.offset[1:])
                    level.lag = max(level.lag, tap.stream.level.lag + wait)
        for stream in self.loads:
            stream.level.lag = min(tap.reader.lag - tap.offset[0] for tap in stream.taps) - prefetch


def _farthest(known: Point, reader: Point, offset: Point, sign: int) -> Point:
    z, y, x = (max(a, b + sign * c) for a, b, c in zip(known, reader, offset, strict=True))
    return z, y, x


def as_point(numbers: Sequence[int], missing: int = 0) -> Point:
    return numbers[0], numbers[1] if len(numbers) == 3 else missing, numbers[-1]


def stage_of(stencil: Stencil, starts: tuple[int, ...], origins: dict[SSAValue, Point]) -> Stage:
    """`origins` has the index in each array of the box's first point."""
    reads, writes = {}, []
    for op, offsets in stencil.offsets.items():
        if isinstance(op, memref.StoreOp):
            writes.append(op.memref)
        else:
            first = as_point([*map(int.__add__, starts, offsets)])
            origin = origins.setdefault(op.memref, first)
            reads[op] = op.memref, as_point([*map(int.__sub__, first, origin)])
    return Stage(stencil, starts, reads, tuple(writes))
