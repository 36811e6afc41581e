"""What a run did on the device, in order, and where the GPU's time went."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

from kernelpad.executable.profile import KernelTime, Peaks, Profile
from kernelpad.executable.shaders import Shader
from kernelpad.runtime.recording import Dispatch, Label

MAX_EVENTS = 200
# A timer ends a compute pass, which slows a loop of short kernels. So once a timeline has used
# its own, a kernel gets only this many, and the time of its other launches is scaled from those.
_TIMERS_OF_A_KERNEL = 16

new_timer = count(1).__next__


@dataclass
class _Launches:
    """Of one kernel."""

    label: Label  # Of the first.
    timer: int | None = None
    dispatches: int = 0
    ops: float = 0
    bytes: float = 0
    operations: float = 0

    def add(self, dispatch: Dispatch, times: int) -> None:
        size, operations = dispatch.label.work
        wholes = times * dispatch.cost.ops / dispatch.label.ops  # It may be a slice of a launch.
        self.dispatches += times * len(dispatch.launches)
        self.ops += times * dispatch.cost.ops
        self.bytes += wholes * size
        self.operations += wholes * operations


class Timeline:
    def __init__(self, timers: int = MAX_EVENTS) -> None:
        self._timers = timers
        self._kernels: dict[Shader, list[_Launches]] = {}  # The first holds those with no timer.
        self._latest: _Launches | None = None
        self._events: list[_Launches | dict[str, Any]] = []
        self._more_transfers = 0
        self._milliseconds: dict[int, float] = {}

    @property
    def has_launches(self) -> bool:
        return bool(self._kernels)

    def would_time(self, dispatch: Dispatch) -> bool:
        so_far = self._kernels.get(dispatch.label.shader, ())
        return self._timers > 0 or len(so_far) <= _TIMERS_OF_A_KERNEL

    def launched(self, dispatch: Dispatch, times: int) -> int | None:
        """Gives their timer. Launches that are alike and follow each other share one."""
        label, launches = dispatch.label, self._latest
        if launches is None or not launches.label.is_like(label):
            if not self.would_time(dispatch):
                return self.skipped(dispatch, times)
            self._timers -= 1
            self._latest = launches = _Launches(label, new_timer())
            self._kernels.setdefault(label.shader, [_Launches(label)]).append(launches)
            if len(self._events) < MAX_EVENTS:
                self._events.append(launches)
        launches.add(dispatch, times)
        return launches.timer

    def skipped(self, dispatch: Dispatch, times: int) -> None:
        """For launches that it would not time."""
        self._latest = None
        self._kernels[dispatch.label.shader][0].add(dispatch, times)

    def moved(self, kind: str, name: str, line: int | None, size: int) -> None:
        if len(self._events) < MAX_EVENTS:
            self._events.append({"kind": kind, "name": name, "line": line, "bytes": size})
            self._latest = None
        else:
            self._more_transfers += 1

    def took(self, milliseconds: Mapping[int, float]) -> None:
        for timer, more in milliseconds.items():
            self._milliseconds[timer] = self._milliseconds.get(timer, 0) + more

    def profile(self, has_timestamps: bool, peaks: Peaks | None) -> Profile:
        kernels = [self._summed(each, peaks) for each in self._kernels.values()]
        kernels.sort(key=lambda kernel: -(kernel.ms or 0))
        return Profile(tuple(kernels), "timestamps" if has_timestamps else "wall", peaks)

    def events(self, peaks: Peaks | None) -> list[dict[str, Any]]:
        events, unlisted = [], sum(each.dispatches for of in self._kernels.values() for each in of)
        for event in self._events:
            if isinstance(event, _Launches):
                label, unlisted = event.label, unlisted - event.dispatches
                shape = {"line": label.line, "grid": label.grid, "workgroup": label.block}
                event = {"kind": "launch", **asdict(self._summed([event], peaks)), **shape}
            events.append(event)
        if unlisted or self._more_transfers:
            events.append({"kind": "more", "launches": unlisted, "transfers": self._more_transfers})
        return events

    def _summed(self, some: Sequence[_Launches], peaks: Peaks | None) -> KernelTime:
        timed = [each for each in some if each.timer in self._milliseconds]
        ms = None
        if timed:
            ms = sum(self._milliseconds[each.timer or 0] for each in timed)
            ms *= sum(each.ops for each in some) / sum(each.ops for each in timed)
        size = round(sum(each.bytes for each in some))
        operations = round(sum(each.operations for each in some))
        label = some[-1].label
        return KernelTime(
            label.shader.entry_point,
            label.shader.source_lines or (label.line,) * bool(label.line),
            sum(each.dispatches for each in some),
            sum(each.dispatches for each in timed),
            ms,
            size,
            operations,
            1e3 * size / ms / peaks.bytes_per_second if ms and peaks else None,
            1e3 * operations / ms / peaks.operations_per_second if ms and peaks else None,
        )
