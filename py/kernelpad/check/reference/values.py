"""What lanes hold: numbers, memrefs, and numbers that came from unwritten memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from xdsl.ir import Operation

from kernelpad.analysis.slices import point_in
from kernelpad.analysis.views import Window

Array = np.ndarray[Any, Any]
Lanes = Any  # An array with an element for each lane, or one NumPy scalar for them all.

ZERO, ONE = np.int64(0), np.int64(1)


@dataclass(eq=False)
class Storage:
    """One allocation, or end to end a copy of it for each block or each lane."""

    data: Array
    name: str
    element: str
    shape: tuple[int, ...]
    space: Literal["global", "workgroup", "private"] = "global"
    # Only while checking. 0 for a written element, else a mark that `Checker` gives meaning to.
    unwritten: Array | None = None
    depth: int = 0  # How many of the enclosing scopes give each of their members its own copy.
    history: dict[Any, Array] = field(default_factory=dict)  # The race detector's.
    declaration: Any = None  # What workgroup memory has in common from chunk to chunk.
    last_writer: Operation | None = None
    is_constant: bool = False
    is_stored_to: bool = False
    holds_vector: bool = False  # Then it is a value of the program's, and not its memory.

    def __post_init__(self) -> None:
        self.size = math.prod(self.shape)

    def release(self) -> None:
        """Findings and closures may keep it in a cycle, and its arrays must not wait for that."""
        self.data, self.unwritten, self.history = np.empty(0), None, {}

    def describe(self, position: int) -> str:
        indices = np.unravel_index(position % self.size, self.shape)
        return describe_element(self.name, indices)


def describe_element(name: str, indices: Sequence[Any]) -> str:
    at = f"[{', '.join(str(index) for index in indices)}]"
    return f"{name}{at}" if name.startswith(("%", "@")) else f"element {at} of {name}"


class Ref(NamedTuple):
    """A memref. Each number in it may differ from lane to lane."""

    storages: tuple[Storage, ...]
    which: Lanes  # Of the storages.
    base: Lanes  # Where the lane's copy starts.
    offset: Lanes
    sizes: tuple[Lanes, ...]
    strides: tuple[Lanes, ...]
    may_stray: bool = False  # Whether it might reach outside the allocation.
    overhang: "Overhang | None" = None

    @staticmethod
    def of(storage: Storage, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> "Ref":
        reaches = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
        first = offset + sum(min(0, reach) for reach in reaches)
        last = offset + sum(max(0, reach) for reach in reaches)
        shape = (tuple(map(np.int64, numbers)) for numbers in (sizes, strides))
        is_inside = 0 <= first <= last < storage.size
        return Ref((storage,), ZERO, ZERO, np.int64(offset), *shape, may_stray=not is_inside)


class Overhang(NamedTuple):
    """How a subview lies in a source that it, or one behind it, reaches out of."""

    source: Ref
    window: Window[Lanes]

    def place(self, indices: Sequence[Lanes]) -> list[Lanes]:
        return point_in(self.window, indices, np.add, np.multiply)


class Unwritten(NamedTuple):
    """Numbers, some of which came from unwritten memory. Nothing may come to depend on them."""

    values: Lanes
    marks: Lanes  # 0 for a sound lane.


def spread(value: Lanes, count: int) -> Array:
    return value if value.ndim else np.full(count, value)


def at(value: Lanes, lane: Any) -> Any:
    return (value[lane] if value.ndim else value).item()


def take(value: Any, lanes: Array) -> Any:
    """The value in some of its lanes."""
    if isinstance(value, Ref):
        which, base, offset = (take(number, lanes) for number in value[1:4])
        sizes, strides = (tuple(take(number, lanes) for number in part) for part in value[4:6])
        if over := value.overhang:
            starts = [take(start, lanes) for start in over.window.starts]
            moves = [(axis, take(step, lanes)) for axis, step in over.window.moves]
            over = Overhang(take(over.source, lanes), Window(starts, moves))
        return Ref(value.storages, which, base, offset, sizes, strides, value.may_stray, over)
    if isinstance(value, Unwritten):
        values, marks = take(value.values, lanes), take(value.marks, lanes)
        return Unwritten(values, marks) if marks.any() else values
    return value[lanes] if value is not None and value.ndim else value


def merge(count: int, groups: Sequence[Array], values: Sequence[Any]) -> Any:
    """One value for `count` lanes, from a value for each group of them."""
    first = values[0]
    if len(values) == 1 or first is None:
        return first
    if isinstance(first, Ref):
        return _merge_refs(count, groups, values)
    if any(isinstance(value, Unwritten) for value in values):
        pairs = [v if isinstance(v, Unwritten) else (v, ZERO) for v in values]
        return Unwritten(*(merge(count, groups, part) for part in zip(*pairs, strict=True)))
    if not first.ndim and all(value is first for value in values):
        return first
    whole = np.empty(count, first.dtype)
    for lanes, value in zip(groups, values, strict=True):
        whole[lanes] = value
    return whole


def _merge_refs(count: int, groups: Sequence[Array], refs: Sequence[Ref]) -> Ref:
    def join(numbers: Sequence[Lanes]) -> Lanes:
        return merge(count, groups, numbers)

    storages = tuple(dict.fromkeys(storage for ref in refs for storage in ref.storages))
    numbers = [np.array([*map(storages.index, ref.storages)], np.int64)[ref.which] for ref in refs]
    return Ref(
        storages,
        join(numbers) if len(storages) > 1 else ZERO,
        join([ref.base for ref in refs]),
        join([ref.offset for ref in refs]),
        tuple(map(join, zip(*(ref.sizes for ref in refs), strict=True))),
        tuple(map(join, zip(*(ref.strides for ref in refs), strict=True))),
        any(ref.may_stray for ref in refs),
    )
