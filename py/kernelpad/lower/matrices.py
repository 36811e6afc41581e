"""Shares out each `!gpu.mma_matrix` among the threads of its subgroup, as vectors.

The threads form a grid. Each holds the elements of C at its place in that grid, with the whole rows
of A and columns of B that they need, so a product needs no exchange.
"""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    FunctionType,
    MemRefType,
    StridedLayoutAttr,
    VectorType,
    f32,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder, Index, named, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_matrices as mma
from kernelpad.ir.dialects.vector_syntax import IteratorAttr, KindAttr
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import defined_by
from kernelpad.ir.types import FLOAT_BITS, element_of, memref_type, name_of, scalar_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.gpu import kernels_in, thread_number
from kernelpad.lower.indices import unflatten
from kernelpad.lower.subgroups import declared_size

_THREADS = mma.ROWS * mma.COLUMNS


def lower_matrices(unit: Unit) -> None:
    for kernel in kernels_in(unit.module):
        if declared_size(kernel) not in (None, _THREADS):
            raise error(kernel, f"a !gpu.mma_matrix needs a subgroup_size of {_THREADS} here.")
    ops = walk(unit.module)
    # A transfer needs the matrix's own type, so it finds its elements before any type changes.
    transfers = [op for op in ops if isinstance(op, mma.LoadOp | mma.StoreOp)]
    views: dict[Operation, SSAValue] = {op: _own_elements(op) for op in transfers}
    for op in ops:
        for value in defined_by(op):
            if isinstance(value.type, mma.MatrixType):
                Rewriter.replace_value_with_new_type(value, _share_of(value.type))
        if isinstance(type := op.properties.get("function_type"), FunctionType):
            sides = ([*map(_share_of, side)] for side in (type.inputs, type.outputs))
            op.properties["function_type"] = FunctionType.from_lists(*sides)
    for op in ops:
        if isinstance(op, tuple(mma.OPS)):
            values = _lower(Builder.before(op), op, views.get(op))
            replace(
                op, [named(new, old.name_hint) for new, old in zip(values, op.results, strict=True)]
            )
    unit.uses.add("vector")


def _share_of(type: Any) -> Attribute:
    if not isinstance(type, mma.MatrixType):
        return type
    return VectorType(type.element, map(int.__floordiv__, type.shape, type.steps))


def _own_elements(op: mma.LoadOp | mma.StoreOp) -> SSAValue:
    """A view of those that this thread holds."""
    builder, matrix, array = Builder.before(op), mma.matrix_type(op.matrix), memref_type(op.memref)
    layout = builder.insert(memref.ExtractStridedMetaDataOp(op.memref))
    start: Index = layout.offset
    for index, stride in zip(op.indices, layout.strides, strict=True):
        start = builder.add(start, builder.mul(index, stride))
    lane = builder.compute("arith.remui", thread_number(builder), _THREADS)
    place = unflatten(builder, named(lane, "lane"), [mma.ROWS, mma.COLUMNS])
    distances = [op.leadDimension.value.data, 1][:: -1 if op.transpose else 1]
    for at, step, distance in zip(place, matrix.steps, distances, strict=True):
        start = builder.add(start, builder.mul(at, distance) if step > 1 else 0)
    sizes = [*map(int.__floordiv__, matrix.shape, matrix.steps)]
    strides = [*map(int.__mul__, distances, matrix.steps)]
    type = MemRefType(matrix.element, sizes, StridedLayoutAttr(strides, None), array.memory_space)
    view = memref.ReinterpretCastOp.from_dynamic(op.memref, [start], sizes, strides, type)
    return builder.insert(view).result


def _lower(builder: Builder, op: Operation, view: Any) -> Sequence[SSAValue]:
    match op:
        case mma.LoadOp():
            return builder.op("vector.load", [view, 0, 0], op.result_types).results
        case mma.StoreOp():
            # A real subgroup moves in step, so it may overwrite a factor, or load what it stored.
            builder.op("gpu.barrier")
            builder.op("vector.store", [op.matrix, view, 0, 0])
            return builder.op("gpu.barrier").results
        case mma.ElementwiseOp():
            name = f"arith.{mma.ELEMENTWISE[op.opType.data]}"
            return builder.op(name, op.operands, op.result_types).results
        case mma.ComputeOp():
            return [_product(builder, op)]
    return builder.op("vector.broadcast", op.operands, op.result_types).results


def _product(builder: Builder, op: mma.ComputeOp) -> SSAValue:
    """Sums in at least f32, and rounds once."""
    widest = max(f32, *map(element_of, op.operand_types), key=lambda t: FLOAT_BITS[name_of(t)])
    factors = [_convert(builder, "arith.extf", each, widest) for each in op.operands]
    i, j, k = map(AffineDimExpr, range(3))
    maps = [AffineMapAttr(AffineMap(3, 0, axes)) for axes in ((i, k), (k, j), (i, j))]
    total = builder.compute(
        "vector.contract",
        *factors,
        indexing_maps=ArrayAttr(maps),
        iterator_types=ArrayAttr(map(IteratorAttr, ("parallel", "parallel", "reduction"))),
        kind=KindAttr("add"),
    )
    return _convert(builder, "arith.truncf", total, element_of(op.result.type))


def _convert(builder: Builder, name: str, value: Any, element: Attribute) -> SSAValue:
    if scalar_of(value) == name_of(element):
        return value
    return builder.compute(name, value, type=VectorType(element, value.type.get_shape()))


PASSES = [
    Pass(
        "lower-matrices",
        lower_matrices,
        "Gives each thread of a subgroup its share of a gpu.mma_matrix, as a vector.",
    )
]
