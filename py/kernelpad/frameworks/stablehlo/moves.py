"""Constants, and the ops that move elements to places that the shapes alone decide."""

from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, i32

from kernelpad.frameworks.arrays import Array, from_attribute, full, iota, sizes_in
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import convert
from kernelpad.frameworks.numbers import Size, index
from kernelpad.frameworks.shapes import (
    broadcast,
    concatenate,
    cut,
    pad,
    require_axes,
    reshape,
    reverse,
    transpose,
)
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.types import shape_of


def result_shape(step: Step, given: Array | None = None, result: int = 0) -> list[Size]:
    """The sizes of the result's type. The dynamic form of an op gives the open ones in an array."""
    declared: Any = shape_of(step.op.results[result].type)
    require(given or None not in declared, "its result must have a static shape")
    pairs = zip(sizes_in(given) if given else declared, declared, strict=True)
    return [size if fixed is None else fixed for size, fixed in pairs]


def _constant(step: Step) -> Array:
    kinds = DenseIntOrFPElementsAttr, SplatAttr
    return from_attribute(Attributes(step).get("value", *kinds, noun="dense<...>"))


def _iota(step: Step, sizes: Array | None = None) -> Array:
    shape, axis = result_shape(step, sizes), Attributes(step).integer("iota_dimension")
    require_axes([axis], len(shape))
    return iota(shape, axis, step.type)


def _size(step: Step, array: Array) -> Array:
    require_axes([axis := Attributes(step).integer("dimension")], array.rank)
    return full((), convert(index(array.shape[axis]), i32))


def _broadcast_in_dim(step: Step, array: Array, sizes: Array | None = None) -> Array:
    axes = Attributes(step).integers("broadcast_dimensions")
    return broadcast(array, result_shape(step, sizes), axes)


def _broadcast(step: Step, array: Array) -> Array:
    return broadcast(array, [*Attributes(step).integers("broadcast_sizes"), *array.shape])


def _reshape(step: Step, array: Array, sizes: Array | None = None) -> Array:
    return reshape(array, result_shape(step, sizes))


def _lists(step: Step, given: tuple[Array, ...], *names: str) -> list[list[Size]]:
    """From the operands of an op's dynamic form, or else from its attributes."""
    return [*map(sizes_in, given)] or [[*Attributes(step).integers(name)] for name in names]


def _slice(step: Step, array: Array, *given: Array) -> Array:
    starts, limits, steps = _lists(step, given, "start_indices", "limit_indices", "strides")
    require(all(n > 0 for n in steps if isinstance(n, int)), "its strides must be positive")
    sizes = [(b - a + (n - 1)) // n for a, b, n in zip(starts, limits, steps, strict=True)]
    return cut(array, starts, sizes, steps)


def _pad(step: Step, array: Array, filler: Array, *given: Array) -> Array:
    names = "edge_padding_low", "edge_padding_high", "interior_padding"
    lows, highs, gaps = _lists(step, given, *names)
    require(filler.rank == 0, "its padding value must have no axes")
    return pad(array, filler, [*zip(lows, highs, strict=True)], [gap + 1 for gap in gaps])


RULES: dict[str, Rule] = {
    **dict.fromkeys(("constant", "chlo.constant"), _constant),
    **dict.fromkeys(("iota", "dynamic_iota"), _iota),
    **dict.fromkeys(("broadcast_in_dim", "dynamic_broadcast_in_dim"), _broadcast_in_dim),
    **dict.fromkeys(("reshape", "dynamic_reshape"), _reshape),
    **dict.fromkeys(("slice", "real_dynamic_slice"), _slice),
    **dict.fromkeys(("pad", "dynamic_pad"), _pad),
    "broadcast": _broadcast,
    "concatenate": lambda step, *xs: concatenate(xs, Attributes(step).integer("dimension")),
    "get_dimension_size": _size,
    "reverse": lambda step, x: reverse(x, Attributes(step).integers("dimensions")),
    "transpose": lambda step, x: transpose(x, Attributes(step).integers("permutation")),
}
