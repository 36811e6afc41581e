"""Writes values as `mlir-runner` does, so that a file's own CHECK lines hold."""

import math
from typing import Any

from kernelpad.ir.scalars import Scalar, shortest
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS


def as_c(value: Scalar, type: str) -> str:
    """As C's `%g`, or in decimal. MLIR prints an index as unsigned."""
    if type not in FLOAT_BITS:
        return str(int(value) % 2**64 if type == "index" else int(value))
    if math.isnan(value):
        return "-nan" if math.copysign(1, value) < 0 else "nan"
    return f"{value:g}"


def exactly(value: Scalar | complex, type: str) -> str:
    """With as few digits as still tell it from every other value of its type."""
    if isinstance(value, complex):
        real, imag = (exactly(part, COMPLEX_PARTS[type]) for part in (value.real, value.imag))
        return f"{real}{'+' * (imag[0] != '-')}{imag}j"
    if type in ("i1", "ui1", "si1"):
        return "true" if value else "false"
    if type not in FLOAT_BITS or not math.isfinite(value):
        return str(value)
    return repr(shortest(value, type))


def memref_header(identity: int, offset: int, sizes: Any, strides: Any) -> str:
    return (
        f"Memref base@ = {identity:#x} rank = {len(sizes)} offset = {offset} "
        f"sizes = {list(sizes)} strides = {list(strides)}"
    )


def _element(value: Any, type: str) -> str:
    if type in COMPLEX_PARTS:
        return f"({','.join(as_c(part, COMPLEX_PARTS[type]) for part in value)})"
    if not isinstance(value, list):
        return chr(value % 256) if type == "i8" else as_c(value, type)
    *rows, last = (f"({', '.join(as_c(x, type) for x in row)})" for row in value)  # A matrix.
    return f"({',   '.join(rows)},  {last})"


def memref_data(values: Any, rank: int, type: str) -> str:
    """`values` is nested lists."""

    def nested(items: Any, depth: int) -> str:
        if depth == rank:
            return _element(items, type)
        gap = ", " + " " * rank if depth == rank - 1 else ", \n" + " " * (depth + 1)
        return f"[{gap.join(nested(item, depth + 1) for item in items)}]"

    return nested(values, 0) if rank else f"[{nested(values, 0)}]"
