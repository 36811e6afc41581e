"""Moves elements: broadcasts, transposes, reshapes, slices and pads. Fusion folds them all."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, i64

from kernelpad.frameworks.arrays import (
    MAX_LISTED,
    Array,
    at_least,
    common_shape,
    common_size,
    dimensions,
    full,
    generate,
    is_same_size,
    listing,
    tabulate,
    tensor_type,
)
from kernelpad.frameworks.numbers import (
    Kind,
    Number,
    Size,
    building,
    either,
    every,
    here,
    index,
    kind_of,
    raw,
    select,
)
from kernelpad.ir.dialects.shaped import dynamic_part, integer_array, require
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp, InsertSliceOp, PadOp
from kernelpad.ir.types import INDEX
from kernelpad.tensors.arrays import reshaped

Margin = tuple[Size, Size]  # Before and after. A negative one cuts.


def require_axes(axes: Sequence[int], rank: int) -> None:
    is_valid = len({*axes}) == len(axes) and all(axis in range(rank) for axis in axes)
    require(is_valid, f"{list(axes)} must be different axes of an array that has {rank}")


def replaced(items: Sequence[Any], axis: int, item: Any) -> list[Any]:
    return [*items[:axis], item, *items[axis + 1 :]]


def without(items: Sequence[Any], axes: Sequence[int]) -> list[Any]:
    return [item for axis, item in enumerate(items) if axis not in axes]


def _view(array: Array, shape: Sequence[Size], places: Sequence[int | None]) -> Array:
    """Each axis of the array follows the new one in `places`, or stays at 0."""
    if array.is_uniform:
        return full(shape, array.at(*[0] * array.rank))
    moved = [place for place, size in zip(places, array.shape, strict=True) if size != 1]
    keeps_order = bool(array.numbers) and math.prod(shape) == array.count
    keeps_order = keeps_order and moved == sorted(moved, key=lambda place: place or 0)
    if array.tensor is None and not keeps_order:
        array = Array.of(array.as_tensor(), array.type, array.shape)
    axes = tuple(None if axis is None else places[axis] for axis in array.axes)
    return Array(tuple(shape), array.type, array.tensor, axes, array.numbers * keeps_order)


def broadcast(array: Array, shape: Sequence[Size], axes: Sequence[int] | None = None) -> Array:
    """`axes` says where each of the array's goes. By default they are the last."""
    if axes is None:
        axes = range(len(shape) - array.rank, len(shape))
    require_axes(axes, len(shape))
    pairs = [*zip(array.shape, axes, strict=True)]
    for size, axis in pairs:
        if isinstance(size, int) and size != 1:
            shape = replaced(shape, axis, common_size(size, shape[axis]))
    if array.is_uniform or all(n == 1 or is_same_size(n, shape[axis]) for n, axis in pairs):
        return _view(array, shape, [None if size == 1 else axis for size, axis in pairs])

    def place(size: Size, wanted: Size, at: Number) -> Size:
        return at if is_same_size(size, wanted) else select(index(size).equals(1), 0, at)

    for size, axis in pairs:  # Only the run knows whether these stretch.
        if isinstance(size, Number) and not is_same_size(size, shape[axis]):
            common_size(select(size.equals(1), shape[axis], size), shape[axis])
    return generate(shape, lambda *at: array.at(*(place(n, shape[a], at[a]) for n, a in pairs)))


def broadcast_together(*arrays: Array) -> list[Array]:
    """By NumPy's rule."""
    rank = max(each.rank for each in arrays)
    shape: list[Size] = [1] * rank
    for array in arrays:
        for axis, size in enumerate(array.shape, start=rank - array.rank):
            old = shape[axis]
            if old == 1 or (isinstance(size, int) and size != 1):
                shape[axis] = size
            elif isinstance(old, Number) and size != 1 and not is_same_size(old, size):
                shape[axis] = select(old.equals(1), size, old)
    return [broadcast(each, shape) for each in arrays]


def transpose(array: Array, order: Sequence[int]) -> Array:
    require_axes(order, array.rank)
    places = [list(order).index(axis) for axis in range(array.rank)]
    return _view(array, [array.shape[axis] for axis in order], places)


def reshape(array: Array, shape: Sequence[Size]) -> Array:
    old, new = ([axis for axis, n in enumerate(each) if n != 1] for each in (array.shape, shape))
    if len(old) == len(new) and all(
        is_same_size(array.shape[a], shape[b]) for a, b in zip(old, new, strict=True)
    ):
        places = dict(zip(old, new, strict=True))
        return _view(array, shape, [*map(places.get, range(array.rank))])
    common_size(array.count, math.prod(shape))
    if array.numbers and (array.is_uniform or array.tensor is None):
        return Array(tuple(shape), array.type, numbers=array.numbers)
    tensor = reshaped(here(), array.as_tensor(), [*map(raw, shape)])
    return replace(Array.of(tensor, array.type, shape), numbers=array.numbers)


def reverse(array: Array, axes: Sequence[int]) -> Array:
    require_axes(axes, array.rank)
    last = {axis: array.shape[axis] - 1 for axis in axes if array.shape[axis] != 1}
    if array.is_uniform or not last:
        return array
    if all(isinstance(each, int) for each in last.values()):
        ends: Any = last
        at = [d * -1 + ends[a] if a in last else d for a, d in enumerate(dimensions(array.rank))]
        return tabulate(array.shape, [(array, at)], lambda x: x)[0]
    return generate(
        array.shape,
        lambda *at: array.at(*(last[a] - i if a in last else i for a, i in enumerate(at))),
    )


