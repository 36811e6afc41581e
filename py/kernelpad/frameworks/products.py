"""Reductions, contractions, sliding windows and convolutions."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Attribute
from xdsl.ir.affine import AffineExpr

from kernelpad.frameworks.arrays import (
    Array,
    Indexed,
    astype,
    at_least,
    common_shape,
    common_size,
    dimensions,
    fold,
    full,
)
from kernelpad.frameworks.conversions import convert, widened
from kernelpad.frameworks.numbers import Number, Size, constant
from kernelpad.frameworks.shapes import (
    Margin,
    broadcast,
    dilated,
    pad,
    replaced,
    require_axes,
    reshape,
    without,
)
from kernelpad.ir.dialects.shaped import require

Combine = Callable[..., Any]  # Gets the sums, then a term for each.


def reduce(
    arrays: Sequence[Array], axes: Sequence[int], starts: Sequence[Array], combine: Combine
) -> list[Array]:
    """Each of `starts` has no axes."""
    shape = common_shape(*(each.shape for each in arrays))
    require_axes(axes, len(shape))
    order = [*without(range(len(shape)), axes), *sorted(axes)]
    at = [AffineExpr.dimension(order.index(axis)) for axis in range(len(shape))]
    sums = [broadcast(start, without(shape, axes)) for start in starts]
    return fold([shape[axis] for axis in sorted(axes)], [(x, at) for x in arrays], sums, combine)


def total(array: Array, axes: Sequence[int]) -> Array:
    zero = full((), constant(0, array.type))
    return reduce([array], axes, [zero], Number.__add__)[0]


def _sum_of_products(
    shape: Sequence[Size], terms: Sequence[Size], factors: Sequence[Indexed], type: Attribute
) -> Array:
    wide = widened(type)

    def step(sum: Number, a: Number, b: Number) -> Number:
        return sum + convert(a, wide) * convert(b, wide)

    return astype(fold(terms, factors, [full(shape, constant(0, wide))], step)[0], type)


def contract(
    factors: Sequence[tuple[Array, Sequence[Hashable]]], result: Sequence[Hashable], type: Attribute
) -> Array:
    """As `einsum`, of two arrays with a label for each axis. Half floats are summed in f32."""
    sizes: dict[Hashable, Size] = {}
    for array, labels in factors:
        for label, size in zip(labels, array.shape, strict=True):
            sizes[label] = common_size(sizes.get(label, size), size)
    order = [*result, *(label for label in sizes if label not in result)]
    places = dict(zip(order, dimensions(len(order)), strict=True))
    extents = [sizes[label] for label in order]
    inputs = [(array, [places[label] for label in labels]) for array, labels in factors]
    return _sum_of_products(extents[: len(result)], extents[len(result) :], inputs, type)


@dataclass(frozen=True)
class Window:
    """How a window slides along one axis."""

    size: Size = 1
    stride: int = 1
    margin: Margin = (0, 0)
    dilation: int = 1  # Of the window.
    spacing: int = 1  # Of the array's own elements.

    def __post_init__(self) -> None:
        least = min(self.stride, self.dilation, self.spacing)
        require(least > 0, "its strides and dilations must be positive")

    def count(self, size: Size) -> Size:
        """Of its places on an axis of this size, before padding."""
        room = self.margin[0] + dilated(size, self.spacing) + self.margin[1]
        return at_least(room - dilated(self.size, self.dilation) + self.stride, 0) // self.stride

    def subscript(self, place: AffineExpr, offset: AffineExpr) -> AffineExpr:
        return place * self.stride + offset * self.dilation


def _padded(array: Array, filler: Array, windows: Sequence[Window]) -> Array:
    return pad(array, filler, [each.margin for each in windows], [w.spacing for w in windows])


def reduce_windows(
    arrays: Sequence[Array], windows: Sequence[Window], starts: Sequence[Array], combine: Combine
) -> list[Array]:
    """There is a window for each axis. The padding holds `starts`."""
    sizes = common_shape(*(each.shape for each in arrays))
    shape = [window.count(size) for window, size in zip(windows, sizes, strict=True)]
    terms: list[Size] = []
    at = []
    for window, place in zip(windows, dimensions(len(shape)), strict=True):
        if window.size == 1:
            at.append(place * window.stride if window.stride > 1 else place)
        else:
            at.append(window.subscript(place, AffineExpr.dimension(len(shape) + len(terms))))
            terms.append(window.size)
    inputs = [(_padded(*pair, windows), at) for pair in zip(arrays, starts, strict=True)]
    return fold(terms, inputs, [broadcast(start, shape) for start in starts], combine)


def convolve(
    image: Array,
    kernel: Array,
    layouts: Sequence[Sequence[str | int]],
    windows: Sequence[Window],
    type: Attribute,
    feature_groups: int = 1,
    batch_groups: int = 1,
) -> Array:
    """`layouts` names the axes of the image, the kernel and the result.

    The image and the result have "b" and "f", and the kernel "i" and "o". A number is the axis that
    the window at that place slides along.
    """
    seen, weights, made = (list(each) for each in layouts)
    require(min(feature_groups, batch_groups) == 1, "only one of its group counts may be over 1")
    sizes = dict(zip(seen, image.shape, strict=True))
    taps = dict(zip(weights, kernel.shape, strict=True))
    sliding = [windows[each] if isinstance(each, int) else Window() for each in seen]
    image = _padded(image, full((), constant(0, image.type)), sliding)
    groups = feature_groups * batch_groups
    if groups > 1:
        image, seen = _in_groups(image, seen, "f" if feature_groups > 1 else "b", groups)
        kernel, weights = _in_groups(kernel, weights, "o", groups)
        made.insert(made.index("f"), "g")
    extents: dict[Hashable, Size] = {
        "g": groups,
        "b": image.shape[seen.index("b")],
        "f": kernel.shape[weights.index("o")],
        "i": common_size(image.shape[seen.index("f")], taps["i"]),
        **{axis: window.count(sizes[axis]) for axis, window in enumerate(windows)},
        **{("tap", axis): taps[axis] for axis in range(len(windows))},
    }
    # The terms in the order in which the image holds them.
    terms = [("tap", a) if isinstance(a, int) else "i" for a in seen if a not in ("b", "g")]
    d = dict(zip([*made, *terms], dimensions(len(made) + len(terms)), strict=True))
    reads = [
        windows[a].subscript(d[a], d["tap", a]) if isinstance(a, int) else d["i" if a == "f" else a]
        for a in seen
    ]
    takes = [d["tap", a] if isinstance(a, int) else d["f" if a == "o" else a] for a in weights]
    shape = [extents[each] for each in made]
    factors = [(image, reads), (kernel, takes)]
    result = _sum_of_products(shape, [extents[each] for each in terms], factors, type)
    if groups == 1:
        return result
    axis = made.index("g")
    return reshape(result, without(replaced(shape, axis + 1, groups * extents["f"]), [axis]))


def _in_groups(
    array: Array, layout: Sequence[str | int], name: str, groups: int
) -> tuple[Array, list[str | int]]:
    axis, shape = layout.index(name), array.shape
    split = [*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :]]
    return reshape(array, split), [*layout[:axis], "g", *layout[axis:]]
