"""Scans, scatters, sorts and FFTs of arrays. Their ops take a complex array as two real ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from xdsl.ir import Attribute, SSAValue

from kernelpad.frameworks.arrays import Array, apply, apply_all, common_shape, iota
from kernelpad.frameworks.numbers import (
    Kind,
    Number,
    Size,
    building,
    complex_of,
    here,
    index,
    kind_of,
    part_of,
    raw,
)
from kernelpad.frameworks.shapes import cut_axis, require_axes
from kernelpad.frameworks.special import ordered
from kernelpad.ir.builder import Builder
from kernelpad.ir.types import INDEX
from kernelpad.tensors.algorithms import add_fft, add_scan, add_scatter, add_sort
from kernelpad.tensors.arrays import Body

Arrays = Sequence[Array]


def _parts(number: Number) -> list[Number]:
    return [number.real, number.imag] if number.kind is Kind.COMPLEX else [number]


def _split(arrays: Arrays) -> list[SSAValue]:
    groups = (apply_all(_parts, x) if kind_of(x.type) is Kind.COMPLEX else [x] for x in arrays)
    return [part.as_tensor() for group in groups for part in group]


def _joined(tensors: Sequence[SSAValue], like: Arrays) -> list[Array]:
    waiting = iter(tensors)

    def take(model: Array) -> Array:
        return Array.of(next(waiting), part_of(model.type), model.shape)

    return [
        apply(complex_of, take(x), take(x)) if kind_of(x.type) is Kind.COMPLEX else take(x)
        for x in like
    ]


def _number(values: Iterator[SSAValue], type: Attribute) -> Number:
    first = Number(next(values), part_of(type))
    is_complex = kind_of(type) is Kind.COMPLEX
    return complex_of(first, Number(next(values), first.type)) if is_complex else first


def _body(types: Sequence[Attribute], function: Callable[..., Any]) -> Body:
    def body(inner: Builder, values: Sequence[SSAValue]) -> list[SSAValue]:
        waiting = iter(values)
        with building(inner):
            results = function(*[_number(waiting, type) for type in types])
            results = [results] if isinstance(results, Number) else results
            return [part.value for number in results for part in _parts(number)]

    return body


def scan(arrays: Arrays, axis: int, combine: Callable[..., Any], *, reverse: bool) -> list[Array]:
    """Inclusive. `combine` gets the sums, then a term for each, and must be associative."""
    body = _body([each.type for each in arrays] * 2, combine)
    tensors = add_scan(here(), _split(arrays), axis, body, reverse=reverse, is_associative=True)
    return _joined(tensors, arrays)


def scatter(
    arrays: Arrays,
    shape: Sequence[Size],
    update: Callable[..., tuple[Number, Sequence[Size], Sequence[Number]]],
    combine: Callable[..., Any] | None,
    *,
    is_unique: bool,
) -> list[Array]:
    """For each point of `shape`, `update` gives whether it counts, its place, and its values.

    `combine` gets the old values, then the new. Without it, the last point's values win.
    """
    if 0 in shape or 0 in arrays[0].shape:
        return list(arrays)

    def flat(*at: Number) -> list[Number]:
        is_inside, place, values = update(*at)
        return [is_inside, *map(index, place), *values]

    tensors = add_scatter(
        here(),
        _split(arrays),
        [*map(raw, shape)],
        _body([INDEX] * len(shape), flat),
        combine and _body([each.type for each in arrays] * 2, combine),
        is_unique=is_unique,
    )
    return _joined(tensors, arrays)


def sort(arrays: Arrays, axis: int, is_before: Callable[..., Any]) -> list[Array]:
    """Stable. `is_before` gets two elements of the first array, then two of the next, and so on."""
    require_axes([axis], len(common_shape(*(each.shape for each in arrays))))

    def compare(inner: Builder, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        sides = iter(values[::2]), iter(values[1::2])
        with building(inner):
            numbers = [_number(side, each.type) for each in arrays for side in sides]
        return _body([], lambda: is_before(*numbers))(inner, [])

    return _joined(add_sort(here(), _split(arrays), axis, compare), arrays)


def top_k(array: Array, count: Size, type: Attribute) -> list[Array]:
    """The largest along the last axis, NaN first, and their places as integers of `type`."""

    def is_before(a: Number, b: Number, *_: Number) -> Number:
        return ordered(a) > ordered(b) if a.kind is Kind.FLOAT else a > b

    axis = array.rank - 1
    pair = sort([array, iota(array.shape, axis, type)], axis, is_before)
    return [cut_axis(each, axis, 0, count) for each in pair]


def fft(array: Array, axes: Sequence[int], *, inverse: bool) -> Array:
    """Of a complex array."""
    if not axes:
        return array
    parts: Sequence[SSAValue] = _split([array])
    for axis in axes:
        parts = add_fft(here(), parts[0], parts[1], axis, inverse=inverse)
    return _joined(parts, [array])[0]
