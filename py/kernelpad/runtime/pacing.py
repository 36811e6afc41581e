"""Learns how long a device takes over each kernel, so that no submit keeps it for long.

macOS may end a submit after some hundreds of milliseconds, Safari ends its GPU process if one is
unfinished after 3 s, queueing included, and Stop cannot take one back.
"""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kernelpad.executable.target import LONG_SECONDS, MAX_SLOWNESS, Adapter
from kernelpad.runtime.device import Device

BATCH_SECONDS = 0.05

_TICK = 1e-3  # Of a browser's coarsened clock.
_LATENCY = 0.01  # So much of a wait may be the news on its way.
_MIN_SHARE = 1 / 16  # Of a batch's time, that each of its kernels is taken to have had.
_MAX_GROWTH = 4  # From one slice to the next.
_GUESSED_SLICES = 16  # At least, in the first launch of a kernel whose trip counts are data.
_MAX_KERNELS = 4096


@dataclass(eq=False)
class Speed:
    """Of one kernel on one device."""

    seconds: float  # For an op.
    slowest: float
    is_guessed: bool  # Whether its ops depend on data, so that the estimate may be far too low.
    is_measured: bool = False
    narrowest: float = 0  # What the narrowest slice took, for each op of a block.

    @property
    def is_unknown(self) -> bool:
        return self.is_guessed and not self.is_measured


class Cost(NamedTuple):
    speed: Speed
    ops: float

    @property
    def seconds(self) -> float:
        return self.speed.seconds * self.ops

    @property
    def may_be_long(self) -> bool:
        return self.seconds > LONG_SECONDS or self.speed.is_unknown


Batch = dict[Speed, float]  # The ops of each kernel.


class Pacer:
    def __init__(self, adapter: Adapter, clock: Callable[[], float] = perf_counter) -> None:
        self.clock = clock
        self._assumed = 1 / adapter.assumed_rate
        self.fewest_blocks = adapter.fewest_blocks
        self._speeds: dict[Hashable, Speed] = {}
        self._running: deque[tuple[float, Batch]] = deque()  # Each with the time that it was sent.

    def speed_of(self, kernel: Hashable, is_guessed: bool = False) -> Speed:
        if (key := (kernel, is_guessed)) not in self._speeds:
            if len(self._speeds) >= _MAX_KERNELS:
                del self._speeds[next(iter(self._speeds))]
            slowest = math.inf if is_guessed else MAX_SLOWNESS * self._assumed
            self._speeds[key] = Speed(self._assumed, slowest, is_guessed)
        return self._speeds[key]

    def sent(self, batch: Batch) -> None:
        self._running.append((self.clock(), batch))

    def forget_running(self) -> None:
        """After a failure they may not have run, and would seem very quick."""
        self._running.clear()

    def heard(self, running: int, since: float) -> None:
        """A call to the device, begun at `since`, has returned with so many batches unfinished.

        The others took no longer than the time since they were sent, and about as long as the
        wait at least. An estimate between the two stands.
        """
        done = [self._running.popleft() for _ in range(len(self._running) - running)]
        ops: Batch = {}
        for speed, count in (item for _, batch in done for item in batch.items()):
            ops[speed] = ops.get(speed, 0) + count
        if not (expected := seconds_of(ops)):
            return
        now = self.clock()
        most, least = max(now - done[0][0], _TICK), now - since - _LATENCY
        for speed, count in ops.items():
            speed.is_measured = True
            if least > expected:
                speed.seconds = min(speed.slowest, speed.seconds * least / expected)
            elif count:
                share = max(_MIN_SHARE, speed.seconds * count / expected)
                speed.seconds = min(speed.seconds, most * share / count)


class Slicer:
    """Says how many blocks of a long launch to run next."""

    def __init__(self, pacer: Pacer, cost: Cost, blocks: int, threads: int) -> None:
        self._clock, self._speed, self._ops = pacer.clock, cost.speed, cost.ops / blocks
        self._fewest = pacer.fewest_blocks(threads)
        # The data may make later blocks the slow ones, so quick slices do not license a huge one.
        share = max(1 / _GUESSED_SLICES, cost.speed.is_measured * LONG_SECONDS / cost.seconds)
        self._most = blocks * share if cost.speed.is_guessed else blocks
        self._telling = 0, 0.0  # The blocks and seconds that the whole is judged by.
        self._want(0 if cost.speed.is_unknown else blocks * self._aim() / cost.seconds)

    @contextmanager
    def timing(self, count: int) -> Iterator[None]:
        """Around a slice of so many blocks, which the edge of the grid may have cut short."""
        speed, started = self._speed, self._clock()
        yield
        seconds = max(self._clock() - started, _TICK)
        if 2 * count > self.wanted:
            if count <= self._fewest:
                speed.narrowest = seconds / self._ops
            self._want(self.wanted * min(_MAX_GROWTH, self._aim() / seconds))
        if speed.is_guessed:
            self._telling = self._telling[0] + count, self._telling[1] + seconds
        else:  # Its blocks are alike, and the widest slice fills the device best.
            self._telling = max(self._telling, (count, seconds))
        count, seconds = self._telling
        speed.seconds = min(speed.slowest, seconds / (count * self._ops))

    def _want(self, blocks: float) -> None:
        self.wanted = max(self._fewest, math.ceil(min(blocks, self._most)))

    def _aim(self) -> float:
        """Where even the narrowest slice is slow, a wider one may take no longer."""
        narrowest = self._speed.narrowest * self._ops
        return max(BATCH_SECONDS, narrowest + min(narrowest, LONG_SECONDS))


def seconds_of(batch: Batch) -> float:
    return sum(speed.seconds * ops for speed, ops in batch.items())


def load_of(cost: Cost) -> float:
    """The part of a batch that it fills. A guess is put to the test at once."""
    load = cost.seconds / BATCH_SECONDS
    return max(1, load) if cost.speed.is_unknown else load


def must_wait_for(batch: Batch) -> bool:
    """Before more is sent: if it is long, or the first full one of a kernel."""
    unknown = [Cost(*item) for item in batch.items() if not item[0].is_measured]
    return seconds_of(batch) > LONG_SECONDS + BATCH_SECONDS or sum(map(load_of, unknown)) >= 0.5


_pacers: WeakKeyDictionary[Device, Pacer] = WeakKeyDictionary()


def pacer_of(device: Device) -> Pacer:
    if device not in _pacers:
        _pacers[device] = Pacer(device.adapter)
    return _pacers[device]
