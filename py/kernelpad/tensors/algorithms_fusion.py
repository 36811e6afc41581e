"""Moves work into large scatters, and spares sorts what nothing uses."""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import (
    Builder,
    captured_by,
    constant_of,
    find,
    replace,
    walk,
)
from kernelpad.ir.dialects.algorithms import ScatterOp, SortOp
from kernelpad.ir.dialects.linalg.structured import GenericOp, IndexOp, plain_dimensions
from kernelpad.ir.dialects.shaped import is_tensor
from kernelpad.ir.dialects.tensor.elements import ExtractOp
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp
from kernelpad.ir.traits import is_pure, is_structure
from kernelpad.ir.types import is_memref, shape_of
from kernelpad.lower.arithmetic import lower_expression
from kernelpad.tensors.arrays import extract

Values = Sequence[SSAValue]

_LARGE = 1 << 16  # Elements. A size that only the run knows counts as large.
_CHEAP = 24  # Ops that may be repeated for each point.


def _count(sizes: Sequence[int | None]) -> float:
    return math.prod(math.inf if size is None else size for size in sizes)


def prepare_sort(op: Operation) -> None:
    """Notes how much of each line is used, before fusion hides the slices."""
    assert isinstance(op, SortOp)
    ends = [1]
    for user in (use.operation for result in op.results for use in result.uses):
        if not isinstance(user, ExtractSliceOp):
            return
        start, count, step = (constant_of(part[op.axis]) for part in user.slice)
        if start is None or count is None or step != 1:
            return
        ends.append(start + count)
    op.wanted = IntegerAttr(max(ends), i64)


def fuse_into_scatter(op: Operation) -> None:
    """After fusion. The places and values that only it reads are computed at its points."""
    assert isinstance(op, ScatterOp)
    points = _count([*map(constant_of, op.sizes)])
    for read in find(op, ExtractOp) if points >= _LARGE else ():
        maker = read.source.owner
        if isinstance(maker, GenericOp) and read.source.has_one_use() and _can_inline(maker, op):
            is_repeated = _count(shape_of(read.source.type)) < points or points == math.inf
            if not is_repeated or len(walk(maker)) <= _CHEAP:
                replace(read, [_element(Builder.before(read), maker, read.indices)])
                Rewriter.erase_op(maker)


def _can_inline(maker: GenericOp, op: ScatterOp) -> bool:
    """Not if it reads a destination, which could then not be changed in place."""
    map, body = maker.maps()[-1], walk(maker)[1:]
    return (
        maker.parent is op.parent
        and len(maker.results) == len(maker.outputs) == 1
        and map.num_dims == len(map.results) == len({*plain_dimensions(map)} - {None})
        and {*op.inputs}.isdisjoint((*maker.inputs, *captured_by(maker)))
        and not any(is_memref(operand) for operand in maker.operands)
        and all(
            is_pure(each) or is_structure(each) or each.name in ("linalg.index", "scf.if")
            for each in body
        )
    )


def _element(builder: Builder, maker: GenericOp, indices: Values) -> SSAValue:
    maps, region = maker.maps(), maker.regions[0]
    by_dimension = dict(zip(plain_dimensions(maps[-1]), indices, strict=True))
    point = [by_dimension[dimension] for dimension in range(len(indices))]
    for each in find(maker, IndexOp):
        replace(each, [point[each.dim.value.data]])
    for element, operand, map in zip(region.block.args, maker.operands, maps, strict=True):
        if element.first_use:
            at = [lower_expression(builder, index, point, ()) for index in map.results]
            element.replace_all_uses_with(
                extract(builder, operand, at) if is_tensor(operand) else operand
            )
    return builder.clone(region, {})[0]
