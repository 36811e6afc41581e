"""Bufferizes `tensor.gather` and `tensor.scatter`, each as one parallel loop over its slices."""

from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.shaped import dynamic_part, item_of, static_part
from kernelpad.ir.dialects.tensor.gathers import GatherOp, IndirectOp, ScatterOp
from kernelpad.ir.types import INDEX, shape_of
from kernelpad.tensors.arrays import check_equal, load
from kernelpad.tensors.storage import Buffer, Heap


def _gather(heap: Heap, builder: Builder, op: GatherOp) -> Sequence[Buffer]:
    source, indices = heap.read(op, op.source), heap.read(op, op.indices)
    declared = shape_of(op.result.type)
    found = _sizes(op, len(declared), source, indices)
    sizes = [old if new is None else new for old, new in zip(found, declared, strict=True)]
    _check_sizes(builder, op, found, sizes)
    type = MemRefType(item_of(op.result.type), static_part(sizes))
    result = heap.own(builder, builder.allocate("memref.alloc", type, dynamic_part(sizes)))
    inner, point = builder.every_element(result.memref)
    element = load(inner, source.memref, _place(inner, op, point, source, indices))
    inner.store(element, result.memref, point)
    return [result]


def _scatter(heap: Heap, builder: Builder, op: ScatterOp) -> Sequence[Buffer]:
    source, indices = heap.read(op, op.source), heap.read(op, op.indices)
    dest = heap.writable(op, 1)
    _check_sizes(builder, op, _sizes(op, len(source.sizes), dest, indices), source.sizes)
    inner, point = builder.every_element(source.memref)
    element = load(inner, source.memref, point)
    inner.store(element, dest.memref, _place(inner, op, point, dest, indices))
    return [dest]


def _kept_axes(op: IndirectOp, rank: int, whole: Buffer, indices: Buffer) -> list[int]:
    """The axes of the whole that slices of this rank have."""
    is_reduced = rank < len(indices.sizes) - 1 + len(whole.sizes)
    return [axis for axis in range(len(whole.sizes)) if not (is_reduced and axis in op.axes)]


def _sizes(op: IndirectOp, rank: int, whole: Buffer, indices: Buffer) -> list[Index]:
    kept = _kept_axes(op, rank, whole, indices)
    return [*indices.sizes[:-1], *(1 if axis in op.axes else whole.sizes[axis] for axis in kept)]


def _check_sizes(
    builder: Builder, op: IndirectOp, wanted: Sequence[Index], found: Sequence[Index]
) -> None:
    for axis, pair in enumerate(zip(wanted, found, strict=True)):
        check_equal(builder, *pair, f"axis {axis} of {op.name}'s slices has the wrong size")


def _place(
    builder: Builder, op: IndirectOp, point: Sequence[SSAValue], whole: Buffer, indices: Buffer
) -> list[SSAValue]:
    """Where an element of the slices lies in the whole."""
    count = len(indices.sizes) - 1
    place = dict(zip(_kept_axes(op, len(point), whole, indices), point[count:], strict=True))
    for at, axis in enumerate(op.axes):
        place[axis] = load(builder, indices.memref, [*point[:count], at])
        if place[axis].type != INDEX:
            place[axis] = builder.compute("arith.index_cast", place[axis], type=INDEX)
    return [place[axis] for axis in sorted(place)]


RULES = {"tensor.gather": _gather, "tensor.scatter": _scatter}
