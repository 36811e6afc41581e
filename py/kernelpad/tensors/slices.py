"""Bufferizes slices and reshapes, which become views of their source's memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.tensor.reshapes import CollapseShapeOp, ExpandShapeOp
from kernelpad.ir.dialects.tensor.slices import (
    AnyInsertSliceOp,
    ExtractSliceOp,
    InsertSliceOp,
    SliceOp,
)
from kernelpad.ir.types import shape_of
from kernelpad.tensors.arrays import (
    before,
    collapse,
    expand,
    folded,
    identity_of,
    product,
    subview,
)
from kernelpad.tensors.sizes import axes_of_slice, expanded_sizes
from kernelpad.tensors.storage import Buffer, Heap, Uniform, assign, step_of

Contents = Sequence[Buffer | Uniform]


def _covers(op: SliceOp, whole: Sequence[Index]) -> bool:
    offsets, sizes, strides = ([*map(identity_of, part)] for part in op.slice)
    return set(offsets) <= {0} and set(strides) <= {1} and sizes == [*map(identity_of, whole)]


def _view(builder: Builder, op: SliceOp, whole: Buffer, part: SSAValue) -> Buffer:
    slice, axes = list(map(folded, op.slice)), axes_of_slice(op, part)
    memref = subview(builder, whole.memref, slice, axes)
    sizes = [slice[1][axis] for axis in axes]
    return Buffer(memref, sizes, whole.storage, (*whole.path, step_of(op, whole.sizes)))


def _extract_slice(heap: Heap, builder: Builder, op: ExtractSliceOp) -> Contents:
    source = heap[op.source]
    if isinstance(source, Uniform) and _is_filled_by_slices(op):
        heap.bind(op.source, source := heap.copy(op, op.source))
    if isinstance(source, Buffer):
        return [_view(builder, op, source, op.result)]
    sizes = folded(op.slice[1])
    return [replace(source, sizes=[sizes[axis] for axis in axes_of_slice(op, op.result)])]


def _is_filled_by_slices(op: ExtractSliceOp) -> bool:
    """True if the source's one other use is to take a slice back, so it needs memory anyway."""
    others = [use for use in op.source.uses if use.operation is not op]
    return len(others) == 1 and (
        isinstance(insert := others[0].operation, InsertSliceOp)
        and insert.dest is op.source
        and insert.parent is op.parent
    )


def is_inserted(heap: Heap, op: AnyInsertSliceOp) -> bool:
    """True if the source was computed in the very slice that it is to fill."""
    source, dest = heap[op.source], heap[op.dest]
    return (
        isinstance(source, Buffer)
        and isinstance(dest, Buffer)
        and source.storage is dest.storage
        and source.path == (*dest.path, step_of(op, dest.sizes))
    )


def separate_source(heap: Heap, anchor: Operation, op: AnyInsertSliceOp) -> Buffer | Uniform:
    """The source, moved out of the way if it may overlap the destination."""
    source, dest = heap[op.source], heap[op.dest]
    if isinstance(source, Buffer) and isinstance(dest, Buffer) and source.storage is dest.storage:
        return heap.copy(anchor, op.source)
    return source


def write_slice(
    anchor: Operation, op: AnyInsertSliceOp, source: Buffer | Uniform, dest: Buffer
) -> None:
    builder = before(anchor, op)
    assign(anchor, op, source, _view(builder, op, dest, op.source).memref, as_loop=True)


def _insert_slice(heap: Heap, builder: Builder, op: InsertSliceOp) -> Contents:
    old = heap[op.dest]
    if is_inserted(heap, op):
        return [old]
    if dest := heap.in_place(op, 1, {0}, (step_of(op, old.sizes),)):
        source = separate_source(heap, op, op)
    else:
        source = heap[op.source]
        dest = heap.blank(op, op.dest) if _covers(op, old.sizes) else heap.copy(op, op.dest)
    write_slice(op, op, source, dest)
    return [dest]


def _collapse_shape(heap: Heap, builder: Builder, op: CollapseShapeOp) -> Contents:
    source, groups = heap[op.source], op.groups
    sizes = [
        product(builder, [source.sizes[axis] for axis in group]) if size is None else size
        for group, size in zip(groups, shape_of(op.result.type), strict=True)
    ]
    if isinstance(source, Uniform):
        return [replace(source, sizes=sizes)]
    if (memref := collapse(builder, source.memref, groups, sizes)) is None:
        source = heap.copy(op, op.source)
        memref = cast(SSAValue, collapse(builder, source.memref, groups, sizes))
    return [replace(source, memref=memref, sizes=sizes)]


def _expand_shape(heap: Heap, builder: Builder, op: ExpandShapeOp) -> Contents:
    source, groups = heap[op.source], op.groups
    # For a memref, the view itself checks the sizes.
    sizes = expanded_sizes(builder, op, source.sizes, is_checked=isinstance(source, Uniform))
    if isinstance(source, Uniform):
        return [replace(source, sizes=sizes)]
    return [replace(source, memref=expand(builder, source.memref, groups, sizes), sizes=sizes)]


RULES = {
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.collapse_shape": _collapse_shape,
    "tensor.expand_shape": _expand_shape,
}
