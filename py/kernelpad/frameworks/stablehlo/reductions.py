"""Reductions along axes and over windows."""

import operator
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import f32, i1, i32
from xdsl.ir import Operation

from kernelpad.frameworks.algorithms import scan, scatter
from kernelpad.frameworks.arrays import (
    Array,
    apply_all,
    astype,
    common_shape,
    common_size,
    dimensions,
    fold,
    full,
    is_same_size,
    position,
)
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import convert, to_index, widened
from kernelpad.frameworks.numbers import (
    Number,
    Size,
    building,
    constant,
    every,
    here,
    select,
)
from kernelpad.frameworks.products import (
    Combine,
    Window,
    reduce,
    reduce_windows,
)
from kernelpad.frameworks.shapes import broadcast, pad
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import item_of, require
from kernelpad.ir.traits import combiner_of
from kernelpad.ir.types import signless


def terms_and_starts(step: Step, operands: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """In the results' types, which may be wider."""
    types = [item_of(each.type) for each in step.op.results]
    arrays = [astype(*pair) for pair in zip(operands, types * 2, strict=True)]
    require(all(x.rank == 0 for x in arrays[len(types) :]), "its initial values must have no axes")
    return arrays[: len(types)], arrays[len(types) :]


def _reduce(step: Step, *operands: Array) -> list[Array]:
    arrays, starts = terms_and_starts(step, operands)
    axes = Attributes(step).integers("dimensions")
    combine = step.on_numbers(step.op.regions[0])
    if plain := _arithmetic_of_halves(starts, combine):
        return [astype(reduce(_in_f32(arrays), axes, _in_f32(starts), plain)[0], step.type)]
    return reduce(arrays, axes, starts, combine)


def _in_f32(arrays: Sequence[Array]) -> list[Array]:
    return [astype(each, f32) for each in arrays]


def _arithmetic_of_halves(starts: Sequence[Array], combine: Combine) -> Combine | None:
    """The body, if it only adds or multiplies half floats. A sum of ones in bf16 stops at 256."""
    if widened(starts[0].type) == starts[0].type or not (op := _only_op(starts, combine)):
        return None
    return {"arith.addf": operator.add, "arith.mulf": operator.mul}.get(op.name)


def windows_of(
    attributes: Attributes, sizes: Sequence[Size], names: Sequence[str], margins: Any = None
) -> list[Window]:
    """`names` are those of the strides, and of the dilations of the window and of the array."""
    strides, dilations, spacings = (attributes.integers(name, [1] * len(sizes)) for name in names)
    margins = margins or attributes.margins("padding", len(sizes))
    return [
        Window(*each) for each in zip(sizes, strides, margins, dilations, spacings, strict=True)
    ]


def _pooling_windows(step: Step, rank: int) -> list[Window]:
    attributes = Attributes(step)
    sizes = attributes.integers("window_dimensions", [1] * rank)
    require(min(sizes, default=1) > 0, "its windows must not be empty")
    return windows_of(attributes, sizes, ("window_strides", "window_dilations", "base_dilations"))


def _reduce_window(step: Step, *operands: Array) -> list[Array]:
    arrays, starts = terms_and_starts(step, operands)
    windows = _pooling_windows(step, arrays[0].rank)
    return slide(arrays, windows, starts, step.on_numbers(step.op.regions[0]))


def slide(
    arrays: Sequence[Array], windows: Sequence[Window], starts: Sequence[Array], combine: Combine
) -> list[Array]:
    """JAX spells `cumsum` as a window as long as its axis, padded on one side. That is a scan."""
    moving = [axis for axis, window in enumerate(windows) if window != Window()]
    if len(moving) == 1:
        window, size = windows[axis := moving[0]], arrays[0].shape[axis]
        (low, high), reach = window.margin, window.margin[0] + window.margin[1]
        is_long = is_same_size(window.size, size) and window == Window(window.size, 1, (low, high))
        if is_long and 0 in (low, high) and (isinstance(reach, Number) or reach == size - 1):
            common_size(reach, size - 1)
            return _running(arrays, axis, starts, combine, reverse=low == 0)
    return reduce_windows(arrays, windows, starts, combine)


def _running(
    arrays: Sequence[Array], axis: int, starts: Sequence[Array], combine: Combine, *, reverse: bool
) -> list[Array]:
    is_identity = _is_identity(starts, combine)
    if plain := _arithmetic_of_halves(starts, combine):
        sums = [astype(scan(_in_f32(arrays), axis, plain, reverse=reverse)[0], starts[0].type)]
    else:
        sums = scan(arrays, axis, combine, reverse=reverse)
    if is_identity:
        return sums
    return apply_all(combine, *(broadcast(x, sums[0].shape) for x in starts), *sums)


def _only_op(starts: Sequence[Array], combine: Combine) -> Operation | None:
    """Of a body that is one op on a sum and a term."""
    if len(starts) > 1:
        return None
    type = starts[0].type
    with building(here().inside(*[signless(type)] * 2)) as trial:
        (result,) = combine(*(Number(each, type) for each in trial.block.args))
    op = result.value.owner
    found = op if isinstance(op, Operation) and {*op.operands} == {*trial.block.args} else None
    for each in trial.block.ops:
        each.drop_all_references()
    return found


def _is_identity(starts: Sequence[Array], combine: Combine) -> bool:
    """True if the body is one combining op, and the start leaves any term as it is."""
    if not starts[0].numbers or (start := starts[0].at()).known is None:
        return False
    if not (op := _only_op(starts, combine)) or (combiner := combiner_of(op)) is None:
        return False
    return start.like(combiner.identity(start.value.type)).known == start.known


def _select_and_scatter(step: Step, array: Array, source: Array, start: Array) -> Array:
    """Each window first finds its place, and then all add to theirs."""
    windows, rank = _pooling_windows(step, array.rank), array.rank
    keeps, combine = map(step.on_numbers, step.op.regions)
    counts = common_shape(
        [w.count(n) for w, n in zip(windows, array.shape, strict=True)], source.shape
    )
    sizes: Any = [window.size for window in windows]
    padded = pad(array, full((), constant(0, array.type)), [w.margin for w in windows])
    axes = [*zip(windows, dimensions(rank), dimensions(rank, rank), strict=True)]
    wide = [axis for axis in range(rank) if sizes[axis] > 1]

    def place(axis: int, window: Number, offset: Size) -> Number:
        return window * windows[axis].stride + offset - windows[axis].margin[0]

    def compete(best: Number, is_found: Number, *rest: Number) -> list[Number]:
        *offsets, x = rest
        tests = []
        for axis in (axis for axis in range(rank) if windows[axis].margin != (0, 0)):
            at = place(axis, position(axis), position(rank + axis))
            tests += [at >= 0, at < array.shape[axis]]
        wins = every(tests) & ~(is_found & keeps(best, x)[0])
        new = [convert(position(rank + axis), i32) for axis in wide]
        pairs = zip([x, wins, *new], [best, is_found, *offsets], strict=True)
        return [select(wins, *pair) for pair in pairs]

    starts = [full(counts, constant(0, type)) for type in (array.type, i1, *[i32] * len(wide))]
    read = padded, [window.subscript(at, offset) for window, at, offset in axes]
    _, is_found, *offsets = fold(sizes, [read], starts, compete)

    def update(*at: Number) -> Any:
        chosen = {a: to_index(x.at(*at)) for a, x in zip(wide, offsets, strict=True)}
        places = [place(axis, at[axis], chosen.get(axis, 0)) for axis in range(rank)]
        tests = [t for p, n in zip(places, array.shape, strict=True) for t in (p >= 0, p < n)]
        return every([is_found.at(*at), *tests]), places, [convert(source.at(*at), step.type)]

    is_unique = all(window.stride >= size for window, size in zip(windows, sizes, strict=True))
    blank = broadcast(astype(start, step.type), array.shape)
    return scatter([blank], counts, update, combine, is_unique=is_unique)[0]


RULES: dict[str, Rule] = {
    "reduce": _reduce,
    "reduce_window": _reduce_window,
    "select_and_scatter": _select_and_scatter,
}
