"""Writes the arrays that a program stored to back to the caller's: all of them, or none.

Values cannot tell which elements were stored to: a store of 3.0 leaves no trace on a 3.001 that
was rounded on its way in. So such an array comes back whole.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelpad.executable.signature import ArrayParameter, Interface
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import (
    COMPLEX_PARTS,
    FLOAT_BITS,
    integer_range,
)
from kernelpad.runtime.arguments import as_held, first_of, gives_bits, overflows
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.stated import as_stated, dtype_kind, dtype_of, in_parts, integer_in, parts_of


def needs_copies(entry: Interface, given: Sequence[Any]) -> bool:
    """Whether `write_back` must find the arrays as they were, so that no run may work in them."""
    return any(
        not _is_writable(array) or not np.can_cast(dtype_of(parameter.stated), array.dtype)
        for parameter, array in _memrefs(entry, given).values()
    )


def write_back(
    entry: Interface, given: Sequence[Any], finals: Mapping[str, Array], narrow_f64: bool
) -> None:
    """`finals` has only the arrays that were stored to, as `Session.everything` gives them."""
    memrefs, writes = _memrefs(entry, given), []
    for id, (parameter, array) in memrefs.items():
        final = finals.get(id)
        if final is None or np.may_share_memory(final, array):
            continue
        if parameter.stated in COMPLEX_PARTS:
            if array.dtype.kind != "c":
                raise Fault(
                    f"the program writes complex numbers to %{parameter.name}, which the "
                    f"{array.dtype.name} array given cannot hold. Pass an array of {final.dtype}."
                )
            parameter, array, final = in_parts(parameter), parts_of(array), parts_of(final)
        element = parameter.stated
        if _is_writable(array):
            # An integer whose bits are the same keeps the sign that it was given with.
            where = element in FLOAT_BITS or _changed(array, final, element, narrow_f64)
            writes.append((array, _converted(parameter, array, final, where), where))
        elif _drops_a_store(array, final, element, narrow_f64, [a for _, a in memrefs.values()]):
            why = "repeats its elements" if array.flags.writeable else "is read-only"
            raise Fault(
                f"the program writes to %{parameter.name}, and the array given {why}. Pass a copy."
            )
    for array, values, where in writes:
        np.copyto(array, values, where=where)


def _drops_a_store(
    array: Array, final: Array, element: str, narrow_f64: bool, arguments: Sequence[Array]
) -> bool:
    """For an array that cannot be written, though other arguments may be views of its memory."""
    is_changed = _changed(array, final, element, narrow_f64)
    if others := [a for a in arguments if _is_writable(a) and np.may_share_memory(a, array)]:
        covered = np.concatenate([_addresses(other).ravel() for other in others])
        return not np.isin(_addresses(array)[is_changed], covered).all()
    if element in FLOAT_BITS and not np.array_equal(array, final, equal_nan=True):
        return True
    return bool(is_changed.any())


def _changed(start: Array, final: Array, element: str, narrow_f64: bool) -> Array:
    """The elements that differ by more than the rounding that they took on their way in."""
    held = as_stated(as_held(start, element), element).astype(final.dtype, copy=False)
    bits = f"u{final.itemsize}"
    found = held.view(bits) != final.view(bits)
    if narrow_f64 and element == "f64":
        found &= as_held(held, "f32").astype(np.float64).view(bits) != final.view(bits)
    return np.asarray(found)


def _memrefs(entry: Interface, given: Sequence[Any]) -> dict[str, tuple[ArrayParameter, Array]]:
    return {
        f"arg{at}": (parameter, array)
        for at, (parameter, array) in enumerate(zip(entry.parameters, given, strict=False))
        if isinstance(parameter, ArrayParameter)
        and is_by_reference(parameter)
        and isinstance(array, np.ndarray)
    }


def _converted(parameter: ArrayParameter, array: Array, final: Array, where: Any) -> Array:
    dtype = array.dtype
    if gives_bits(dtype, parameter.stated):
        return final.astype(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        values = final.astype(dtype, copy=False)
        is_lost = overflows(final, values) if dtype_kind(dtype) == "f" else ~_is_among(final, dtype)
    if (at := first_of(is_lost & where)) is not None:
        raise Fault(
            f"the program leaves {final[at]!s} in %{parameter.name}{list(at)}, which the "
            f"{dtype.name} array given cannot hold. Pass an array of {final.dtype}."
        )
    return values


def _is_among(values: Array, integers: np.dtype[Any]) -> Array:
    low, high = integer_range(name) if (name := integer_in(integers)) else (0, 1)
    if values.dtype.kind != "f":
        values = values.view(np.uint8) if values.dtype.kind == "b" else values
        return (low <= values) & (values <= high)
    values = values.astype(np.float64)
    return (low <= values) & (values < float(high + 1)) & (values == np.trunc(values))


def _is_writable(array: Array) -> bool:
    """Not if elements share memory, as those of a broadcast array do."""
    reach = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < reach and array.size:
            return False
        reach += stride * (size - 1)
    return array.flags.writeable


def _addresses(array: Array) -> Array:
    steps = (np.arange(n) * stride for n, stride in zip(array.shape, array.strides, strict=True))
    return np.asarray(sum(np.ix_(*steps), array.ctypes.data))
