"""Arithmetic on shapes, each of which is a short list that host code keeps."""

import operator
from collections.abc import Callable

from xdsl.dialects.builtin import i64

from kernelpad.frameworks.arrays import Array, full, listing
from kernelpad.frameworks.conversions import convert
from kernelpad.frameworks.numbers import Number, index, maximum, minimum
from kernelpad.frameworks.tosa.settings import Settings, single
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.types import INDEX


def _bit_length(x: Number) -> Number:
    return 64 - convert(convert(x, i64).apply("ctlz"), INDEX)


_FUNCTIONS: dict[str, Callable[..., Number]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "mod": operator.mod,
    "max": maximum,
    "min": minimum,
    "div_floor": operator.floordiv,
    "div_ceil": lambda a, b: (a + b - 1) // b,
    "exp2": lambda x: x.like(1) << x,
    "log2_floor": lambda x: _bit_length(x) - 1,
    "log2_ceil": lambda x: _bit_length(x - 1),
}


def _shape(sizes: list[Number]) -> Array:
    return listing([len(sizes)], sizes) if sizes else full([0], index(0))


def _pointwise(function: Callable[..., Number]) -> Rule:
    return lambda _, *shapes: _shape(
        [function(*sizes) for sizes in zip(*map(Array.elements, shapes), strict=True)]
    )


def _slice(_: Step, shape: Array, *bounds: Array) -> Array:
    sizes, (start, count) = shape.elements(), (single(each, "range").at().known for each in bounds)
    is_inside = None not in (start, count) and 0 <= start <= start + count <= len(sizes)
    require(is_inside, "its range must be constant, and inside the shape")
    return _shape(sizes[start : start + count])


RULES: dict[str, Rule] = {
    **{f"{name}_shape": _pointwise(function) for name, function in _FUNCTIONS.items()},
    "concat_shape": lambda _, *shapes: _shape([n for shape in shapes for n in shape.elements()]),
    "dim": lambda step, array: _shape([index(array.shape[Settings(step).axis(array)])]),
    "slice_shape": _slice,
}
