"""What each thread of one small launch did, as plain data for the page's thread view."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.check.reference.counts import TALLIES, describe_launch
from kernelpad.check.reference.findings import Finding, Kind
from kernelpad.check.reference.frames import Frame, Launch, coordinates
from kernelpad.check.reference.values import Array, Lanes, Ref, Storage, Unwritten, spread
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.scalars import Scalar
from kernelpad.ir.types import scalar_of

MAX_EVENTS = 100_000  # Accesses, and as many values.
MAX_SHOWN_ELEMENTS = 4096
_TALLIED = ("reads", "writes", "sharedReads", "sharedWrites")

Json = dict[str, Any]
Show = Callable[[Scalar, str], str]


class Trace:
    def __init__(self, launch: Launch, index: int) -> None:
        self._launch, self.index = launch, index
        # Workgroup memory is made again for each chunk, so it goes by its name.
        self._numbers: dict[Any, int] = {}
        self._buffers: list[tuple[Storage, Any]] = []
        # For each list of a thread's, its events: what all lanes share, then each lane's part.
        self._events: dict[str, list[tuple[Json, Array, Array, str, Any, Array | None]]] = {
            "accesses": [],
            "values": [],
        }
        self._room = dict.fromkeys(self._events, MAX_EVENTS)
        self._step = 0
        self._intervals = 1
        self._tallies = {name: np.zeros(launch.threads, np.int64) for name in _TALLIED}
        # For each op and buffer: its count of accesses, and the distances between neighbours'.
        self._sites: dict[tuple[Operation, Kind, int], tuple[int, set[int]]] = {}

    def meet(self, storage: Storage) -> int | None:
        """The buffer's number, or None for a thread's own memory. Call it before any write."""
        if storage.space == "private":
            return None
        if _key(storage) not in self._numbers:
            self._numbers[_key(storage)], initial = len(self._buffers), None
            if storage.space == "global" and storage.size <= MAX_SHOWN_ELEMENTS:
                marks = np.int64(0) if storage.unwritten is None else storage.unwritten.copy()
                initial = Unwritten(storage.data.copy(), marks)
            self._buffers.append((storage, initial))
        return self._numbers[_key(storage)]

    def accessed(
        self,
        frame: Frame,
        op: Operation,
        kind: Kind,
        storage: Storage,
        positions: Lanes,
        value: Any,
    ) -> None:
        if (buffer := self.meet(storage)) is None:
            return
        threads, elements = frame.threads, spread(positions, frame.count) % storage.size
        for name in TALLIES[storage.space, kind][:2]:
            np.add.at(self._tallies[name], threads.astype(np.intp), 1)
        count, distances = self._sites.get((op, kind, buffer), (0, set()))
        are_neighbours = np.diff(threads) == 1
        if self._launch.block[0] > 1:
            are_neighbours &= threads[1:] % self._launch.block[0] != 0
        distances.update(np.unique(np.diff(elements)[are_neighbours])[:2].tolist())
        self._sites[op, kind, buffer] = count + frame.count, distances
        common = {"kind": kind, "line": line_of(op), "buffer": buffer}
        self._add("accesses", frame, common, storage.element, value, elements)

    def defined(self, frame: Frame, names: Sequence[SSAValue], values: Sequence[Any]) -> None:
        for name, value in zip(names, values, strict=True):
            op = name.op if isinstance(name, OpResult) else name.owner.parent_op()
            if op is not None and value is not None and not isinstance(value, Ref):
                common = {"line": line_of(op), "name": name.name_hint and f"%{name.name_hint}"}
                common["name"] = common["name"] or op.name
                self._add("values", frame, common, scalar_of(name), value, None)

    def _add(
        self, which: str, frame: Frame, common: Json, type: str, value: Any, elements: Array | None
    ) -> None:
        intervals = frame.chunk.passed[frame.chunk.block_of(frame.threads)]
        self._intervals = max(self._intervals, int(intervals.max()) + 1)
        self._room[which] -= frame.count
        if self._room[which] >= 0:
            common["step"], self._step = self._step, self._step + 1
            self._events[which].append((common, frame.threads, intervals, type, value, elements))

    def as_json(self, findings: Sequence[Finding], show: Show) -> Json:
        launch, size = self._launch, self._launch.threads // np.prod(self._launch.grid).item()
        threads: list[Json] = [
            {
                "block": list(coordinates(number // size, launch.grid)),
                "thread": list(coordinates(number % size, launch.block)),
                **{name: int(tally[number]) for name, tally in self._tallies.items()},
                **{which: [] for which in self._events},
            }
            for number in range(launch.threads)
        ]
        for which, events in self._events.items():
            for common, lanes, intervals, type, value, elements in events:
                texts = _texts(value, len(lanes), type, show)
                for lane, thread in enumerate(lanes.tolist()):
                    event = {**common, "value": texts[lane], "interval": int(intervals[lane])}
                    if elements is not None:
                        event["element"] = int(elements[lane])
                    threads[thread][which].append(event)
        faults = [each.as_json(self.meet) for each in findings if each.launch == self.index]
        return {
            **describe_launch(launch, self.index),
            "intervals": max([self._intervals, *((f["interval"] or 0) + 1 for f in faults)]),
            "truncated": min(self._room.values()) < 0,
            "buffers": [
                {
                    "name": storage.name,
                    "space": storage.space,
                    "element": storage.element,
                    "shape": list(storage.shape),
                    "initial": initial and _texts(initial, storage.size, storage.element, show),
                }
                for storage, initial in self._buffers
            ],
            "threads": threads,
            "sites": [
                {"line": line_of(op), "kind": kind, "buffer": buffer, "count": count}
                | _pattern(distances)
                for (op, kind, buffer), (count, distances) in self._sites.items()
            ],
            "faults": faults,
        }


def _key(storage: Storage) -> Any:
    return storage if storage.space == "global" else storage.declaration


def _texts(value: Any, count: int, type: str, show: Show) -> list[str]:
    values, marks = value if isinstance(value, Unwritten) else (value, np.int64(0))
    values = spread(values, count)
    # By their bits, to show each once and yet tell the zeros apart.
    distinct, which = np.unique(values.view(f"u{values.itemsize}"), return_inverse=True)
    texts = [show(number, type) for number in distinct.view(values.dtype).tolist()]
    pairs = zip(which.tolist(), spread(marks, count).tolist(), strict=True)
    return ["?" if mark else texts[number] for number, mark in pairs]


def _pattern(distances: set[int]) -> Json:
    if len(distances) != 1:
        return {"pattern": "scattered" if distances else "single", "stride": None}
    (stride,) = distances
    return {"pattern": {0: "same", 1: "consecutive"}.get(abs(stride), "strided"), "stride": stride}
