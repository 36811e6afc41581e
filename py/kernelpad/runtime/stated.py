"""Between the elements that a program's text states and those that the core holds.

The core holds every integer signed and sign-extended, and a complex number as a last axis of 2.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import (
    COMPLEX_PARTS,
    HOST_SCALARS,
    INTEGER_BITS,
    counts_from_zero,
    held_as,
    integer_range,
    signless_name,
)
from kernelpad.runtime.buffers import HOST_DTYPES, Array

_SMALL_INTEGER = re.compile(r"(u?)int([124])")  # Of ml_dtypes.


def integer_in(dtype: np.dtype[Any]) -> str | None:
    """The MLIR type of an array's integers, such as `ui8`."""
    if small := _SMALL_INTEGER.fullmatch(dtype.name):
        return f"{small[1]}i{small[2]}"
    return f"{'u' * (dtype.kind == 'u')}i{8 * dtype.itemsize}" if dtype.kind in "iu" else None


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """That of ml_dtypes, which JAX uses. NumPy has none."""
    return dtype.name == "bfloat16"


def dtype_kind(dtype: np.dtype[Any]) -> str:
    return "f" if is_bfloat16(dtype) else dtype.kind


def dtype_of(stated: str) -> np.dtype[Any]:
    """That of the arrays that the caller gets."""
    held = np.dtype(np.float16 if stated == "f16" else HOST_DTYPES[held_as(stated) or ""])
    if stated in COMPLEX_PARTS:
        return np.dtype(f"c{2 * held.itemsize}")
    return np.dtype(f"u{held.itemsize}") if counts_from_zero(stated) else held


def _spare_bits(stated: str) -> int:
    bits = INTEGER_BITS.get(signless_name(stated))
    return HOST_SCALARS[held_as(stated) or ""] - bits if bits else 0


def sign_extended(held: Array, stated: str) -> Array:
    spare = _spare_bits(stated)
    return np.asarray(held << spare >> spare) if spare else held


def as_stated(held: Array, stated: str) -> Array:
    """A view, where that will do."""
    if stated in COMPLEX_PARTS:
        pairs = held if held.strides[-1] == held.itemsize else np.ascontiguousarray(held)
        return pairs.view(dtype_of(stated))[..., 0]
    if not counts_from_zero(stated):
        return held
    bits = held.view(dtype_of(stated))
    return np.asarray(bits & integer_range(stated)[1]) if _spare_bits(stated) else bits


def stated_number(held: Any, stated: str) -> Any:
    return held & integer_range(stated)[1] if counts_from_zero(stated) else held


def stated_shape(sizes: tuple[int, ...], stated: str) -> tuple[int, ...]:
    return sizes[:-1] if stated in COMPLEX_PARTS else sizes


def any_part(marks: Array, stated: str) -> Array:
    """From marks on what the core holds, marks on whole elements."""
    return np.asarray(marks.any(axis=-1)) if stated in COMPLEX_PARTS else marks


def parts_of(array: Array) -> Array:
    """A view of a complex array, with the parts as a last axis."""
    return array[..., None].view(array.real.dtype)


def in_parts(parameter: ArrayParameter) -> ArrayParameter:
    """What the core takes for an array of complex numbers. Any other stays as it is."""
    if parameter.stated not in COMPLEX_PARTS:
        return parameter
    shape, layout = parameter.shape, parameter.layout
    if layout:
        layout = layout[0] and 2 * layout[0], (*(n and 2 * n for n in layout[1]), 1)
    return replace(
        parameter,
        stated=parameter.element,
        shape=None if shape is None else (*shape, 2),
        default_shape=(*parameter.default_shape, 2),
        layout=layout,
    )


def given_parts(parameter: ArrayParameter, array: Array) -> Array:
    """What `in_parts(parameter)` takes for the array. Real numbers get imaginary parts of zero."""
    if parameter.stated not in COMPLEX_PARTS:
        return array
    if dtype_kind(array.dtype) in "biuf":
        return np.stack([array, np.zeros_like(array)], axis=-1)
    if array.dtype.kind != "c":
        raise Fault(
            f"%{parameter.name} holds {parameter.stated}, and the array given holds {array.dtype}. "
            "Convert it."
        )
    return parts_of(array)
