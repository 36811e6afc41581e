"""Cuts a grid into dispatches."""

import math
from collections.abc import Sequence

from kernelpad.executable.shaders import MAX_DISPATCHES
from kernelpad.executable.target import Limits
from kernelpad.ir.diagnostics import Fault


def next_box(
    grid: Sequence[int], done: int, wanted: int, largest: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The first block and the shape of a dispatch that goes on after so many blocks, x fastest."""
    base, shape = [], []
    for size, most in zip(grid, largest, strict=True):
        done, first = divmod(done, size)
        base.append(first)
        shape.append(min(max(1, wanted), size - first, most))
        wanted = wanted // size if shape[-1] == size else 1
    return base, shape


def dispatch_shape(grid: Sequence[int], at_once: int, limits: Limits) -> list[int]:
    """The largest part of a grid that one dispatch runs."""
    shape = []
    for size in grid:
        shape.append(min(size, at_once, limits.max_compute_workgroups_per_dimension))
        at_once //= shape[-1]
    if math.prod(-(-size // part) for size, part in zip(grid, shape, strict=True)) > MAX_DISPATCHES:
        raise Fault(f"a grid of {tuple(grid)} is too large. Give each block more work.")
    return shape
