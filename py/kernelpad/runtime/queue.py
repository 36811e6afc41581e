"""Gathers commands into batches, so that a time loop costs a few submits."""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

from kernelpad.runtime.device import Command, Device
from kernelpad.runtime.pacing import Batch, Cost, load_of, must_wait_for, pacer_of
from kernelpad.runtime.recording import BATCH_DISPATCHES, MAX_RECORDED, Dispatch, Piece, Recording
from kernelpad.runtime.timeline import Timeline

UNIFORM_ALIGNMENT = 256
ARENA_BYTES = MAX_RECORDED * UNIFORM_ALIGNMENT

# A batch ends at a load of 1, which is the time that the pacer allows, or one of these.
_BATCH_BYTES = 32 << 20
_OPS_IN_A_COPIED_BYTE = 8

_MOST_BATCHES = 16

_CREATIONS = ("buffer", "pipeline", "group", "launch")
_ids = count(1)

Result = TypeVar("Result")


def _load_of(cost: Cost) -> float:
    return max(1 / BATCH_DISPATCHES, load_of(cost))


def _is_repeatable(commands: Sequence[Command], work: Batch) -> bool:
    """A kernel whose time depends on its data must be paced anew in each run."""
    is_steady = all(speed.is_measured and not speed.is_guessed for speed in work)
    return is_steady and all(each[0] in ("run", "copy", "clear") for each in commands)


