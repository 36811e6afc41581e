"""Says where a launch's arrays lie in their device buffers."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from kernelpad.ir.dialects import vector
from kernelpad.ir.types import (
    LANES,
    in_workgroup_space,
    layout_of,
    memref_type,
)
from kernelpad.legalize.layout import Layout
from kernelpad.legalize.variant import Placement


def has_vectors(array: SSAValue) -> bool:
    return any(isinstance(use.operation, vector.LoadOp | vector.StoreOp) for use in array.uses)


def place(
    array: SSAValue, owner: int, layout: Layout, offset: int, strides: Sequence[int]
) -> Placement:
    """What is static in the argument's type is built into the shader; the rest is passed."""
    static_offset, static_strides = layout_of(memref_type(array))
    position, distances = layout.position(offset), [layout.distance(s) for s in strides]
    is_aligned = has_vectors(array) and not any(d % LANES for d in distances[:-1])
    return Placement(
        owner,
        None if static_offset is None else position,
        tuple(None if s is None else d for s, d in zip(static_strides, distances, strict=True)),
        position % LANES if is_aligned else None,
        layout.rows * layout.row if in_workgroup_space(memref_type(array)) else None,
    )
