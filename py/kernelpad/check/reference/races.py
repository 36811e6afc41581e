"""Finds pairs of accesses to one element that nothing orders.

A stamp is the time of an access, above the 32 bits that number the thread that made it. Each
element keeps two stamps for each kind of access: the last, and an earlier one that is unordered
with it, from another block if there has been one. Whatever clashes with any access of that kind
then clashes with one of the two. Time never goes back, so old stamps need no clearing.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kernelpad.check.reference.findings import Kind
from kernelpad.check.reference.values import Array, Storage

THREAD_BITS = 32
THREAD_MASK = np.int64((1 << THREAD_BITS) - 1)
RIVALS: dict[Kind, tuple[Kind, ...]] = {
    "read": ("write", "atomic"),
    "write": ("write", "read", "atomic"),
    "atomic": ("write", "read"),
}


class Clash(NamedTuple):
    """Some lanes of an access, and for each the stamp of an access that it is unordered with."""

    kind: Kind
    lanes: Array
    stamps: Array
    twins: Array | None = None  # If both are this very access: the other lanes.


class Scope:
    """Members that run at once: a launch's threads, or the iterations of an inner parallel loop."""

    def __init__(
        self,
        depth: int,
        now: int,
        describe: Callable[[int], str],
        thread_of: Callable[[int], int] = int,
        block_size: int = 1,
    ) -> None:
        self.depth = depth
        self.describe = describe
        self.thread_of = thread_of
        self.block_size = block_size
        self._start = np.int64(now << THREAD_BITS)
        self._filled: set[tuple[Storage, Kind, int]] = set()
        # For each block of the running chunk, the least stamp after its last barrier.
        self._fences: Array | None = None
        self._first_block = self._blocks = 0

    def start_chunk(self, first: int, count: int) -> None:
        self._first_block, self._blocks = first // self.block_size, count // self.block_size
        self._fences = None
        self._filled = {key for key in self._filled if key[0].space == "global"}

    def fence(self, blocks: Any, now: int) -> None:
        if self._fences is None:
            self._fences = np.zeros(self._blocks, np.int64)
        self._fences[blocks] = now << THREAD_BITS
        if isinstance(blocks, slice):  # No other block can see these, so their past is over.
            self._filled = {key for key in self._filled if key[0].space != "workgroup"}

    def visit(
        self, storage: Storage, kind: Kind, positions: Array, members: Array, now: int
    ) -> list[Clash]:
        clashes = [
            Clash(rival, lanes, stamps[lanes])
            for rival in RIVALS[kind]
            for stamps in self._earlier(storage, rival, positions)
            if len(lanes := self._unordered(stamps, members))
        ]
        stamps = members + np.int64(now << THREAD_BITS)
        if (storage, kind, 0) in self._filled:
            replaced = self._table(storage, kind, 0)[positions]
            lanes = self._unordered(replaced, members)
            self._keep(storage, kind, positions[lanes], replaced[lanes], members[lanes])
        last = self._table(storage, kind, 0)
        last[positions] = stamps
        winners = last[positions]
        if len(losers := np.flatnonzero(winners != stamps)[::-1]):
            # The highest lane won, so the lowest is the likeliest to be from another block.
            self._keep(storage, kind, positions[losers], stamps[losers], winners[losers])
            if kind == "write":
                lanes = np.empty(len(storage.data), np.intp)
                lanes[positions] = np.arange(len(positions))
                losers = losers[::-1]
                clashes.append(Clash(kind, lanes[positions[losers]], stamps[losers], losers))
        return clashes

    def _table(self, storage: Storage, kind: Kind, slot: int) -> Array:
        self._filled.add((storage, kind, slot))
        if (key := (self.depth, kind, slot)) not in storage.history:
            storage.history[key] = np.zeros(len(storage.data), np.int64)
        return storage.history[key]

    def _earlier(self, storage: Storage, kind: Kind, positions: Array) -> Iterator[Array]:
        for slot in (0, 1):
            if (storage, kind, slot) in self._filled:
                yield storage.history[self.depth, kind, slot][positions]

    def _unordered(self, stamps: Array, members: Array) -> Array:
        """The lanes whose stamp is another member's, with no barrier since."""
        lanes = np.flatnonzero((stamps >= self._start) & (stamps & THREAD_MASK != members))
        if self._fences is None or not len(lanes):
            return lanes
        stamps, blocks = stamps[lanes], members[lanes] // self.block_size
        is_since = stamps >= self._fences[blocks - self._first_block]
        return lanes[is_since | (self.block_of(stamps) != blocks)]

    def block_of(self, stamps: Array) -> Array:
        return (stamps & THREAD_MASK) // self.block_size

    def _keep(
        self, storage: Storage, kind: Kind, positions: Array, stamps: Array, lasts: Array
    ) -> None:
        """Makes `stamps` the earlier ones, unless that would forget another block."""
        if not len(positions):
            return
        table = self._table(storage, kind, 1)
        if storage.space == "global":
            kept = table[positions]
            is_free = (kept < self._start) | (self.block_of(kept) == self.block_of(lasts))
            positions, stamps = positions[is_free], stamps[is_free]
        table[positions] = stamps
