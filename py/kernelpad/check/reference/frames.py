"""A launch, the chunk of its threads that runs at one time, and the lanes that reach a region."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.findings import Finding, Kind
from kernelpad.check.reference.values import ZERO, Array, Lanes, Ref, Storage, take

# Enough to hide Python's cost for each op, and few enough to stay in a cache.
CHUNK = 1 << 15

# Work that now and then gives the driver a turn.
Task = Generator[None, None, Any]
Step = Callable[["Frame"], Task | None]
Touch = Callable[[Operation, Kind, Storage, Array], None]  # Hears of an access.


class Watcher(Protocol):
    """What the steps tell whoever looks for faults. `checker.py` has the one that does."""

    tracing: Any  # A `Trace` that wants to hear of every value too, or None.

    def report(self, finding: Finding) -> None: ...
    def used(self, frame: "Frame", marks: Lanes, user: Operation) -> None: ...
    def barrier(self, frame: "Frame", op: Operation, blocks: Any) -> None: ...
    def exchanged(self, frame: "Frame", op: Operation) -> None: ...
    def require_everyone(self, frame: "Frame", op: Operation) -> None: ...
    def atomic(self, frame: "Frame", op: Any, storage: Storage, positions: Array) -> None: ...
    def read(
        self, frame: "Frame", op: Operation, storage: Storage, positions: Lanes, values: Lanes
    ) -> Any: ...
    def write(
        self, frame: "Frame", op: Operation, storage: Storage, positions: Lanes, stored: Any
    ) -> None: ...
    def shuffled_from_away(
        self, frame: "Frame", op: Operation, values: Lanes, lanes: Array, sources: Array
    ) -> Any: ...
    def scope(
        self, depth: int, describe: Callable[[int], str], thread_of: Callable[[int], int]
    ) -> Any: ...


@dataclass(eq=False)
class Launch:
    """A kernel's threads, numbered x fastest, or a parallel loop's iterations as one block."""

    kind: Literal["kernel", "parallel"]
    name: str
    op: Operation
    grid: tuple[int, ...]
    block: tuple[int, ...]
    describe: Callable[[int], str]  # A thread, by its number.
    find_global: Callable[[Operation], Ref]
    checker: Watcher | None
    touch: Touch | None
    # Each piece of text after its block, the barriers passed and its thread.
    printed: list[tuple[int, int, int, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.threads = math.prod(self.grid) * math.prod(self.block)
        # Threads that barriers can order. Nothing orders a loop's iterations.
        self.block_size = math.prod(self.block) if self.kind == "kernel" else 1


def coordinates(number: Any, sizes: Sequence[int]) -> tuple[Any, ...]:
    """The first varies fastest."""
    return tuple(number // math.prod(sizes[:axis]) % size for axis, size in enumerate(sizes))


class Chunk:
    """Whole blocks that run together."""

    def __init__(self, launch: Launch, first: int, count: int) -> None:
        self.launch = launch
        self.first = first
        self.threads = np.arange(first, first + count, dtype=np.int64)
        self.passed = np.zeros(count // launch.block_size, np.int64)  # Barriers, by block.
        self.shared: dict[Any, Ref] = {}  # Workgroup memory, by what declares it.

    def block_of(self, threads: Array) -> Array:
        """Counted from the chunk's first."""
        return ((threads - self.first) // self.launch.block_size).astype(np.intp)

    def interval_of(self, thread: int) -> int:
        """How many barriers it has passed."""
        return int(self.passed[(thread - self.first) // self.launch.block_size])


class Frame:
    """The lanes that reach one region, in order of thread, with their values.

    Where lanes part ways each side gets a frame of its own, so every lane of a frame is active.
    """

    __slots__ = ("calls", "chunk", "count", "nested", "threads", "values")

    def __init__(self, chunk: Chunk, threads: Array, values: list[Any]) -> None:
        self.chunk = chunk
        self.threads = threads
        self.count = len(threads)
        self.values = values
        self.calls = 0
        # While checking, for each inner parallel loop: its scope, and each lane's iteration.
        self.nested: list[tuple[Any, Array]] = []

    def subset(self, lanes: Array, slots: Iterable[int] = ()) -> "Frame":
        """Of the values, only those in `slots` stay usable."""
        part = Frame(self.chunk, self.threads[lanes], self.values.copy())
        for slot in slots:
            part.values[slot] = take(self.values[slot], lanes)
        part.calls = self.calls
        part.nested = [(scope, members[lanes]) for scope, members in self.nested]
        return part

    def describe(self, lane: Any) -> str:
        if self.nested:
            scope, members = self.nested[-1]
            return scope.describe(int(members[lane]))
        return self.chunk.launch.describe(int(self.threads[lane]))


class Points:
    """A box of points for each lane of a frame, numbered end to end with the last axis fastest."""

    def __init__(self, lanes: int, extents: Sequence[Lanes]) -> None:
        self._extents = extents
        self.counts = np.broadcast_to(math.prod(extents, start=np.int64(1)), lanes)
        self._ends = np.cumsum(self.counts, dtype=np.int64)
        self.total = int(self._ends[-1])

    def pieces(self, most: int) -> Iterator[Array]:
        for first in range(0, self.total, most):
            yield np.arange(first, min(first + most, self.total), dtype=np.int64)

    def one_at_a_time(self) -> Iterator[Array]:
        """Every lane's first point, then every lane's second, and so on."""
        for done in range(int(self.counts.max())):
            yield (self._ends - self.counts)[self.counts > done] + done

    def locate(self, numbers: Array) -> tuple[Array, list[Lanes]]:
        """The lane that each point belongs to, and its position in that lane's box."""
        lanes = np.searchsorted(self._ends, numbers, "right")
        rest = numbers - (self._ends[lanes] - self.counts[lanes])
        return lanes, unflatten(rest, [take(extent, lanes) for extent in self._extents])


def unflatten(numbers: Lanes, extents: Sequence[Lanes]) -> list[Lanes]:
    """The last axis varies fastest."""
    positions: list[Lanes] = []
    for extent in reversed(extents[1:]):
        if not extent.ndim and extent == 1:
            positions.append(ZERO)
        else:
            above = numbers // extent
            positions.append(numbers - above * extent)
            numbers = above
    return [numbers, *reversed(positions)][: len(extents)]
