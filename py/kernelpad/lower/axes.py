"""Gives a memref the axes of its elements: the lanes of a vector, or a complex number's parts."""

import math
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    UnrankedMemRefType,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineDimExpr, AffineMap

from kernelpad.ir.builder import Builder, replace
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.memref import groups_of, slice_of
from kernelpad.ir.types import INDEX, dense_strides, layout_of, shape_of

_AS_THEY_ARE = (
    "load store alloc alloca dealloc copy cast memory_space_cast dim view get_global "
    "extract_aligned_pointer_as_index"
)


def with_axes(type: Any, axes: Sequence[int]) -> Attribute:
    """`memref<8xvector<4xf32>>` becomes `memref<8x4xf32>`."""
    scalar = type.element_type.element_type
    if isinstance(type, UnrankedMemRefType):
        return UnrankedMemRefType.from_type(scalar, type.memory_space)
    layout = NoneAttr()
    if isinstance(type.layout, StridedLayoutAttr):
        offset, strides = layout_of(type)
        offset, *strides = (n and n * math.prod(axes) for n in (offset, *strides))
        layout = StridedLayoutAttr([*strides, *dense_strides(axes)], offset)
    return MemRefType(scalar, [*type.get_shape(), *axes], layout, type.memory_space)


def extended(map: AffineMap, count: int) -> AffineMapAttr:
    """With more axes, which pass straight through."""
    axes = range(map.num_dims, map.num_dims + count)
    results = (*map.results, *(AffineDimExpr(axis) for axis in axes))
    return AffineMapAttr(AffineMap(axes.stop, 0, results))


def add_axes(op: Any, type: Attribute, axes: Sequence[int]) -> None:
    """For a memref op on an array of this type, before types change. It leaves loads and stores."""
    builder, count = Builder.before(op), len(axes)
    match op.name.removeprefix("memref."):
        case "subview":
            _append(op, offsets=[0] * count, sizes=axes, strides=[1] * count)
        case "reinterpret_cast":
            _scale(builder, op, math.prod(axes))
            _append(op, sizes=axes, strides=dense_strides(axes))
        case "collapse_shape":
            _regroup(op, len(shape_of(op.operands[0].type)), count)
        case "expand_shape":
            _regroup(op, len(shape_of(op.results[0].type)), count)
            _append(op, output_shape=axes)
        case "transpose":
            op.properties["permutation"] = extended(op.permutation.data, count)
        case "rank":
            rank = builder.compute("memref.rank", *op.operands, type=INDEX)
            replace(op, [builder.compute("arith.subi", rank, count)])
        case name if name not in _AS_THEY_ARE.split():
            raise error(
                op,
                f"{op.name} cannot take a {type}. Give the array its elements' axes instead, as "
                f"in {with_axes(type, axes)}.",
            )


def _append(op: Operation, **lists: Sequence[int]) -> None:
    for key, more in lists.items():
        numbers: Any = op.properties[f"static_{key}"]
        op.properties[f"static_{key}"] = DenseArrayBase.from_list(
            i64, [*numbers.get_values(), *more]
        )


def _scale(builder: Builder, op: Any, factor: int) -> None:
    """Offsets and strides now count scalars."""
    offsets, sizes, strides = slice_of(op)
    offsets, strides = ([builder.mul(n, factor) for n in each] for each in (offsets, strides))
    op.operands = [op.source, *(n for n in (*offsets, *sizes, *strides) if not isinstance(n, int))]
    for key, numbers in (("static_offsets", offsets), ("static_strides", strides)):
        static = [n if isinstance(n, int) else DYNAMIC_INDEX for n in numbers]
        op.properties[key] = DenseArrayBase.from_list(i64, static)


def _regroup(op: Any, rank: int, count: int) -> None:
    groups, added = groups_of(op), [[axis] for axis in range(rank, rank + count)]
    if added and not groups:  # The other side had no axis for the unit ones to join.
        added[0][:0] = range(rank)
    op.properties["reassociation"] = ArrayAttr(
        [ArrayAttr([IntegerAttr(axis, i64) for axis in group]) for group in (*groups, *added)]
    )
