"""The ops whose places come from data. A read is clamped, and a write outside is dropped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from kernelpad.frameworks.algorithms import scatter
from kernelpad.frameworks.arrays import (
    Array,
    apply_all,
    astype,
    common_shape,
    common_size,
    generate,
    sizes_in,
)
from kernelpad.frameworks.attributes import Attributes, Fields
from kernelpad.frameworks.conversions import to_index
from kernelpad.frameworks.numbers import Number, Size, clamp, every, size_of
from kernelpad.frameworks.shapes import cut, paste, replaced, require_axes, reshape, without
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.builder import terminator_of
from kernelpad.ir.dialects.shaped import item_of, require


def _require_room(array: Array, sizes: Sequence[Size]) -> None:
    for size, room in zip(sizes, array.shape, strict=True):
        if isinstance(size, int) and isinstance(room, int):
            require(0 <= size <= room, f"a slice of {size} does not fit an axis of {room}")


def _clamped(start: Number, size: Size, room: Size) -> Size:
    return 0 if size == room else size_of(clamp(to_index(start), 0, room - size))


def _corner(array: Array, starts: Sequence[Array], sizes: Sequence[Size]) -> list[Size]:
    require(all(each.rank == 0 for each in starts), "its start indices must have no axes")
    axes = zip(starts, sizes, array.shape, strict=True)
    return [_clamped(start.at(), size, room) for start, size, room in axes]


def _moved(corner: Sequence[Size], at: Sequence[Size]) -> list[Size]:
    return [start + offset for start, offset in zip(corner, at, strict=True)]


def _dynamic_slice(step: Step, array: Array, *starts: Array) -> Array:
    _require_room(array, sizes := Attributes(step).integers("slice_sizes"))
    if all(each.numbers for each in starts):
        return cut(array, _corner(array, starts, sizes), sizes)
    return generate(sizes, lambda *at: array.at(*_moved(_corner(array, starts, sizes), at)))


def _dynamic_update_slice(_: Step, array: Array, part: Array, *starts: Array) -> Array:
    _require_room(array, part.shape)
    require(part.type == array.type, "its operands differ in type")
    if all(each.numbers for each in starts):
        return paste(array, part, _corner(array, starts, part.shape))

    def update(*at: Number) -> Any:
        return every([]), _moved(_corner(array, starts, part.shape), at), [part.at(*at)]

    return scatter([array], part.shape, update, None, is_unique=True)[0]


@dataclass
class _Slices:
    """How the axes of a gather's result, or of a scatter's updates, pick places in the operand."""

    indices: Array
    window_axes: list[int]  # Of the result: those along a slice. The others pick the slice.
    dropped: list[int]  # Of the operand: those along which a slice has one element.
    batches: list[int]  # Of the operand: those that follow an axis of the indices...
    index_batches: list[int]  # ...namely these.
    started: list[int]  # Of the operand: those that the indices give a start for.
    vector_axis: int  # Of the indices. If it is their rank, each start is one number.

    @staticmethod
    def of(indices: Array, operand: Array, fields: Fields, names: str) -> "_Slices":
        lists: Any = map(fields.integers, names.split())
        slices = _Slices(indices, *lists, vector_axis=fields.integer("index_vector_dim"))
        require_axes([*slices.dropped, *slices.batches], operand.rank)
        require_axes([*slices.started, *slices.batches], operand.rank)
        require_axes([*slices.index_batches, slices.vector_axis], indices.rank + 1)
        require_axes(slices.window_axes, len(slices.window_axes) + len(slices.counts))
        common_size(len(slices.started), (*indices.shape, 1)[slices.vector_axis])
        for own, other in zip(slices.batches, slices.index_batches, strict=True):
            common_size(operand.shape[own], indices.shape[other])
        return slices

    @property
    def counts(self) -> list[Size]:
        return without(self.indices.shape, [self.vector_axis])

    def shape(self, sizes: Sequence[Size]) -> list[Size]:
        """Of the result, for slices of these sizes."""
        kept = without(sizes, [*self.dropped, *self.batches])
        windows, counts = dict(zip(self.window_axes, kept, strict=True)), iter(self.counts)
        rank = len(windows) + len(self.counts)
        return [windows[axis] if axis in windows else next(counts) for axis in range(rank)]

    def starts(self, which: Sequence[Size]) -> dict[int, Number]:
        """Those of one slice, by the operand's axes."""
        before, after = which[: self.vector_axis], which[self.vector_axis :]
        has_vectors = self.vector_axis < self.indices.rank
        return {
            axis: self.indices.at(*before, *[part] * has_vectors, *after)
            for part, axis in enumerate(self.started)
        }

    def place(self, at: Sequence[Number], start: Callable[[int, Number], Size]) -> list[Size]:
        """In the operand, of one element of the result. `start` may move a slice's start."""
        which = without(at, self.window_axes)
        rank = len(self.window_axes) + len(self.dropped) + len(self.batches)
        kept = without(range(rank), [*self.dropped, *self.batches])
        place: list[Size] = [0] * rank
        for axis, window in zip(kept, self.window_axes, strict=True):
            place[axis] = at[window]
        for axis, other in zip(self.batches, self.index_batches, strict=True):
            place[axis] = which[other - (other > self.vector_axis)]
        for axis, number in self.starts(which).items():
            place[axis] = start(axis, number) + place[axis]
        return place

    def only_start(self) -> dict[int, Number] | None:
        """If there is one slice, and host code knows where."""
        is_one = all(count == 1 for count in self.counts) and not self.batches
        is_known = self.indices.numbers or not self.started
        return self.starts([0] * len(self.counts)) if is_one and is_known else None


