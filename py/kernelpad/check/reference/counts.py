"""How much a run's threads read and wrote."""

from collections import Counter
from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.findings import Kind
from kernelpad.check.reference.frames import Chunk, Frame, Launch
from kernelpad.check.reference.values import Lanes, Storage
from kernelpad.ir.diagnostics import line_of

MAX_LISTED = 200
MAX_TRACED_THREADS = 4096

_TOTALS = ("reads", "writes", "sharedReads", "sharedWrites", "atomics", "collectives")
_MAXIMA = ("mostReads", "mostWrites", "mostSharedReads", "mostRoundReads", "barriers")
# What an access counts as.
TALLIES: dict[tuple[str, str], tuple[str, ...]] = {
    ("global", "read"): ("reads",),
    ("global", "write"): ("writes",),
    ("global", "atomic"): ("reads", "writes", "atomics"),
    ("workgroup", "read"): ("sharedReads",),
    ("workgroup", "write"): ("sharedWrites",),
    ("workgroup", "atomic"): ("sharedReads", "sharedWrites", "atomics"),
}


def describe_launch(launch: Launch, index: int) -> dict[str, Any]:
    return {
        "index": index,
        "kind": launch.kind,
        "name": launch.name,
        "line": line_of(launch.op),
        "grid": list(launch.grid),
        "block": list(launch.block),
    }


class Counts:
    def __init__(self) -> None:
        self.totals: dict[str, int] = dict.fromkeys(("launches", "threads", *_TOTALS, *_MAXIMA), 0)
        self.launches: list[dict[str, Any]] = []  # The first few, each with its own counts.
        self.current: dict[str, Any] = {}
        # For each total: the ops that added to it, and how often each ran.
        self.ops = {name: Counter[Operation]() for name in _TOTALS}
        self.reading: dict[Operation, None] = {}  # The launches that read global memory, in order.
        self.sizes: dict[tuple[str, str, Any], int] = {}  # By space, name and declaration.
        self.write_stride = 0  # The widest, between the first two threads of a global store.
        self._chunk: Chunk | None = None
        self._before_round: Any = 0  # Each thread's workgroup reads up to its last barrier.
        self._most_in_round = 0
        self._by_thread: dict[str, Any] = {}  # A number while every thread has the same.

    def start_launch(self, launch: Launch) -> int:
        index = self.totals["launches"]
        self.totals["launches"] += 1
        self.totals["threads"] += launch.threads
        self.current = describe_launch(launch, index) | dict.fromkeys((*_TOTALS, *_MAXIMA), 0)
        self.current["traceable"] = 0 < launch.threads <= MAX_TRACED_THREADS
        if index < MAX_LISTED:
            self.launches.append(self.current)
        return index

    def start_chunk(self, chunk: Chunk) -> None:
        self.finish_chunk()
        self._chunk, self._by_thread = chunk, dict.fromkeys(_TOTALS[:3], 0)

    def add(self, frame: Frame, op: Operation, kind: Kind, storage: Storage, at: Lanes) -> None:
        for name in TALLIES.get((storage.space, kind), ()):
            self.tally(frame, op, name)
        self.sizes[storage.space, storage.name, storage.declaration] = storage.size
        if storage.space == "global" and kind != "write":
            self.reading[frame.chunk.launch.op] = None
        elif storage.space == "global" and np.size(at) > 1:
            self.write_stride = max(self.write_stride, abs(int(at[1]) - int(at[0])))

    def tally(self, frame: Frame, op: Operation, name: str) -> None:
        chunk = frame.chunk
        self.totals[name] += frame.count
        self.current[name] += frame.count
        self.ops[name][op] += 1
        if name in self._by_thread and frame.threads is chunk.threads:
            self._by_thread[name] += 1
        elif name in self._by_thread:
            lanes = (frame.threads - chunk.first).astype(np.intp)
            self._by_thread[name] += np.bincount(lanes, minlength=len(chunk.threads))

    def end_round(self, frame: Frame) -> None:
        """Its threads are at a barrier."""
        chunk, reads = frame.chunk, self._by_thread["sharedReads"]
        self._most_in_round = max(self._most_in_round, int(np.max(reads - self._before_round)))
        is_here = frame.count == len(chunk.threads) or np.isin(chunk.threads, frame.threads)
        self._before_round = np.where(is_here, reads, self._before_round)

    def finish_chunk(self) -> None:
        if self._chunk is not None:
            last_round = np.max(self._by_thread["sharedReads"] - self._before_round)
            in_round = max(self._most_in_round, last_round)
            found = (*self._by_thread.values(), in_round, self._chunk.passed)
            for name, numbers in zip(_MAXIMA, found, strict=True):
                for counts in (self.totals, self.current):
                    counts[name] = max(counts[name], int(np.max(numbers)))
        self._chunk, self._before_round, self._most_in_round = None, 0, 0
