"""Pools, resizing and FFTs, over the height and the width of each image of a batch."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from kernelpad.frameworks.arrays import (
    Array,
    astype,
    at_least,
    common_shape,
    full,
    generate,
    position,
    tabulate,
    whole,
)
from kernelpad.frameworks.conversions import convert, widened
from kernelpad.frameworks.numbers import (
    Kind,
    Number,
    Size,
    clamp,
    constant,
    here,
    index,
    kind_of,
    maximum,
    minimum,
    select,
)
from kernelpad.frameworks.products import Window, reduce_windows
from kernelpad.frameworks.shapes import cut_axis
from kernelpad.frameworks.tosa.products import centred
from kernelpad.frameworks.tosa.reductions import far_end
from kernelpad.frameworks.tosa.scaling import apply_scale, saturate
from kernelpad.frameworks.tosa.settings import Settings, accumulator, require_ranks
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require
from kernelpad.tensors.algorithms import add_fft


def _windows(settings: Settings, image: Array) -> list[Window]:
    require_ranks([image], [4])
    sizes, strides = (settings.constants(name, 2) for name in ("kernel", "stride"))
    margins = settings.pairs("pad", 2)
    for size, margin in zip(sizes, margins, strict=True):
        require(0 <= min(margin) <= max(margin) < size, "its padding must be less than its kernel")
    return [
        Window(),
        *(Window(*each) for each in zip(sizes, strides, margins, strict=True)),
        Window(),
    ]


def _max_pool(step: Step, image: Array) -> Array:
    settings = Settings(step)
    start = far_end(settings, "max", image.type)
    return reduce_windows([image], _windows(settings, image), [start], settings.extreme("max"))[0]


def _average_pool(
    step: Step, image: Array, old: Array | None = None, new: Array | None = None
) -> Array:
    """The padding does not count."""
    settings, wide = Settings(step), accumulator(image.type)
    windows = _windows(settings, image)
    terms = astype(centred(image, settings.zero_point("input_zp", old)), wide)
    [sums] = reduce_windows([terms], windows, [full((), constant(0, wide))], operator.add)

    def covered(axis: int) -> Number:
        window = windows[axis]
        if window.margin == (0, 0):
            return index(window.size)
        start = position(axis) * window.stride - window.margin[0]
        return minimum(start + window.size, image.shape[axis]) - maximum(start, 0)

    def average(sum: Number, zero: Number) -> Number:
        count = convert(covered(1) * covered(2), i32)
        if sum.kind is Kind.FLOAT:
            return convert(sum / convert(count, wide), image.type)
        bits = convert(32 - (count - 1).apply("ctlz"), i64)
        multiplier = (bits.like((1 << 30) + 1) << bits) / convert(count, i64)
        mean = apply_scale(sum, multiplier, bits + 30, rounds_twice=False)
        return saturate(mean + convert(zero, i64), image.type)

    zero = settings.zero_point("output_zp", new)
    return tabulate(sums.shape, [whole(sums), whole(zero)], average)[0]


class _Sampling(NamedTuple):
    """Along one axis, point `n` of the result lies at `(n * step + offset) / unit` of the image."""

    size: Size
    unit: int
    step: int
    offset: int

    def around(self, point: Number) -> tuple[Number, Number, Number]:
        """The places on either side, and how many parts of a unit it lies past the first."""
        shifted = point * self.step + (self.offset + self.unit)  # So that it is not negative.
        after, last = shifted // self.unit, self.size - 1
        return clamp(after - 1, 0, last), minimum(after, last), shifted % self.unit


def _resize(step: Step, image: Array, *given: Array) -> Array:
    require_ranks([image], [4])
    settings = Settings(step)
    is_linear = settings.word("mode", ("NEAREST_NEIGHBOR", "BILINEAR")) == "BILINEAR"
    lists = zip(("scale", "offset", "border"), (4, 2, 2), given or [None] * 3, strict=True)
    scale, offset, border = (settings.constants(*each) for each in lists)
    axes = [
        _Sampling(image.shape[n + 1], scale[2 * n], scale[2 * n + 1], offset[n]) for n in (0, 1)
    ]
    require(min(scale) > 0, "its scale must be positive")
    require(all(axis.offset >= -axis.unit for axis in axes), "its offset is over a whole step")
    sizes = [
        at_least((axis.size - 1) * axis.unit - axis.offset + extra + axis.step, 0) // axis.step
        for axis, extra in zip(axes, border, strict=True)
    ]
    image, wide = Array.of(image.as_tensor(), image.type, image.shape), widened(step.type)

    def nearest(n: Number, y: Number, x: Number, c: Number) -> Number:
        sides = zip(axes, (axes[0].around(y), axes[1].around(x)), strict=True)
        places = (select(past * 2 >= axis.unit, b, a) for axis, (a, b, past) in sides)
        return convert(image.at(n, *places, c), step.type)

    def weighted(axis: _Sampling, point: Number) -> list[tuple[Number, Number]]:
        """Integers are left scaled by the unit."""
        before, after, past = axis.around(point)
        if (weight := convert(past, wide)).kind is Kind.FLOAT:
            return [(before, 1 - (weight := weight / axis.unit)), (after, weight)]
        return [(before, axis.unit - weight), (after, weight)]

    def linear(n: Number, y: Number, x: Number, c: Number) -> Number:
        rows, columns = weighted(axes[0], y), weighted(axes[1], x)
        terms = [convert(image.at(n, i, j, c), wide) * u * v for i, u in rows for j, v in columns]
        return convert(sum(terms[1:], terms[0]), step.type)

    return generate([image.shape[0], *sizes, image.shape[3]], linear if is_linear else nearest)


def _transform(real: Array, imaginary: Array) -> list[Array]:
    require_ranks([real, imaginary], [3, 3])
    require(kind_of(real.type) is Kind.FLOAT, f"it needs floats, not {real.type}")
    require(all(isinstance(n, int) for n in real.shape[1:]), "its height and width must be static")
    require(real.type == imaginary.type, f"it cannot mix {real.type} and {imaginary.type}")
    shape, wide = common_shape(real.shape, imaginary.shape), widened(real.type)
    parts: Sequence[SSAValue] = [astype(part, wide).as_tensor() for part in (real, imaginary)]
    for axis in (2, 1):
        parts = add_fft(here(), parts[0], parts[1], axis, inverse=False)
    return [astype(Array.of(part, wide, shape), real.type) for part in parts]


def _fft(step: Step, *parts: Array) -> list[Array]:
    """The inverse is not divided by the count, so it is the transform with its parts swapped."""
    order = -1 if Settings(step).flag("inverse") else 1
    return _transform(*parts[::order])[::order]


def _real_fft(_: Step, real: Array) -> list[Array]:
    parts = _transform(real, full(real.shape, constant(0, real.type)))
    return [cut_axis(part, 2, 0, real.shape[2] // 2 + 1) for part in parts]


RULES: dict[str, Rule] = {
    "avg_pool2d": _average_pool,
    "fft2d": _fft,
    "max_pool2d": _max_pool,
    "resize": _resize,
    "rfft2d": _real_fft,
}
