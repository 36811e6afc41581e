"""Sorts, Fourier transforms and the ops on triangular matrices."""

import math
from typing import Any

from xdsl.dialects.builtin import ComplexType, i32

from kernelpad.frameworks.algorithms import fft, sort, top_k
from kernelpad.frameworks.arrays import Array, apply, astype, common_shape, generate
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.matrices import cholesky, solve_triangular
from kernelpad.frameworks.numbers import Kind, Number, kind_of, select
from kernelpad.frameworks.shapes import cut_axis
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require

_TRANSPOSES = {"NO_TRANSPOSE": "N", "TRANSPOSE": "T", "ADJOINT": "C"}


def _sort(step: Step, *arrays: Array) -> list[Array]:
    axis = Attributes(step).integer("dimension", -1)
    return sort(arrays, axis + arrays[0].rank * (axis < 0), step.on_numbers(step.op.regions[0]))


def _fft(step: Step, array: Array) -> Array:
    kind = Attributes(step).word("fft_type", ("FFT", "IFFT", "RFFT", "IRFFT"))
    *others, length = Attributes(step).integers("fft_length")
    *axes, last = range(array.rank - len(others) - 1, array.rank)
    half = length // 2 + 1
    wanted = Kind.FLOAT if kind == "RFFT" else Kind.COMPLEX
    require(kind_of(array.type) is wanted, f"{kind} is not defined for {array.type}")
    common_shape(array.shape[last - len(axes) :], [*others, half if kind == "IRFFT" else length])
    if kind == "RFFT":
        part: Any = array.type
        array = fft(astype(array, ComplexType(part)), [last], inverse=False)
        return fft(cut_axis(array, last, 0, half), axes, inverse=False)
    if kind != "IRFFT":
        return fft(array, [*axes, last], inverse=kind == "IFFT")
    given = fft(array, axes, inverse=True)

    def mirrored(*at: Number) -> Number:
        x = given.at(*at[:-1], at[-1].apply("minimum", length - at[-1]).apply("minimum", half - 1))
        return select(at[-1] < half, x, x.conjugate())

    whole = fft(generate([*array.shape[:-1], length], mirrored), [last], inverse=True)
    return apply(lambda x: x.real, whole)


def _cholesky(step: Step, matrices: Array) -> Array:
    """One that is not positive definite gives NaN throughout, as in XLA."""
    is_lower = Attributes(step).flag("lower")
    factor, failure = cholesky(matrices, is_lower=is_lower)

    def element(*at: Number) -> Number:
        *which, i, j = at
        x = select(i >= j if is_lower else i <= j, factor.at(*at), 0)
        return select(failure.at(*which).equals(0), x, math.nan)

    return generate(factor.shape, element)


def _triangular_solve(step: Step, a: Array, b: Array) -> Array:
    attributes = Attributes(step)
    return solve_triangular(
        a,
        b,
        is_left=attributes.flag("left_side"),
        is_lower=attributes.flag("lower"),
        is_unit=attributes.flag("unit_diagonal"),
        transposes=_TRANSPOSES[attributes.word("transpose_a", [*_TRANSPOSES])],
    )


RULES: dict[str, Rule] = {
    "chlo.top_k": lambda step, array: top_k(array, Attributes(step).integer("k"), i32),
    "cholesky": _cholesky,
    "fft": _fft,
    "sort": _sort,
    "triangular_solve": _triangular_solve,
}