class Queue:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.pacer = pacer_of(device)
        self.timeline: Timeline | None = None
        self.dispatches = 0
        self.submits = 0
        self.ops = 0.0  # That it has ever been given.
        self.load = 0.0
        # Those of this run, as long as it would do to send them again.
        self.batches: list[list[Command]] | None = None
        self._recordings: list[Recording] = []  # Of loops inside each other.
        self._commands: list[Command] = []
        self._batch: Batch = {}
        self._run: list[int] = []
        self._timer: int | None = None  # Of that run.
        self._resources: set[int] = set()
        # Small values ride in one buffer that is written once a batch, for a write of their own
        # would have to end the batch. Each keeps its place until `recycle`.
        self.arena = next(_ids)
        self._staged = bytearray()
        self._staged_from = 0
        self.recycles = 0
        self.on_recycle: list[Callable[[], None]] = []

    def create(self, kind: str, *details: Any) -> int:
        """A new resource. This does not end the current compute pass."""
        self._resources.add(resource := next(_ids))
        self._commands.append((kind, resource, *details))
        return resource

    def disown(self, resource: int) -> None:
        """It outlives `close`."""
        self._resources.remove(resource)

    def destroy(self, resource: int) -> None:
        self._resources.remove(resource)
        self.add("destroy", resource)

    def add(self, *command: Any) -> None:
        if command[0] in ("copy", "clear") and self.arena not in command[1:2]:
            self._note([command])
        else:
            self.spoil()
        self._end_run()
        self._commands.append(command)
        if command[0] == "copy":
            self._charge(Cost(self.pacer.speed_of("copy"), command[5] * _OPS_IN_A_COPIED_BYTE))
        elif command[0] == "write":
            self.load += len(command[3]) / _BATCH_BYTES
        else:
            self.load += 1 / BATCH_DISPATCHES

    def dispatch(self, dispatch: Dispatch) -> None:
        """Of one that is not long."""
        if self.timeline:
            self._time_with(self.timeline.launched(dispatch, 1))
        self._enqueue(dispatch.launches)
        self._charge(dispatch.cost)
        if self._recordings:
            self._note([dispatch])

    async def dispatch_any(self, dispatch: Dispatch) -> None:
        """Slices are counted and recorded as the whole, so that neither depends on timings."""
        if not (dispatch.in_slices and dispatch.is_long):
            return self.dispatch(dispatch)
        counted = self.dispatches + len(dispatch.launches)
        with self.unrecorded():
            await dispatch.in_slices()
        self.dispatches = counted
        self._note([dispatch])

    @contextmanager
    def record(self) -> Iterator[Recording]:
        self._recordings.append(recording := Recording())
        try:
            yield recording
        finally:
            if recording in self._recordings:
                self._recordings.remove(recording)
            self._note(recording.items) if recording.is_whole else self.spoil()

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        recordings, self._recordings = self._recordings, []
        try:
            yield
        finally:
            self._recordings = recordings

    def spoil(self) -> None:
        """For whatever a replay would leave out."""
        for recording in self._recordings:
            recording.is_whole = False

    def _note(self, items: Sequence[Dispatch | Command], times: int = 1) -> None:
        if self._recordings:
            self._recordings[-1].extend(items, times)

    def _time_with(self, timer: int | None) -> None:
        if timer != self._timer:
            self._end_run()
            self._timer = timer

    def _enqueue(self, launches: Sequence[int]) -> None:
        self._run += launches
        self.dispatches += len(launches)

    def _charge(self, cost: Cost) -> None:
        self._batch[cost.speed] = self._batch.get(cost.speed, 0) + cost.ops
        self.load += _load_of(cost)
        self.ops += cost.ops

    async def replay(self, recording: Recording, times: int) -> None:
        self._note(recording.items, times)
        pieces = recording.pieces
        with self.unrecorded():
            while pieces and times:
                count = 1
                for piece in pieces:
                    if not isinstance(piece, Piece):
                        self.add(*piece)
                    elif (load := piece.load) < 1:
                        if len(pieces) == 1:
                            count = min(times, max(1, math.ceil((1 - self.load) / load)))
                        self._repeat(piece, count, load)
                    else:
                        for dispatch in piece.dispatches:
                            await self.dispatch_any(dispatch)
                            if self.load >= 1:
                                await self.flush()
                    if self.load >= 1:
                        await self.flush()
                times -= count

    def _repeat(self, piece: Piece, times: int, load: float) -> None:
        left = self._repeat_timed(self.timeline, piece, times) if self.timeline else times
        self._enqueue(piece.launches * left)
        for speed, ops in piece.ops.items():
            self._batch[speed] = self._batch.get(speed, 0) + ops * times
        self.load += load * times
        self.ops += sum(piece.ops.values()) * times

    def _repeat_timed(self, timeline: Timeline, piece: Piece, times: int) -> int:
        """Enqueues the turns that need timers of their own, and gives the number of the others."""
        if not piece.is_one_kernel:
            while times and any(map(timeline.would_time, piece.dispatches)):
                times -= 1
                for dispatch in piece.dispatches:
                    self._time_with(timeline.launched(dispatch, 1))
                    self._enqueue(dispatch.launches)
        tell = timeline.launched if piece.is_one_kernel else timeline.skipped
        for dispatch in piece.dispatches if times else ():
            self._time_with(tell(dispatch, times))
        return times

    def note(self, kind: str, name: str, line: int | None, size: int) -> None:
        if self.timeline:
            self._end_run()
            self.timeline.moved(kind, name, line, size)

    def has_room(self, size: int) -> bool:
        return self._staged_from + len(self._staged) + size + UNIFORM_ALIGNMENT <= ARENA_BYTES

    def stage(self, data: bytes, alignment: int) -> int:
        """Gives the offset in the arena."""
        self._staged += bytes(-(self._staged_from + len(self._staged)) % alignment) + data
        return self._staged_from + len(self._staged) - len(data)

    async def recycle(self) -> None:
        """Empties the arena."""
        self.spoil()
        self.recycles += 1
        for forget in self.on_recycle:
            forget()
        await self.flush()
        self._staged_from = 0

    async def flush(self) -> None:
        self._end_run()
        batch: list[Command] = []
        if self._staged:
            if self.arena not in self._resources:
                self._resources.add(self.arena)
                batch.append(("buffer", self.arena, ARENA_BYTES))
            batch.append(("write", self.arena, self._staged_from, memoryview(self._staged)))
            self._staged_from += len(self._staged)
            self._staged = bytearray()
        batch += self._commands
        work, self._commands, self._batch, self.load = self._batch, [], {}, 0.0
        if not batch:
            return
        self.submits += 1
        pipelines = [command for command in batch if command[0] == "pipeline"]
        if pipelines and not all(speed.is_measured for speed in work):
            # Or compiling would pass for the time of the kernels.
            batch = [command for command in batch if command[0] != "pipeline"]
            await self._timed(self.device.wait())
            await self._submit(pipelines, {})
            await self._timed(self.device.wait())
        must_wait = must_wait_for(work)
        await self._submit(batch, work)
        if must_wait:
            await self._timed(self.device.wait())

    async def wait(self) -> None:
        await self.flush()
        await self._timed(self.device.wait())

    async def read(self, buffer: int, offset: int, into: memoryview) -> None:
        self.spoil()
        self.batches = None
        await self.flush()
        await self._timed(self.device.read(buffer, offset, into))

    async def finish(self) -> dict[int, float]:
        await self.flush()
        milliseconds = await self._timed(self.device.finish())
        if self.timeline:
            self.timeline.took(milliseconds)
        return milliseconds

    async def close(self) -> None:
        """Drops what was not submitted, and frees every resource."""
        unborn = {command[1] for command in self._commands if command[0] in _CREATIONS}
        doomed = {command[1] for command in self._commands if command[0] == "destroy"}
        alive = (self._resources | doomed) - unborn
        self._commands, self._run, self._resources, self._batch = [], [], set(), {}
        await self._submit([("destroy", resource) for resource in alive], {})

    async def _submit(self, commands: list[Command], work: Batch) -> None:
        if self.batches is not None:
            self.batches.append(commands)
            if len(self.batches) > _MOST_BATCHES or not _is_repeatable(commands, work):
                self.batches = None
        self.pacer.sent(work)
        await self._timed(self.device.submit(commands))

    async def _timed(self, call: Awaitable[Result]) -> Result:
        since = self.pacer.clock()
        try:
            result = await call
        except BaseException:
            self.pacer.forget_running()
            raise
        self.pacer.heard(self.device.running, since)
        return result

    def _end_run(self) -> None:
        if self._run:
            self._commands.append(("run", self._run, self._timer if self.timeline else None))
            self._run = []
