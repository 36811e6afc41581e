"""How the threads of a fused kernel get values that their neighbours computed."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import IntegerAttr, MemRefType, i64
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, named
from kernelpad.ir.dialects.vector import SubgroupReadOp
from kernelpad.ir.types import LANES, element_of
from kernelpad.schedule.schedules import Fused
from kernelpad.schedule.steps.pipeline import Pipeline, Stream, Tap

Held = tuple[Stream, int, int]  # One of a thread's vectors: a stream, an age and a row.
Windows = dict[Stream, list[list[SSAValue]]]  # By age, then by row.


class Exchange:
    """Says what goes through workgroup memory; then, for each step, puts it there and gets it."""

    def __init__(self, pipeline: Pipeline, schedule: Fused) -> None:
        self._schedule = schedule
        self._threads = schedule.threads[0] * schedule.threads[1]
        lanes: dict[Held, set[int]] = {}
        self._reach = 0
        self.shuffles = 0
        taps = (tap for level in pipeline.levels for tap in level.taps.values())
        remote = {
            source
            for tap in taps
            for row in range(schedule.rows)
            for source in self._sources(tap, row)
            if source[1]
        }
        order = {stream: number for number, stream in enumerate(pipeline.streams)}
        for held, distance, lane in sorted(remote, key=lambda s: (order[s[0][0]], s[0][1:], s[1:])):
            if self._is_shuffled(distance):
                self.shuffles += 1
            else:
                lanes.setdefault(held, set()).add(lane)
                self._reach = max(self._reach, abs(distance))
        # A lane or two go singly, which is less to move and meets no bank conflict.
        self._slots: dict[tuple[Attribute, bool], list[tuple[Held, int | None]]] = {}
        for held, wanted in lanes.items():
            is_whole = len(wanted) > 2
            slots = self._slots.setdefault((element_of(held[0].array.type), is_whole), [])
            slots += [(held, lane) for lane in ([None] if is_whole else sorted(wanted))]
        self.words_moved = sum(LANES if w else 1 for (_, w), s in self._slots.items() for _ in s)
        self.words_moved += len(remote) - self.shuffles
        self._places: dict[tuple[Held, int | None], tuple[SSAValue, int]] = {}
        self._known: dict[object, SSAValue] = {}

    @property
    def bytes(self) -> int:
        sizes = (self._length(len(slots), is_whole) for (_, is_whole), slots in self._slots.items())
        return sum(16 * -(-size // 4) for size in sizes)

    def _length(self, slots: int, is_whole: bool) -> int:
        """Threads at the edge read past their slot, and do not use what they find there."""
        return (slots * self._threads + 2 * self._reach) * (LANES if is_whole else 1)

    def _sources(self, tap: Tap, row: int) -> Iterator[tuple[Held, int, int]]:
        """For each lane: which vector, of the thread how many places on, and which of its lanes."""
        rows_on, row = divmod(row + tap.offset[1], self._schedule.rows)
        for lane in range(LANES):
            vectors_on, lane = divmod(lane + tap.offset[2], LANES)
            yield (tap.stream, tap.age, row), rows_on * self._schedule.threads[0] + vectors_on, lane

    def _is_shuffled(self, distance: int) -> bool:
        return self._schedule.subgroups and 2 * abs(distance) < self._schedule.threads[0]

    def declare(self, builder: Builder, thread: SSAValue) -> None:
        self._thread = thread
        for (element, is_whole), slots in self._slots.items():
            type = MemRefType(element, [self._length(len(slots), is_whole)])
            array = named(builder.local(type, shared=True), "rows" if is_whole else "edges")
            for number, slot in enumerate(slots):
                self._places[slot] = array, self._reach + number * self._threads

    def publish(self, builder: Builder, windows: Windows) -> None:
        self._known = {}
        if self._places:
            builder.wait()
            for ((stream, age, row), lane), (array, start) in self._places.items():
                vector, at = windows[stream][age][row], builder.add(self._thread, start)
                if lane is None:
                    builder.store_vector(vector, array, [builder.mul(at, LANES)])
                else:
                    builder.store(builder.extract(vector, lane), array, [at])
            builder.wait()

    def read(self, builder: Builder, windows: Windows, tap: Tap, row: int) -> SSAValue:
        sources = list(self._sources(tap, row))
        held, distance, _ = sources[0]
        if tap.offset[2] % LANES == 0 and not (distance and self._is_shuffled(distance)):
            return self._vector(builder, windows, held, distance)
        lanes: Sequence[SSAValue] = [self._lane(builder, windows, *source) for source in sources]
        return builder.gather(lanes)

    def _vector(self, builder: Builder, windows: Windows, held: Held, distance: int) -> SSAValue:
        stream, age, row = held
        if not distance:
            return windows[stream][age][row]
        if (held, distance) not in self._known:
            array, start = self._places[held, None]
            at = builder.mul(builder.add(self._thread, start + distance), LANES)
            self._known[held, distance] = named(builder.load_vector(array, [at]), "neighbours")
        return self._known[held, distance]

    def _lane(
        self, builder: Builder, windows: Windows, held: Held, distance: int, lane: int
    ) -> SSAValue:
        if (key := (held, distance, lane)) not in self._known:
            if distance and self._is_shuffled(distance):
                own = builder.extract(self._vector(builder, windows, held, 0), lane)
                numbers = {"distance": distance, "span": self._schedule.threads[0]}
                op = SubgroupReadOp.create(
                    operands=[own],
                    result_types=[own.type],
                    properties={name: IntegerAttr(n, i64) for name, n in numbers.items()},
                )
                self._known[key] = builder.insert(op).result
            elif distance and (held, lane) in self._places:
                array, start = self._places[held, lane]
                self._known[key] = builder.load(
                    array, [builder.add(self._thread, start + distance)]
                )
            else:
                self._known[key] = builder.extract(
                    self._vector(builder, windows, held, distance), lane
                )
        return self._known[key]