def _slice(starts: Sequence[Size], sizes: Sequence[Size], steps: Sequence[Size] | None) -> Any:
    return [[*map(raw, part)] for part in (starts, sizes, steps or [1] * len(sizes))]


def cut(
    array: Array,
    starts: Sequence[Size],
    sizes: Sequence[Size],
    steps: Sequence[Size] | None = None,
) -> Array:
    steps = steps or [1] * array.rank
    for start, size, step, room in zip(starts, sizes, steps, array.shape, strict=True):
        if isinstance(start, int) and isinstance(size, int) and isinstance(step, int):
            end = start + (size - 1) * step if size else start - 1
            is_inside = min(start, size, step - 1) >= 0 and (isinstance(room, Number) or end < room)
            require(is_inside, "its slice lies outside its operand")
    if array.is_uniform:
        return full(sizes, array.at(*[0] * array.rank))
    if tuple(sizes) == array.shape and all(start == 0 for start in starts):
        return array
    if array.numbers and all(size == 1 for size in sizes):
        return full(sizes, array.at(*starts))
    type = tensor_type(array.type, sizes)
    op = ExtractSliceOp.of(array.as_tensor(), _slice(starts, sizes, steps), type)
    return Array.of(here().insert(op).result, array.type, sizes)


def cut_axis(array: Array, axis: int, start: Size, size: Size) -> Array:
    return cut(array, replaced([0] * array.rank, axis, start), replaced(array.shape, axis, size))


def paste(array: Array, part: Array, starts: Sequence[Size]) -> Array:
    """In place, if nothing else wants the old array."""
    require(part.type == array.type, f"it cannot put {part.type} among {array.type}")
    if 0 in part.shape or part.shape == array.shape:
        return array if 0 in part.shape else part
    op = InsertSliceOp.of(part.as_tensor(), array.as_tensor(), _slice(starts, part.shape, None))
    return Array.of(here().insert(op).result, array.type, array.shape)


def concatenate(arrays: Sequence[Array], axis: int) -> Array:
    first = arrays[0]
    require_axes([axis], first.rank)
    require(all(each.type == first.type for each in arrays), "its operands differ in type")
    others = common_shape(*(replaced(each.shape, axis, 0) for each in arrays))
    shape = replaced(others, axis, sum(each.shape[axis] for each in arrays))
    arrays = [each for each in arrays if each.shape[axis] != 0] or [first]
    if len(arrays) == 1:
        return arrays[0]
    is_short = isinstance(count := math.prod(shape), int) and count <= MAX_LISTED
    if is_short and math.prod(shape[:axis]) == 1 and all(map(_is_list, arrays)):
        return listing(shape, [number for each in arrays for number in each.elements()])
    parts, type = [each.as_tensor() for each in arrays], tensor_type(first.type, shape)
    op = here().op("tensor.concat", parts, [type], dim=IntegerAttr(axis, i64))
    return Array.of(op.results[0], first.type, shape)


def _is_list(array: Array) -> bool:
    return len(array.numbers) == array.count and kind_of(array.type) > Kind.COMPLEX


def dilated(size: Size, factor: Size) -> Size:
    """The length of so many elements that stand `factor` apart."""
    return size if factor == 1 else at_least((size - 1) * factor + 1, 0)


def pad(
    array: Array, filler: Array, margins: Sequence[Margin], spacing: Sequence[Size] | None = None
) -> Array:
    """`filler` has no axes. With `spacing`, the elements stand so far apart."""
    require(filler.type == array.type, f"it cannot pad {array.type} with {filler.type}")
    spacing = spacing or [1] * array.rank
    axes = [*zip(array.shape, margins, spacing, strict=True)]
    shape = [low + dilated(size, step) + high for size, (low, high), step in axes]
    require(all(n >= 0 for n in shape if isinstance(n, int)), "it cuts more than there is")
    require(all(n > 0 for n in spacing if isinstance(n, int)), "its spacing must be positive")
    if 0 in (*array.shape, *shape):
        return broadcast(filler, shape)
    ends: list[Any] = [end for margin in margins for end in margin]
    if any(step != 1 for step in spacing) or not all(isinstance(end, int) for end in ends):
        return generate(shape, lambda *at: _spread(array, filler, axes, at))
    lows, highs = ([max(0, end) for end in part] for part in (ends[::2], ends[1::2]))
    if any((*lows, *highs)):
        array = _padded(array, filler, lows, highs)
    return cut(array, [max(0, -low) for low in ends[::2]], shape)


def _padded(array: Array, filler: Array, lows: Sequence[int], highs: Sequence[int]) -> Array:
    shape = [low + size + high for low, size, high in zip(lows, array.shape, highs, strict=True)]
    with building(here().inside(*[INDEX] * array.rank)) as inner:
        inner.op("tensor.yield", [filler.at().value])
    op = PadOp.build(
        operands=[array.as_tensor(), dynamic_part(lows), dynamic_part(highs)],
        properties={"static_low": integer_array(lows), "static_high": integer_array(highs)},
        result_types=[tensor_type(array.type, shape)],
        regions=[[inner.block]],
    )
    return Array.of(here().insert(op).result, array.type, shape)


def _spread(
    array: Array, filler: Array, axes: Sequence[tuple[Size, Margin, Size]], at: Sequence[Number]
) -> Number:
    tests, indices = [], []
    for (size, (low, high), step), place in zip(axes, at, strict=True):
        place -= low
        if (low, high) != (0, 0):
            tests += [place >= 0, place < dilated(size, step)]
        if step != 1:
            tests.append((place % step).equals(0))
        indices.append(place // step)
    return either(every(tests), lambda: array.at(*indices), filler.at)
