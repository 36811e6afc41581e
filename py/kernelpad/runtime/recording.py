"""What a stretch of host code gave the device, in a form that is cheap to give again."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

from kernelpad.runtime.device import Command
from kernelpad.runtime.pacing import Batch, Cost, load_of
from kernelpad.runtime.timeline import Label

BATCH_DISPATCHES = 1024
MAX_RECORDED = 1 << 14
_PIECE = 128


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
        self.is_one_kernel = len({each.label for each in dispatches}) == 1
        self.ops: Batch = {}
        for speed, ops in (each.cost for each in dispatches):
            self.ops[speed] = self.ops.get(speed, 0) + ops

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
