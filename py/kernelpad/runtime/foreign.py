"""Makes NumPy arrays of numbers, and of other libraries' arrays by `__array__` or DLPack."""

from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from kernelpad.executable.signature import ArrayParameter, Parameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array


def as_argument(parameter: Parameter, value: Any) -> Any:
    """A copy is marked read-only, so that a store to it is refused and not lost."""
    is_number = isinstance(value, Number | np.generic)
    if is_number and isinstance(parameter, ArrayParameter) and parameter.shape == ():
        array = np.array(value)
    elif is_number or isinstance(value, np.ndarray) or not _is_array(value):
        return value
    else:
        array = to_numpy(value, f"%{parameter.name}")
        if not is_by_reference(parameter) or np.may_share_memory(array, to_numpy(value, "it")):
            return array
    array = array.view()
    array.flags.writeable = False
    return array


def parse_number(parameter: ArrayParameter, text: str) -> Array:
    """For an array of no axes, which is how a framework passes a number."""
    word = text.strip().lower()
    for parse in ({"true": True, "false": False}.__getitem__, int, float, complex):
        with suppress(KeyError, ValueError):
            return np.array(parse(word))
    raise Fault(f"%{parameter.name} is a {parameter.type}, so it needs a number, not '{text}'.")


def _is_array(value: Any) -> bool:
    return any(hasattr(value, way) for way in ("__array__", "__array_interface__", "__dlpack__"))


def to_numpy(value: Any, what: str) -> Array:
    """It shares the value's memory where the value's library allows that."""
    try:
        if getattr(value, "requires_grad", False):
            value = value.detach()
        if str(getattr(value, "dtype", "")) == "torch.bfloat16":  # NumPy has no such type.
            value = value.float()
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except Exception as failure:  # Each library has errors of its own.
        raise Fault(
            f"NumPy cannot read the {type(value).__name__} given for {what} ({failure}). "
            "Pass an array of numbers that is on the CPU."
        ) from None
