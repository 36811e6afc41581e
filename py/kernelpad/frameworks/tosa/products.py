"""Matrix products and convolutions. Each factor is first moved by its zero point."""

from collections.abc import Sequence
from typing import cast

from kernelpad.frameworks.arrays import Array, apply, common_size
from kernelpad.frameworks.conversions import convert
from kernelpad.frameworks.numbers import Kind, Size, kind_of
from kernelpad.frameworks.products import Window, contract, convolve
from kernelpad.frameworks.shapes import broadcast, reshape, reverse, transpose
from kernelpad.frameworks.tosa.settings import Settings, accumulator, is_zero, require_ranks
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require

_ZERO_POINTS = ("input_zp", "weight_zp")


def centred(array: Array, zero: Array) -> Array:
    if is_zero(zero):
        return array
    wide = accumulator(array.type)
    return apply(lambda x, zero: convert(x, wide) - convert(zero, wide), array, zero)


def _factors(
    step: Step, arrays: Sequence[Array], zeros: Sequence[Array], names: Sequence[str]
) -> list[Array]:
    are_floats = {kind_of(type) is Kind.FLOAT for type in (step.type, *(x.type for x in arrays))}
    require(len(are_floats) == 1, "it cannot mix floats and integers")
    given = zip(arrays, names, zeros or (None, None), strict=True)
    return [centred(array, Settings(step).zero_point(name, zero)) for array, name, zero in given]


def _biased(step: Step, sums: Array, bias: Array) -> Array:
    require_ranks([bias], [1])
    bias = broadcast(bias, sums.shape)
    return apply(lambda x, b: convert(x + convert(b, x.type), step.type), sums, bias)


def _matmul(step: Step, a: Array, b: Array, *zeros: Array) -> Array:
    require_ranks([a, b], [3, 3])
    a, b = _factors(step, (a, b), zeros, ("a_zp", "b_zp"))
    return contract([(a, "nhc"), (b, "ncw")], "nhw", step.type)


def _fully_connected(step: Step, array: Array, weights: Array, bias: Array) -> Array:
    require_ranks([array, weights], [2, 2])
    array, weights = _factors(step, (array, weights), (), _ZERO_POINTS)
    sums = contract([(array, "ni"), (weights, "oi")], "no", accumulator(step.type))
    return _biased(step, sums, bias)


def _windows(step: Step, sizes: Sequence[Size]) -> list[Window]:
    settings, count = Settings(step), len(sizes)
    strides, dilations = (settings.constants(name, count) for name in ("stride", "dilation"))
    margins = settings.pairs("pad", count)
    require(min(map(min, margins)) >= 0, "its padding must not be negative")
    return [Window(*each) for each in zip(sizes, strides, margins, dilations, strict=True)]


def _convolve(
    step: Step, image: Array, kernel: Array, windows: list[Window], groups: int = 1
) -> Array:
    """The kernel's outputs come first, and its inputs last."""
    axes = range(len(windows))
    layouts = ["b", *axes, "f"], ["o", *axes, "i"], ["b", *axes, "f"]
    return convolve(image, kernel, layouts, windows, accumulator(step.type), groups)


def _convolution(step: Step, image: Array, kernel: Array, bias: Array, *zeros: Array) -> Array:
    require_ranks([image, kernel], [5 if step.op.name == "tosa.conv3d" else 4] * 2)
    image, kernel = _factors(step, (image, kernel), zeros, _ZERO_POINTS)
    return _biased(step, _convolve(step, image, kernel, _windows(step, kernel.shape[1:-1])), bias)


def _depthwise(step: Step, image: Array, kernel: Array, bias: Array, *zeros: Array) -> Array:
    require_ranks([image, kernel], [4, 4])
    image, kernel = _factors(step, (image, kernel), zeros, _ZERO_POINTS)
    *sizes, channels, multiplier = kernel.shape
    groups = common_size(image.shape[3], channels)
    require(isinstance(groups, int), "its count of channels must be static")
    kernel = transpose(reshape(kernel, [*sizes, 1, groups * multiplier]), [3, 0, 1, 2])
    sums = _convolve(step, image, kernel, _windows(step, sizes), cast(int, groups))
    return _biased(step, sums, bias)


def _transposed(step: Step, image: Array, kernel: Array, bias: Array, *zeros: Array) -> Array:
    """A convolution of the spread image with the mirrored kernel."""
    require_ranks([image, kernel], [4, 4])
    image, kernel = _factors(step, (image, kernel), zeros, _ZERO_POINTS)
    settings = Settings(step)
    axes = zip(
        kernel.shape[1:3],
        settings.constants("stride", 2),
        settings.pairs("out_pad", 2),
        strict=True,
    )
    windows = [
        Window(size, margin=(size - 1 + low, size - 1 + high), spacing=stride)
        for size, stride, (low, high) in axes
    ]
    return _biased(step, _convolve(step, image, reverse(kernel, [1, 2]), windows), bias)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("conv2d", "conv3d"), _convolution),
    "depthwise_conv2d": _depthwise,
    "fully_connected": _fully_connected,
    "matmul": _matmul,
    "transpose_conv2d": _transposed,
}
