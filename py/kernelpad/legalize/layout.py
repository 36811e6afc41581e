"""Chooses the padding of rows that aligns a program's vector accesses."""

from collections.abc import Iterable
from statistics import median_low

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.executable.layout import LayoutPlan
from kernelpad.ir.builder import walk
from kernelpad.ir.dialects import gpu_launch, vector
from kernelpad.ir.types import layout_of, memref_type, shape_of

_SEES_LAYOUT = (
    "memref.reinterpret_cast",
    "memref.collapse_shape",
    "memref.extract_strided_metadata",
)


def plan_layouts(
    module: ModuleOp, kernels: Iterable[gpu_launch.FuncOp], *, narrow_f64: bool
) -> LayoutPlan:
    if any(op.name in _SEES_LAYOUT for op in walk(module)):
        return LayoutPlan({}, narrow_f64)
    wishes = sorted((wish for kernel in kernels for wish in _wishes(kernel)), key=lambda w: w[0])
    return LayoutPlan({row: column for _, row, column in wishes}, narrow_f64)


def row_length(array: SSAValue) -> int | None:
    """Of the allocation that the array is most likely a view of."""
    strides = layout_of(memref_type(array))[1]
    return strides[-2] if len(strides) > 1 else (shape_of(array.type) or (1,))[-1]


def _wishes(kernel: gpu_launch.FuncOp) -> Iterable[tuple[tuple[bool, int], int | None, int]]:
    """A priority, a row length and a column. Stores come first, then the busier kernel."""
    accesses = [op for op in walk(kernel) if isinstance(op, vector.LoadOp | vector.StoreOp)]
    algebra = Algebra()
    columns: dict[tuple[SSAValue, bool], list[int]] = {}
    for op in accesses:
        key = op.memref, isinstance(op, vector.StoreOp)
        columns.setdefault(key, []).append(algebra.read(op.indices[-1]).constant)
    for (array, is_store), found in columns.items():
        row, offset = row_length(array), layout_of(memref_type(array))[0] or 0
        yield (is_store, len(accesses)), row, median_low(found) + (offset % row if row else offset)