def _gather(step: Step, array: Array, indices: Array, given: Array | None = None) -> Array:
    attributes = Attributes(step)
    names = """offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims
    start_index_map"""
    slices = _Slices.of(indices, array, attributes.fields("dimension_numbers"), names)
    sizes = attributes.integers("slice_sizes") if given is None else sizes_in(given)
    _require_room(array, sizes)
    sizes = [1 if a in (*slices.dropped, *slices.batches) else n for a, n in enumerate(sizes)]
    require(0 not in array.shape, "its operand has no elements")

    def start(axis: int, number: Number) -> Size:
        return _clamped(number, sizes[axis], array.shape[axis])

    if (starts := slices.only_start()) is not None:
        corner = [start(a, starts[a]) if a in starts else 0 for a in range(array.rank)]
        return reshape(cut(array, corner, sizes), slices.shape(sizes))
    return generate(slices.shape(sizes), lambda *at: array.at(*slices.place(at, start)))


def _index_select(step: Step, array: Array, indices: Array) -> Array:
    """As `numpy.take`, but the first axes of both may be batches."""
    axis, batches = map(Attributes(step).integer, ("dim", "batch_dims"))
    axis, batches = axis + array.rank * (axis < 0), batches + indices.rank * (batches < 0)
    require_axes([axis], array.rank)
    require(0 <= batches <= min(axis, indices.rank), "its batches must come before its dim")
    common_shape(array.shape[:batches], indices.shape[:batches])
    _require_room(array, replaced([0] * array.rank, axis, 1))
    end = axis + indices.rank - batches

    def element(*at: Number) -> Number:
        place = _clamped(indices.at(*at[:batches], *at[axis:end]), 1, array.shape[axis])
        return array.at(*at[:axis], place, *at[end:])

    shape = *array.shape[:axis], *indices.shape[batches:], *array.shape[axis + 1 :]
    return generate(shape, element)


def _scatter(step: Step, *operands: Array) -> list[Array]:
    count, attributes, region = len(operands) // 2, Attributes(step), step.op.regions[0]
    indices, types = operands[count], [item_of(each.type) for each in step.op.results]
    arrays, updates = (
        [astype(*pair) for pair in zip(part, types, strict=True)]
        for part in (operands[:count], operands[count + 1 :])
    )
    room, shape = (common_shape(*(x.shape for x in part)) for part in (arrays, updates))
    names = """update_window_dims inserted_window_dims input_batching_dims
    scatter_indices_batching_dims scatter_dims_to_operand_dims"""
    slices = _Slices.of(indices, arrays[0], attributes.fields("scatter_dimension_numbers"), names)
    common_shape(slices.counts, without(shape, slices.window_axes))
    kept = without(range(len(room)), [*slices.dropped, *slices.batches])
    windows = {axis: shape[own] for axis, own in zip(kept, slices.window_axes, strict=True)}
    _require_room(arrays[0], sizes := [windows.get(axis, 1) for axis in range(len(room))])
    overwrites = tuple(terminator_of(region).operands) == region.block.args[count:]
    combine = None if overwrites else step.on_numbers(region)

    if (corner := _constant_corner(slices, sizes, room)) is not None:  # As `x.at[1:-1].set(y)`.
        parts = [reshape(each, sizes) for each in updates]
        if combine:
            parts = apply_all(combine, *(cut(x, corner, sizes) for x in arrays), *parts)
        return [paste(x, part, corner) for x, part in zip(arrays, parts, strict=True)]

    def start(axis: int, number: Number) -> Size:
        """One that is far outside is brought near, lest the sum overflow."""
        near = to_index(number)
        return near if sizes[axis] == 1 else clamp(near, 0 - sizes[axis], room[axis])

    def update(*at: Number) -> Any:
        place: Any = slices.place(at, start)
        tests = [t for a in slices.started for t in (place[a] >= 0, place[a] < room[a])]
        return every(tests), place, [each.at(*at) for each in updates]

    is_unique = attributes.flag("unique_indices") or all(n == 1 for n in slices.counts)
    return scatter(arrays, shape, update, combine, is_unique=is_unique)


def _constant_corner(
    slices: _Slices, sizes: Sequence[Size], room: Sequence[Size]
) -> list[Size] | None:
    """Of a scatter's one slice, if that surely lies inside."""
    if (starts := slices.only_start()) is None:
        return None
    corner: list[Size] = [0] * len(room)
    for axis, number in starts.items():
        start, last = to_index(number).known, room[axis] - sizes[axis]
        if start != 0 and not (isinstance(last, int) and start in range(last + 1)):
            return None
        corner[axis] = start
    return corner


RULES: dict[str, Rule] = {
    **dict.fromkeys(("gather", "dynamic_gather"), _gather),
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "scatter": _scatter,
    "torch_index_select": _index_select,
}
