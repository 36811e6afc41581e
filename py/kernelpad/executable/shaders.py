"""A shader, with all that it takes to bind it, dispatch it and understand its reports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from kernelpad.executable.effort import Effort
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import DEVICE_INTEGERS

# In place of an argument's position: the runtime's own buffers.
FAULTS, LOG, HANDOVER, SPILL = -1, -2, -3, -4


class FaultKind(IntEnum):
    """A word of the fault buffer, which gets the source line."""

    LOOP_CUT = 0
    OVERFLOW = 1
    SUBGROUPS = 2
    STEP = 3
    ENDLESS = 4


CLAIM = len(FaultKind)  # The next word is set by the first fault. A `Stray`'s record follows it.
MAX_AXES = 32  # That such a record has room for.
LOG_WORDS, HEADER_WORDS = 4 << 20, 8
POOL_WORDS = 4 << 20  # Where 64-bit atomic updates wait.
LOOP_BUDGET = 65535  # The iterations that Mesa's software driver gives a thread.
_MAX_SPILL_BYTES = 64 << 20
MAX_DISPATCHES = 1024  # For one launch.

FieldKind = Literal[
    "scalar", "size", "stride", "offset", "start", "length", "grid", "block", "base", "zero"
]


@dataclass(frozen=True)
class Message:
    """A `gpu.printf` or a `cf.assert`, with the types of the values that it logs."""

    line: int
    is_assertion: bool
    text: str
    types: tuple[str, ...]


@dataclass(frozen=True)
class Stray:
    """A check for a zero divisor, an index outside its axis, or a view outside its allocation."""

    line: int
    kind: Literal["zero", "index", "view"]
    array: str | None = None
    rank: int = 0


@dataclass(frozen=True)
class Bound:
    """What one binding holds. Arguments in different buffers are copied into one for the launch."""

    arguments: tuple[int, ...]
    stored_on: int | None  # The line of a store to it, if the shader writes it.
    is_handed_over: bool = False  # Whether it has 64-bit atomics.
    only_read: tuple[int, ...] = ()  # The arguments through which nothing is stored.


@dataclass(frozen=True)
class Member:
    """Of the uniform struct."""

    name: str
    type: str
    kind: FieldKind
    argument: int = 0
    axis: int = 0
    less: int = 0  # The part of an offset that is built into the shader.
    is_flat: bool = False  # Whether the array is workgroup memory, whose rows are never padded.


@dataclass(frozen=True)
class Scratch:
    """The memory that a block needs in the runtime's own buffers."""

    block_bytes: int = 0
    thread_bytes: int = 0
    threads: int = 0  # If they are not just the block's.
    heads: int = 0  # Words, for the atomics on its own arrays.
    is_solitary: bool = False  # Whether blocks had better run one at a time.

    def spilled_bytes(self, block: Sequence[int]) -> int:
        return self.block_bytes + self.thread_bytes * (self.threads or math.prod(block))

    def blocks_at_once(self, blocks: int, block: Sequence[int]) -> int:
        """How many of so many one dispatch may hold."""
        if self.is_solitary and blocks <= MAX_DISPATCHES:
            return 1
        each = self.spilled_bytes(block) + 4 * self.heads
        return min(blocks, max(1, _MAX_SPILL_BYTES // each)) if each else blocks


@dataclass(frozen=True, eq=False)
class Shader:
    entry_point: str
    line: int
    code: str
    origins: tuple[tuple[int, ...], ...]  # For each line of the code, those of the source.
    bindings: tuple[Bound, ...]  # The uniform struct, if it has members, comes after these.
    members: tuple[Member, ...]
    effort: Effort
    overrides: tuple[tuple[int, str], ...] = ()  # The axes of the block that a pipeline sets.
    most_threads: int | None = None  # In a block, if it is for blocks of several sizes.
    is_split: bool = False  # Whether a launch may be several dispatches.
    scratch: Scratch = Scratch()
    messages: tuple[Message, ...] = ()
    strays: tuple[tuple[int, Stray], ...] = ()  # With the keys in their records.
    is_in_bounds: bool = False  # Proved to need no clamps, for an adapter that may drop them.

    @property
    def source_lines(self) -> tuple[int, ...]:
        return tuple(sorted({line for lines in self.origins for line in lines}))


def check_index(value: int, what: str) -> int:
    if value not in DEVICE_INTEGERS:
        raise Fault(
            f"{what} holds {value}, over the limit of the GPU's 32-bit index. Keep it smaller."
        )
    return value
