"""Gathers commands into batches, so that a time loop costs a few submits."""

import math
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

from kernelpad.runtime.device import Command, Device
from kernelpad.runtime.pacing import Batch, Cost, load_of, must_wait_for, pacer_of
from kernelpad.runtime.timeline import Label, Timeline

ARENA_BYTES = 1 << 20
UNIFORM_ALIGNMENT = 256

# A batch ends at a load of 1, which is the time that the pacer allows, or one of these.
_BATCH_DISPATCHES = 1024
_BATCH_BYTES = 32 << 20
_OPS_IN_A_COPIED_BYTE = 8

_CREATIONS = ("buffer", "pipeline", "group", "launch")
_ids = count(1)

Result = TypeVar("Result")


class Dispatch(NamedTuple):
    """What one launch takes."""

    launches: Sequence[int]
    label: Label
    cost: Cost
    # Does the same in several batches. None if there are too few blocks to share out.
    in_slices: Callable[[], Awaitable[None]] | None = None

    @property
    def is_long(self) -> bool:
        return self.in_slices is not None and self.cost.may_be_long


def _load_of(cost: Cost) -> float:
    return max(1 / _BATCH_DISPATCHES, load_of(cost))


class Queue:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.pacer = pacer_of(device)
        self.timeline: Timeline | None = None
        self.dispatches = 0
        self.submits = 0
        self.load = 0.0
        # While a list, it gets each dispatch. Any other command spoils it, back to None.
        self.recording: list[Dispatch] | None = None
        self._commands: list[Command] = []
        self._batch: Batch = {}
        self._run: list[int] = []
        self._label: Label | None = None
        self._resources: set[int] = set()
        # Small values ride in one buffer that is written once a batch, for a write of their own
        # would have to end the batch. Each keeps its place until `recycle`.
        self.arena = next(_ids)
        self._staged = bytearray()
        self._staged_from = 0
        self.on_recycle: list[Callable[[], None]] = []

    def create(self, kind: str, *details: Any) -> int:
        """A new resource. This does not end the current compute pass."""
        self.recording = None
        self._resources.add(resource := next(_ids))
        self._commands.append((kind, resource, *details))
        return resource

    def adopt(self, resource: int) -> None:
        """Takes on a resource that an earlier queue on this device disowned."""
        self._resources.add(resource)

    def disown(self, resource: int) -> None:
        """It outlives `close`. Its creation must have been submitted."""
        self._resources.remove(resource)

    def destroy(self, resource: int) -> None:
        self._resources.remove(resource)
        self.add("destroy", resource)

    def add(self, *command: Any) -> None:
        self.recording = None
        self._end_run()
        self._commands.append(command)
        if command[0] == "copy":
            self._charge(Cost(self.pacer.speed_of("copy"), command[5] * _OPS_IN_A_COPIED_BYTE))
        elif command[0] == "write":
            self.load += len(command[3]) / _BATCH_BYTES
        else:
            self.load += 1 / _BATCH_DISPATCHES

    def dispatch(self, dispatch: Dispatch) -> None:
        """Of one that is not long."""
        self._enqueue(dispatch.launches, dispatch.label)
        self._charge(dispatch.cost)
        if self.recording is not None:
            self.recording.append(dispatch)

    async def dispatch_any(self, dispatch: Dispatch) -> None:
        """Slices are counted and recorded as the whole, so that neither depends on timings."""
        if not (dispatch.in_slices and dispatch.is_long):
            return self.dispatch(dispatch)
        recording, counted = self.recording, self.dispatches + len(dispatch.launches)
        await dispatch.in_slices()
        self.recording, self.dispatches = recording, counted
        if recording is not None:
            recording.append(dispatch)

    def _enqueue(self, launches: Sequence[int], label: Label) -> None:
        if label is not self._label:
            if self.timeline and not self.timeline.is_full:
                self._end_run()
            self._label = label
        self._run += launches
        self.dispatches += len(launches)

    def _charge(self, cost: Cost, times: int = 1) -> None:
        self._batch[cost.speed] = self._batch.get(cost.speed, 0) + cost.ops * times
        self.load += _load_of(cost) * times

    async def replay(self, recording: Sequence[Dispatch], times: int) -> None:
        while recording and times:
            load = sum(_load_of(dispatch.cost) for dispatch in recording)
            if load < 1 and self.recording is None:
                count = min(times, max(1, math.ceil((1 - self.load) / load)))
                self._repeat(recording, count)
            else:
                count = 1
                for dispatch in recording:
                    if self.load >= 1:
                        await self.flush()
                    await self.dispatch_any(dispatch)
            times -= count
            if self.load >= 1:
                await self.flush()

    async def do_over(self, work: Callable[[], Awaitable[object]], times: int) -> None:
        """Does the same work so many times, from a recording as soon as one succeeds."""
        while times > 1:
            self.recording = []
            await work()
            recording, self.recording, times = self.recording, None, times - 1
            if recording is not None:
                return await self.replay(recording, times)
        if times:
            await work()

    def _repeat(self, recording: Sequence[Dispatch], times: int) -> None:
        launches, labels, costs, _ = zip(*recording, strict=True)
        if len(set(labels)) == 1:
            self._enqueue([*chain(*launches)] * times, labels[0])
        else:
            for dispatch in [*recording] * times:
                self._enqueue(dispatch.launches, dispatch.label)
        for cost in costs:
            self._charge(cost, times)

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
        await self.flush()
        await self._timed(self.device.read(buffer, offset, into))

    async def finish(self) -> dict[int, float]:
        await self.flush()
        return await self._timed(self.device.finish())

    async def close(self) -> None:
        """Drops what was not submitted, and frees every resource."""
        unborn = {command[1] for command in self._commands if command[0] in _CREATIONS}
        doomed = {command[1] for command in self._commands if command[0] == "destroy"}
        alive = (self._resources | doomed) - unborn
        self._commands, self._run, self._resources, self._batch = [], [], set(), {}
        await self._submit([("destroy", resource) for resource in alive], {})

    async def _submit(self, commands: list[Command], work: Batch) -> None:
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
        if self._run and self._label:
            timer = next(_ids)
            is_timed = self.timeline and self.timeline.launched(self._label, len(self._run), timer)
            self._commands.append(("run", self._run, timer if is_timed else None))
            self._run = []
