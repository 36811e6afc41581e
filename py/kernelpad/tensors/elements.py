"""Bufferizes the ops that make a tensor, ask for its shape, or touch a few of its elements."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from xdsl.dialects.builtin import NoneAttr, i1
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, constant_of, named
from kernelpad.ir.dialects.bufferization import AllocTensorOp
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.shaped import is_ranked, is_tensor, item_of, known
from kernelpad.ir.dialects.tensor.elements import CastOp, DimOp, ExtractOp, FromElementsOp, InsertOp
from kernelpad.ir.types import INDEX, agree, layout_of, memref_type, shape_of
from kernelpad.tensors.arrays import (
    cast_to,
    check,
    check_equal,
    declared_sizes,
    load,
    memref_for,
    sizes_of,
    view_type,
)
from kernelpad.tensors.destinations import DESTINATIONS
from kernelpad.tensors.storage import Buffer, Heap, Uniform

Contents = Sequence[Buffer | Uniform]


def _constant(heap: Heap, builder: Builder, op: Operation) -> Contents:
    value, result = op.properties["value"], op.results[0]
    if not isinstance(value, SplatAttr):
        return [heap.constant(builder, value, result.name_hint)]
    scalar = builder.op("arith.constant", (), [item_of(result.type)], value=value.value)
    return [
        Uniform(named(scalar.results[0], result.name_hint), declared_sizes(result.type, ()), op)
    ]


def _empty(heap: Heap, builder: Builder, op: Operation) -> Contents:
    return [Uniform(None, declared_sizes(op.results[0].type, op.operands), op)]


def _alloc_tensor(heap: Heap, builder: Builder, op: AllocTensorOp) -> Contents:
    return [
        heap[op.copy] if op.copy else Uniform(None, declared_sizes(op.result.type, op.sizes), op)
    ]


def _from_elements(heap: Heap, builder: Builder, op: FromElementsOp) -> Contents:
    type: Any = memref_for(op.result.type)
    buffer = heap.own(builder, builder.allocate("memref.alloc", type))
    for value, indices in zip(op.elements, product(*map(range, type.get_shape())), strict=True):
        builder.store(value, buffer.memref, indices)
    return [buffer]


def _has_rank(contents: Buffer | Uniform) -> bool:
    return isinstance(contents, Uniform) or is_ranked(contents.memref.type)


def _dim(heap: Heap, builder: Builder, op: DimOp) -> Sequence[SSAValue]:
    contents, axis = heap[op.source], constant_of(op.axis)
    if axis in range(len(contents.sizes)):
        return [builder.value(contents.sizes[axis])]
    array = contents if isinstance(contents, Buffer) else heap.blank(op, op.source)
    return [builder.compute("memref.dim", array.memref, op.axis)]


def _rank(heap: Heap, builder: Builder, op: Operation) -> Sequence[SSAValue]:
    contents = heap[op.operands[0]]
    if isinstance(contents, Buffer) and not _has_rank(contents):
        return [builder.compute("memref.rank", contents.memref, type=INDEX)]
    return [builder.constant(len(contents.sizes))]


def _cast(heap: Heap, builder: Builder, op: CastOp) -> Contents:
    """A memref keeps whatever its type knows, so a cast only ever adds to that."""
    contents, type = heap[op.source], op.result.type
    if not is_ranked(type):
        return [contents]
    if isinstance(contents, Buffer) and not _has_rank(contents):
        memref = cast_to(builder, contents.memref, memref_for(type))
        return [replace(contents, memref=memref, sizes=sizes_of(builder, memref))]
    shape = shape_of(type)
    if not agree(known(contents.sizes), shape):
        found = ", ".join("?" if n is None else str(n) for n in known(contents.sizes))
        message = f"this tensor has the shape [{found}], so it is not a {type}"
        check(builder, builder.constant(0, i1), message)  # The cast may never run.
        return [Uniform(None, [size or 0 for size in shape], op)]
    sizes = [old if new is None else new for old, new in zip(contents.sizes, shape, strict=True)]
    if known(sizes) == known(contents.sizes):
        return [contents]
    if isinstance(contents, Uniform):
        for old, new in zip(contents.sizes, sizes, strict=True):
            check_equal(builder, old, new, f"this tensor is not a {type}")
        return [replace(contents, sizes=sizes)]
    source = memref_type(contents.memref)
    layout = layout_of(source) if not isinstance(source.layout, NoneAttr) else None
    memref = cast_to(builder, contents.memref, view_type(contents.memref, sizes, layout))
    return [replace(contents, memref=memref, sizes=sizes)]


def _extract(heap: Heap, builder: Builder, op: ExtractOp) -> Sequence[SSAValue]:
    contents = heap[op.source]
    if isinstance(contents, Uniform) and contents.value is not None:
        return [contents.value]
    return [load(builder, heap.read(op, op.source).memref, op.indices)]


def _insert(heap: Heap, builder: Builder, op: InsertOp) -> Contents:
    buffer = heap.writable(op, 1)
    builder.store(op.value, buffer.memref, op.indices)
    return [buffer]


def _reader(heap: Heap, builder: Builder, op: Operation) -> Sequence[SSAValue]:
    """For an op that reads a memref just as it reads a tensor."""
    operands = [heap.read(op, each).memref if is_tensor(each) else each for each in op.operands]
    twin = builder.op(op.name, operands, op.result_types, **op.properties)
    twin.attributes |= op.attributes
    return twin.results


def _writer(heap: Heap, builder: Builder, op: Operation) -> Contents:
    place, operands = DESTINATIONS[op.name], list(op.operands)
    buffer = heap.writable(op, place)
    operands[place] = buffer.memref
    builder.op(op.name, operands, **op.properties)
    return [buffer]


# The operand that an op's one result is a changed copy of.
RULES = {
    "arith.constant": _constant,
    "tensor.empty": _empty,
    "bufferization.alloc_tensor": _alloc_tensor,
    "tensor.from_elements": _from_elements,
    "tensor.dim": _dim,
    "tensor.rank": _rank,
    "tensor.cast": _cast,
    "tensor.extract": _extract,
    "tensor.insert": _insert,
    "vector.transfer_read": _reader,
    "vector.gather": _reader,
    "printf.print_format": _reader,
    "vector.transfer_write": _writer,
    "vector.scatter": _writer,
}
