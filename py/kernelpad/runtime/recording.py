"""What a stretch of host code gave the device, in a form that is cheap to give again."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import Any, NamedTuple

from kernelpad.executable.shaders import Shader
from kernelpad.runtime.device import Command
from kernelpad.runtime.pacing import Batch, Cost, load_of

BATCH_DISPATCHES = 1024
MAX_RECORDED = 1 << 14
_PIECE = 128


@dataclass(eq=False)
class Label:
    """A launch, as a timeline tells of it."""

    shader: Shader
    line: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: Sequence[Any]  # An array is its sizes.
    widths: Sequence[int]  # The bytes of an element of each.
    ops: float  # As in the cost of the whole.

    def is_like(self, other: "Label") -> bool:
        return self is other or (
            (self.shader, self.line, self.grid, self.block)
            == (other.shader, other.line, other.grid, other.block)
        )

    @cached_property
    def work(self) -> tuple[int, int]:
        return self.shader.effort.work(self.grid, self.block, self.arguments, self.widths)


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


class Piece:
    """Dispatches that follow each other."""

    def __init__(self, dispatches: Sequence[Dispatch]) -> None:
        self.dispatches = dispatches
        self.launches = [*chain.from_iterable(each.launches for each in dispatches)]
        self.ops: Batch = {}
        for speed, ops in (each.cost for each in dispatches):
            self.ops[speed] = self.ops.get(speed, 0) + ops

    @cached_property
    def is_one_kernel(self) -> bool:
        return all(each.label.is_like(self.dispatches[0].label) for each in self.dispatches)

    @property
    def load(self) -> float:
        timed = sum(load_of(Cost(*item)) for item in self.ops.items())
        return max(len(self.dispatches) / BATCH_DISPATCHES, timed)


class Recording:
    def __init__(self) -> None:
        self.items: list[Dispatch | Command] = []
        self.is_whole = True  # False once anything has happened that it cannot repeat.

    def extend(self, items: Sequence[Dispatch | Command], times: int = 1) -> None:
        self.is_whole &= len(self.items) + len(items) * times <= MAX_RECORDED
        if self.is_whole:
            self.items += [*items] * times

    @cached_property
    def pieces(self) -> list[Piece | Command]:
        found: list[Piece | Command] = []
        for is_dispatch, run in groupby(self.items, lambda item: isinstance(item, Dispatch)):
            if is_dispatch:
                some = [item for item in run if isinstance(item, Dispatch)]
                found += (Piece(some[at : at + _PIECE]) for at in range(0, len(some), _PIECE))
            else:
                found += run
        return found
