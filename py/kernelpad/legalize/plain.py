"""The variant that is shown: for row-major buffers with no padding, and not a word to spare."""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from kernelpad.analysis.views import base_of
from kernelpad.executable.target import Limits
from kernelpad.ir.builder import constant_of
from kernelpad.ir.dialects import vector
from kernelpad.ir.dialects.gpu_launch import FuncOp, LaunchFuncOp
from kernelpad.ir.types import (
    DEVICE_INTEGERS,
    LANES,
    in_workgroup_space,
    is_memref,
    layout_of,
    memref_type,
    row_axis,
    shape_of,
)
from kernelpad.legalize.variant import Placement, Variant

_TYPICAL_SIZE = 1024


def plain_variant(kernel: FuncOp, launches: Sequence[LaunchFuncOp]) -> Variant:
    block = [_common([constant_of(launch.block[axis]) for launch in launches]) for axis in range(3)]
    block = [
        size if size is not None and size > 0 else known if known and known > 0 else None
        for size, known in zip(block, kernel.known_size("block") or [None] * 3, strict=True)
    ]
    if math.prod(size or 1 for size in block) not in DEVICE_INTEGERS:  # The launch will say so.
        block = [None] * 3
    owners: dict[tuple[SSAValue, ...], int] = {}
    arrays: list[Placement | None] = []
    for at, parameter in enumerate(kernel.parameters):
        if not is_memref(parameter) or parameter.first_use is None:
            arrays.append(None)
            continue
        roots = tuple(base_of(launch.arguments[at]) for launch in launches)
        arrays.append(_placement(parameter, roots, owners.setdefault(roots, at)))
    grid = [constant_of(size) or 0 for launch in launches for size in launch.grid]
    is_split = max(grid) > Limits().max_compute_workgroups_per_dimension
    return Variant(tuple(arrays), tuple(block), split_grid=is_split)


def has_vectors(array: SSAValue) -> bool:
    return any(isinstance(use.operation, vector.LoadOp | vector.StoreOp) for use in array.uses)


def _common(sizes: Sequence[int | None]) -> int | None:
    return sizes[0] if len(set(sizes)) == 1 else None


def _placement(array: SSAValue, roots: Sequence[SSAValue], owner: int) -> Placement:
    offset, strides = layout_of(memref_type(array))
    outer = strides[: row_axis(memref_type(array))]
    # A binding of vectors would lose the last elements of a buffer that ends within one.
    is_aligned = (
        has_vectors(array)
        and all(stride is not None and stride % LANES == 0 for stride in outer)
        and all((_count(root) or 1) % LANES == 0 for root in roots)
    )
    shared = None
    if in_workgroup_space(memref_type(array)):
        shared = _count(roots[0]) or math.prod(n or _TYPICAL_SIZE for n in shape_of(array.type))
    phase = offset % LANES if is_aligned and offset is not None else None
    return Placement(owner, offset, strides, phase, shared)


def _count(root: SSAValue) -> int | None:
    """Of the elements in an allocation, if its type tells."""
    if not isinstance(type := root.type, MemRefType) or type.layout.name == "strided":
        return None
    return type.element_count() if type.has_static_shape() else None
