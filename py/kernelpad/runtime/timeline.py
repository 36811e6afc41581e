"""What a run did on the device, in order, for the page to draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MAX_EVENTS = 200


@dataclass(frozen=True)
class Label:
    """What launches must share to be one event."""

    kernel: str
    line: int
    grid: tuple[int, ...]
    workgroup: tuple[int, ...]


@dataclass
class _Launches:
    label: Label
    count: int = 0
    timers: list[int] = field(default_factory=list)


class Timeline:
    def __init__(self) -> None:
        self._events: list[_Launches | dict[str, Any]] = []
        self._more = {"launches": 0, "transfers": 0}

    @property
    def is_full(self) -> bool:
        return len(self._events) >= MAX_EVENTS

    def launched(self, label: Label, count: int, timer: int) -> bool:
        """False if there is no room, and so no need to time them."""
        last = self._events[-1] if self._events else None
        if self.is_full:
            self._more["launches"] += count
            return False
        if not isinstance(last, _Launches) or last.label != label:
            self._events.append(last := _Launches(label))
        last.count += count
        last.timers.append(timer)
        return True

    def moved(self, kind: str, name: str, line: int | None, size: int) -> None:
        if self.is_full:
            self._more["transfers"] += 1
        else:
            self._events.append({"kind": kind, "name": name, "line": line, "bytes": size})

    def events(self, milliseconds: Mapping[int, float]) -> list[dict[str, Any]]:
        events = []
        for event in self._events:
            if isinstance(event, _Launches):
                is_timed = all(timer in milliseconds for timer in event.timers)
                ms = sum(milliseconds[timer] for timer in event.timers) if is_timed else None
                event = {"kind": "launch", **vars(event.label), "count": event.count, "ms": ms}
            events.append(event)
        return [*events, {"kind": "more", **self._more}] if any(self._more.values()) else events
