"""Dot products and convolutions."""

import re

from xdsl.dialects.builtin import bf16, f16

from kernelpad.frameworks.arrays import (
    Array,
    astype,
    full,
    sizes_in,
)
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.numbers import constant
from kernelpad.frameworks.products import (
    contract,
    convolve,
)
from kernelpad.frameworks.shapes import require_axes, reverse, without
from kernelpad.frameworks.stablehlo.reductions import windows_of
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require

_ROUNDED = {"f16": f16, "bf16": bf16}
_LAYOUTS = re.compile(r"\[(.*)\]\s*x\s*\[(.*)\]\s*->\s*\[(.*)\]", re.DOTALL)


def _dot_general(step: Step, a: Array, b: Array) -> Array:
    numbers = Attributes(step).fields("dot_dimension_numbers")
    algorithm = Attributes(step).fields("algorithm").words
    factors, free, counts = [], [], set()
    for side, array in (("lhs", a), ("rhs", b)):
        batch, summed = (
            numbers.integers(f"{side}_{k}_dimensions") for k in ("batching", "contracting")
        )
        require_axes([*batch, *summed], array.rank)
        shared = {axis: at for at, axis in enumerate([*batch, *summed])}
        labels = [shared.get(axis, (side, axis)) for axis in range(array.rank)]
        rounded = _ROUNDED.get(algorithm.get(f"{side}_precision_type", ""))
        if rounded and algorithm.get("num_primitive_operations") == "1":
            array = astype(array, rounded)
        factors.append((array, labels))
        free += without(labels, [*shared])
        counts.add((len(batch), len(summed)))
    require(len(counts) == 1, "both sides must have as many batching and contracting axes")
    return contract(factors, [*range(counts.pop()[0]), *free], step.type)


def _dot(step: Step, a: Array, b: Array) -> Array:
    left, right = "ik"[2 - a.rank :], "kj"[: b.rank]
    return contract([(a, left), (b, right)], (left + right).replace("k", ""), step.type)


def _einsum(step: Step, *arrays: Array) -> Array:
    inputs, result = Attributes(step).text("einsum_config").split("->")
    require({*result} <= {*inputs} and len({*result}) == len(result), "its letters do not fit")
    factors = [*zip(arrays, inputs.split(","), strict=True)]
    if len(factors) == 1:
        factors.append((full((), constant(1, arrays[0].type)), ""))
    return contract(factors, result, step.type)


def _layouts(attributes: Attributes) -> list[list[str | int]]:
    if lists := _LAYOUTS.fullmatch(attributes.text("dimension_numbers")):
        words = (each.replace(",", " ").split() for each in lists.groups())
        return [[int(word) if word.isdigit() else word for word in each] for each in words]
    fields, layouts = attributes.fields("dimension_numbers"), []
    for part, roles in (
        ("input", {"b": "batch", "f": "feature"}),
        ("kernel", {"i": "input_feature", "o": "output_feature"}),
        ("output", {"b": "batch", "f": "feature"}),
    ):
        axes: dict[int, str | int] = {
            fields.integer(f"{part}_{role}_dimension"): letter for letter, role in roles.items()
        }
        axes |= {axis: at for at, axis in enumerate(fields.integers(f"{part}_spatial_dimensions"))}
        layouts.append([axes[axis] for axis in sorted(axes)])
    return layouts


def _convolution(step: Step, image: Array, kernel: Array, padding: Array | None = None) -> Array:
    attributes, spatial = Attributes(step), range(image.rank - 2)
    layouts = _layouts(attributes)
    for layout, letters in zip(layouts, ("bf", "io", "bf"), strict=True):
        is_whole = len(layout) == image.rank == kernel.rank and {*layout} == {*letters, *spatial}
        require(is_whole, f"a layout must name each axis once, unlike {layout}")
    taps = [layouts[1].index(axis) for axis in spatial]
    ends = sizes_in(padding) if padding else []
    margins = [*zip(ends[::2], ends[1::2], strict=True)]
    names = "window_strides", "rhs_dilation", "lhs_dilation"
    windows = windows_of(attributes, [kernel.shape[axis] for axis in taps], names, margins)
    flips = attributes.integers("window_reversal", [0] * len(taps))
    kernel = reverse(kernel, [axis for axis, flip in zip(taps, flips, strict=True) if flip])
    groups = (attributes.integer(f"{kind}_group_count", 1) for kind in ("feature", "batch"))
    return convolve(image, kernel, layouts, windows, step.type, *groups)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("convolution", "dynamic_conv"), _convolution),
    **dict.fromkeys(("einsum", "unary_einsum"), _einsum),
    "dot": _dot,
    "dot_general": _dot_general,
}
