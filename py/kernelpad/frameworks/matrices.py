"""Cholesky's and the LU factors, and triangular solves, for batches of matrices.

Each is a host loop over the columns, whose steps are parallel.
"""

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import i32

from kernelpad.frameworks.arrays import (
    Array,
    apply,
    astype,
    common_shape,
    common_size,
    dimensions,
    fold,
    full,
    generate,
    position,
    tabulate,
    whole,
)
from kernelpad.frameworks.control import iterate
from kernelpad.frameworks.conversions import convert, widened
from kernelpad.frameworks.numbers import (
    Kind,
    Number,
    Size,
    clamp,
    constant,
    index,
    kind_of,
    minimum,
    part_of,
    select,
)
from kernelpad.frameworks.products import contract
from kernelpad.frameworks.shapes import cut, cut_axis, paste, transpose
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.types import INDEX


def _require_matrix(a: Array) -> None:
    require(a.rank >= 2 and kind_of(a.type) <= Kind.COMPLEX, "it needs matrices of floats")


def _side(a: Array) -> Size:
    _require_matrix(a)
    return common_size(a.shape[-1], a.shape[-2])


def flipped(a: Array, *, conjugates: bool = False) -> Array:
    a = transpose(a, [*range(a.rank - 2), a.rank - 1, a.rank - 2])
    return _conjugate(a) if conjugates else a


def _conjugate(a: Array) -> Array:
    return apply(Number.conjugate, a) if kind_of(a.type) is Kind.COMPLEX else a


def _product(a: Array, b: Array) -> Array:
    batch = range(a.rank - 2)
    return contract([(a, [*batch, "i", "k"]), (b, [*batch, "k", "j"])], [*batch, "i", "j"], a.type)


def _by_place(element: Callable[..., Number], *matrices: Array) -> Array:
    """`element` gets the row and the column, then the matrices' elements. Sizes of 1 stretch."""
    shape = matrices[0].shape
    inputs = [
        (each, [d * 0 if n == 1 else d for d, n in zip(whole(each)[1], each.shape, strict=True)])
        for each in matrices
    ]
    rank = len(shape)
    return tabulate(shape, inputs, lambda *x: element(*map(position, (rank - 2, rank - 1)), *x))[0]


def _corner(a: Array, row: Size, column: Size) -> list[Size]:
    return [*[0] * (a.rank - 2), row, column]


def _element(a: Array, row: Size, column: Size) -> Array:
    return cut(a, _corner(a, row, column), [*a.shape[:-2], 1, 1])


def _first_failure(a: Array, count: Size, fails: Callable[[Number], Number]) -> Array:
    """Where on the diagonal, counted from 1, or 0. LAPACK calls it `info`."""
    rank = a.rank - 2
    square = cut(a, [0] * a.rank, [*a.shape[:rank], count, count])
    diagonal = square, [*dimensions(rank + 1), *dimensions(1, rank)]

    def step(found: Number, x: Number) -> Number:
        return select(found.equals(0) & fails(x), convert(position(rank), i32) + 1, found)

    return fold([count], [diagonal], [full(a.shape[:rank], constant(0, i32))], step)[0]


def cholesky(a: Array, *, is_lower: bool) -> tuple[Array, Array]:
    """The factor, with the other triangle as it was; and where each matrix is not positive."""
    side, given = _side(a), a
    a = astype(a if is_lower else flipped(a, conjugates=True), widened(a.type))
    last = a.rank - 1

    def add_column(j: Number, factor: Array) -> list[Array]:
        row = flipped(cut_axis(factor, last - 1, j, 1), conjugates=True)
        rest = apply(Number.__sub__, cut_axis(a, last, j, 1), _product(factor, row))

        def element(i: Number, _: Number, x: Number, pivot: Number) -> Number:
            root = convert(pivot.real.apply("sqrt"), x.type)
            return select(i > j, x / root, select(i.equals(j), root, 0))

        return [paste(factor, _by_place(element, rest, _element(rest, j, 0)), _corner(a, 0, j))]

    (factor,) = iterate(side, [full(a.shape, constant(0, a.type))], add_column)
    failure = _first_failure(factor, side, lambda x: ~(x.real > 0))
    factor = astype(
        _by_place(lambda i, j, new, old: select(i >= j, new, old), factor, a), given.type
    )
    return factor if is_lower else flipped(factor, conjugates=True), failure


def solve_triangular(
    a: Array, b: Array, *, is_left: bool, is_lower: bool, is_unit: bool, transposes: str
) -> Array:
    """`x`, where `a x = b`, or else `x a = b`. `transposes` is N, T or C, as in LAPACK."""
    side, type = _side(a), b.type
    require(a.type == type and a.rank == b.rank, "its operands differ in type or in rank")
    if transposes == "C":
        a = _conjugate(a)
    if (transposes != "N") == is_left:
        a, is_lower = flipped(a), not is_lower
    b = b if is_left else flipped(b)
    common_shape(a.shape[:-1], b.shape[:-1])
    a, b = (astype(each, widened(type)) for each in (a, b))
    rows = a.rank - 2

    def add_row(step: Number, x: Array) -> list[Array]:
        i = step if is_lower else side - 1 - step
        row = cut_axis(a, rows, i, 1)
        known = _by_place(lambda _, k, each: select(k < i if is_lower else k > i, each, 0), row)
        rest = apply(Number.__sub__, cut_axis(b, rows, i, 1), _product(known, x))
        if not is_unit:
            rest = _by_place(lambda _, __, top, pivot: top / pivot, rest, _element(a, i, i))
        return [paste(x, rest, _corner(x, i, 0))]

    (x,) = iterate(side, [full(b.shape, constant(0, b.type))], add_row)
    return astype(x if is_left else flipped(x), type)


def lu(a: Array) -> tuple[Array, Array, Array]:
    """With partial pivoting: both factors in one matrix, the row that each step swaps with, and
    where the first zero pivot is."""
    _require_matrix(a)
    *batch, height, width = a.shape
    is_static = isinstance(height, int) and isinstance(width, int)
    count: Any = min(height, width) if is_static else minimum(index(height), width)  # pyright: ignore
    rank = len(batch)

    def eliminate(j: Number, a: Array, pivots: Array) -> list[Array]:
        def larger(most: Number, row: Number, x: Number) -> list[Number]:
            i = position(rank + 1)
            size = abs(x.real) + abs(x.imag) if x.kind is Kind.COMPLEX else abs(x)
            wins = i.equals(j) | ((i > j) & (size > most))
            return [select(wins, size, most), select(wins, convert(i, i32), row)]

        column = cut_axis(a, rank + 1, j, 1), [*dimensions(rank), *reversed(dimensions(2, rank))]
        starts = [full([*batch, 1], constant(0, type)) for type in (part_of(a.type), i32)]
        _, chosen = fold([height], [column], starts, larger)

        def element(*at: Number) -> Number:
            *which, i, k = at
            p = clamp(convert(chosen.at(*which, 0), INDEX), 0, height - 1)
            source = select(i.equals(j), p, select(i.equals(p), j, i))
            x, pivot, first = a.at(*which, source, k), a.at(*which, p, j), a.at(*which, source, j)
            ratio = select(pivot.equals(0), first, first / pivot)
            below = select(k.equals(j), ratio, x - ratio * a.at(*which, p, k))
            return select((i > j) & (k >= j), below, x)

        return [generate(a.shape, element), paste(pivots, chosen, [*[0] * rank, j])]

    factors, pivots = iterate(count, [a, full([*batch, count], constant(0, i32))], eliminate)
    return factors, pivots, _first_failure(factors, count, lambda x: x.equals(0))
