"""Constants, and the ops that only move elements."""

import math

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, i1

from kernelpad.frameworks.algorithms import scatter
from kernelpad.frameworks.arrays import (
    Array,
    astype,
    common_shape,
    common_size,
    dimensions,
    from_attribute,
    position,
    tabulate,
)
from kernelpad.frameworks.conversions import to_index
from kernelpad.frameworks.numbers import Number, Size, constant
from kernelpad.frameworks.shapes import (
    broadcast,
    concatenate,
    cut,
    pad,
    replaced,
    reshape,
    reverse,
    transpose,
    without,
)
from kernelpad.frameworks.tosa.settings import Settings, require_ranks, single
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.shaped import require

_REST = -1  # As a size, whatever is left.


def _constant(step: Step) -> Array:
    settings, kinds = Settings(step), (DenseIntOrFPElementsAttr, SplatAttr)
    name = "value" if "value" in settings else "values"
    return from_attribute(settings.get(name, *kinds, noun="dense<...>"))


def _reshape(step: Step, array: Array, sizes: Array | None = None) -> Array:
    shape = Settings(step).sizes("new_shape", sizes)
    if _REST in shape:
        others = math.prod(without(shape, [axis := shape.index(_REST)]))
        require(others != 0, "a size of -1 cannot stand beside one of 0")
        shape = replaced(shape, axis, _quotient(array, others))
    require(all(n >= 0 for n in shape if isinstance(n, int)), "only one size may be -1")
    return reshape(array, shape)


def _quotient(array: Array, divisor: Size) -> Size:
    """Of its count. An open size that passes through stays the same value."""
    fixed = math.prod(size for size in array.shape if isinstance(size, int))
    if isinstance(divisor, int) and fixed % divisor == 0:
        return math.prod(
            (size for size in array.shape if isinstance(size, Number)), start=fixed // divisor
        )
    return array.count // divisor


def _slice(step: Step, array: Array, *given: Array) -> Array:
    settings = Settings(step)
    starts, sizes = (
        settings.sizes(name, operand, array.rank)
        for name, operand in zip(("start", "size"), given or (None, None), strict=True)
    )
    axes = zip(starts, sizes, array.shape, strict=True)
    return cut(array, starts, [room - start if n == _REST else n for start, n, room in axes])


def _pad(step: Step, array: Array, padding: Array, filler: Array | None = None) -> Array:
    settings = Settings(step)
    ends = settings.sizes("padding", padding, 2 * array.rank)
    require(all(n >= 0 for n in ends if isinstance(n, int)), "its padding must not be negative")
    if filler is None:
        filler = astype(settings.zero_point("input_zp", None), array.type)
    return pad(array, single(filler, "pad_const"), [*zip(ends[::2], ends[1::2], strict=True)])


def _tile(step: Step, array: Array, given: Array | None = None) -> Array:
    multiples = Settings(step).sizes("multiples", given, array.rank)
    require(all(n > 0 for n in multiples if isinstance(n, int)), "its multiples must be positive")
    spread: list[Size] = []
    axes = []
    for count, size in zip(multiples, array.shape, strict=True):
        spread += [size] if count == 1 else [count, size]
        axes.append(len(spread) - 1)
    shape = [size * count for count, size in zip(multiples, array.shape, strict=True)]
    return reshape(broadcast(array, spread, axes), shape)


def _transpose(step: Step, array: Array, order: Array | None = None) -> Array:
    return transpose(array, Settings(step).constants("perms", array.rank, order))


def _gather(_: Step, values: Array, places: Array) -> Array:
    require_ranks([values, places], [3, 2])
    shape = common_size(values.shape[0], places.shape[0]), places.shape[1], values.shape[2]

    def element(place: Number) -> Number:
        return values.at(position(0), to_index(place), position(2))

    values = Array.of(values.as_tensor(), values.type, values.shape)
    return tabulate(shape, [(places, dimensions(2))], element)[0]


def _scatter(step: Step, values: Array, places: Array, updates: Array) -> Array:
    require_ranks([values, places, updates], [3, 2, 3])
    require(values.type == updates.type, f"it cannot put {updates.type} among {values.type}")
    batch, count = common_shape(places.shape, updates.shape[:2])
    batch, width = common_shape((batch, updates.shape[2]), values.shape[::2])

    def update(n: Number, w: Number, c: Number) -> tuple[Number, list[Size], list[Number]]:
        return constant(1, i1), [n, to_index(places.at(n, w)), c], [updates.at(n, w, c)]

    return scatter([values], (batch, count, width), update, None, is_unique=False)[0]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("const", "const_shape"), _constant),
    "concat": lambda step, *arrays: concatenate(arrays, Settings(step).axis(arrays[0])),
    "gather": _gather,
    "identity": lambda _, array: array,
    "pad": _pad,
    "reshape": _reshape,
    "reverse": lambda step, array: reverse(array, [Settings(step).axis(array)]),
    "scatter": _scatter,
    "slice": _slice,
    "tile": _tile,
    "transpose": _transpose,
}
