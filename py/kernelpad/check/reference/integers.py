"""Integer ops on NumPy arrays, which are signed and of their type's own width."""

from typing import Any

import numpy as np

from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import Function

_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


def unsigned(a: Any) -> Any:
    return a.view(_UNSIGNED[a.itemsize])


def _on_unsigned(function: Function) -> Function:
    return lambda a, b: function(unsigned(a), unsigned(b)).view(a.dtype)


def _divisor(b: Any) -> Any:
    if not b.all():
        raise Fault("integer division by zero, which MLIR leaves undefined. Guard the divisor.")
    return b


def _floor(a: Any, b: Any) -> Any:
    return a // _divisor(b)


def _ceiling(a: Any, b: Any) -> Any:
    quotient = _floor(a, b)
    return quotient + (quotient * b != a)


def _truncated(a: Any, b: Any) -> Any:
    quotient = _floor(a, b)
    return quotient + ((quotient * b != a) & ((a ^ b) < 0))


def _shift(function: Function) -> Function:
    """A shift by the width or more is poison, so any value will do."""
    return lambda a, b: function(a, b & (8 * a.itemsize - 1))


def _ones(a: Any) -> Any:
    return np.bitwise_count(unsigned(a)).astype(a.dtype)


def _leading_zeros(a: Any) -> Any:
    smeared = unsigned(a)
    for distance in (1, 2, 4, 8, 16, 32)[: a.itemsize.bit_length() + 2]:
        smeared = smeared | smeared >> distance
    return _ones(~smeared.view(a.dtype))


def _high_product(a: Any, b: Any) -> Any:
    """Of unsigned numbers, from the products of their halves."""
    half = 4 * a.itemsize
    mask = (1 << half) - 1
    a1, a0, b1, b0 = a >> half, a & mask, b >> half, b & mask
    middle = a1 * b0 + (a0 * b0 >> half)
    return a1 * b1 + (middle >> half) + (a0 * b1 + (middle & mask) >> half)


def _signed_high_product(a: Any, b: Any) -> Any:
    return _on_unsigned(_high_product)(a, b) - b * (a < 0) - a * (b < 0)


INTEGER: dict[str, Function] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "divsi": _truncated,
    "remsi": lambda a, b: a - b * _truncated(a, b),
    "floordivsi": _floor,
    "ceildivsi": _ceiling,
    "divui": _on_unsigned(_floor),
    "remui": _on_unsigned(lambda a, b: a - b * _floor(a, b)),
    "ceildivui": _on_unsigned(_ceiling),
    "shli": _shift(np.left_shift),
    "shrsi": _shift(np.right_shift),
    "shrui": _on_unsigned(_shift(np.right_shift)),
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "minui": _on_unsigned(np.minimum),
    "maxui": _on_unsigned(np.maximum),
    "absi": np.abs,
    "ctpop": _ones,
    "ctlz": _leading_zeros,
    "cttz": lambda a: _ones(~a & (a - 1)),
}

TWO_RESULTS: dict[str, list[Function]] = {
    "addui_extended": [np.add, lambda a, b: unsigned(a + b) < unsigned(a)],
    "mului_extended": [np.multiply, _on_unsigned(_high_product)],
    "mulsi_extended": [np.multiply, _signed_high_product],
}
