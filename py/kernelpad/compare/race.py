"""Times the kernels of several programs in turns, so that a device's moods fall on all alike."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import NamedTuple

from kernelpad.calls.opening import machine_for, open_session
from kernelpad.check.outcome import Call
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.peaks import Load
from kernelpad.runtime.timeline import Timeline

_FEWEST_TURNS, _MOST_TURNS = 5, 15
_SECONDS_EACH = 1.5  # After which a program has had enough turns.
_TURN_MS = 4  # Of GPU time. Chromium rounds a timestamp to 0.1 ms.
_TURN_SECONDS = 0.08  # Of waiting, after which a turn ends with less.
_TIMERS = 4096
# Two copies of one program can differ by this much in every turn, for their arrays lie elsewhere.
_LEAST_RATIO = 1.03


@dataclass(frozen=True)
class Timing:
    """Milliseconds for one call."""

    median: float
    low: float
    high: float
    turns: int

    @staticmethod
    def of(turns: Sequence[float]) -> "Timing":
        """The more turns there are, the more of the best and the worst the spread leaves out."""
        ranked, outliers = sorted(turns), max(0, len(turns) - _FEWEST_TURNS) // 3
        return Timing(median(ranked), ranked[outliers], ranked[-1 - outliers], len(turns))

    def speed_over(self, other: "Timing") -> float | None:
        """How many times as fast this is. None if the two cannot be told apart."""
        if (self.low <= other.high and other.low <= self.high) or not self.median * other.median:
            return None
        ratio = other.median / self.median
        return ratio if max(ratio, 1 / ratio) >= _LEAST_RATIO else None


class Times(NamedTuple):
    kernels: Timing
    whole: Timing  # By the wall clock, with host code and uploads.


class _Runner:
    """Keeps one program's pipelines and buffers warm between its turns."""

    def __init__(self, call: Call, device: Device) -> None:
        self._call, self._device = call, device
        self._machine = machine_for(call.program, call.entry, device)

    async def turn(self) -> tuple[float, float]:
        """A call's milliseconds in kernels, and in all."""
        started, total, calls = perf_counter(), await self._once(), 1
        while total < _TURN_MS and perf_counter() < started + _TURN_SECONDS:
            total, calls = total + await self._once(), calls + 1
        return total / calls, 1e3 * (perf_counter() - started) / calls

    async def _once(self) -> float:
        """On fresh arguments, for a second call on the results may do other work."""
        call, machine = self._call, self._machine
        session = open_session(
            *(call.program, call.entry, call.given, self._device, lambda _: None),
            *(call.grid, call.block),
            make_machine=lambda *_: machine,
            copy=True,
            memory=call.memory,
        )
        machine.queue.timeline = timeline = Timeline(_TIMERS)
        await session.call()
        await session.finish()
        machine.queue.timeline = None
        with session.reporting():
            await machine.rest()
        return timeline.profile(self._device.has_timestamps, None).ms

    async def close(self) -> None:
        with suppress(DeviceError):  # A lost device has nothing left to free.
            await self._machine.close()


async def race(calls: Sequence[Call], device: Device) -> list[Times]:
    async with AsyncExitStack() as stack:
        runners = [_Runner(call, device) for call in calls]
        for runner in runners:
            stack.push_async_callback(runner.close)
            await runner.turn()  # Compiles its shaders.
        # Turns are mostly uploads, which would let the GPU's clock drop.
        waking, load = device.adapter.waking_seconds, Load(device)
        stack.push_async_callback(load.close)

        times: dict[_Runner, list[tuple[float, float]]] = {runner: [] for runner in runners}
        enough = perf_counter() + _SECONDS_EACH * len(runners)
        for turn in range(_MOST_TURNS):
            if turn >= _FEWEST_TURNS and perf_counter() > enough:
                break
            await load.sustain(waking / 4 if turn else waking)
            for runner in runners[:: -1 if turn % 2 else 1]:  # None is always first.
                times[runner].append(await runner.turn())
        return [Times(*map(Timing.of, zip(*each, strict=True))) for each in times.values()]
