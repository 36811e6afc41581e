"""Moves work into scatters and out of sorts, where either is large enough for that to pay."""

import math
from collections.abc import Hashable, Sequence
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import BlockArgument, Operation, SSAValue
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
from kernelpad.ir.types import HOST_SCALARS, INDEX, is_memref, name_of, shape_of
from kernelpad.lower.arithmetic import lower_expression
from kernelpad.tensors.algorithms import add_sort
from kernelpad.tensors.arrays import add_map, empty, extract, sizes_of

Values = Sequence[SSAValue]

_LARGE = 1 << 16  # Elements. A size that only the run knows counts as large.
_CHEAP = 24  # Ops that may be repeated for each point.


def _count(sizes: Sequence[int | None]) -> float:
    return math.prod(math.inf if size is None else size for size in sizes)


def prepare_sort(op: Operation) -> None:
    """Before fusion, which hides slices and can compute keys along with their sources."""
    assert isinstance(op, SortOp)
    if _count(shape_of(op.inputs[0].type)) >= _LARGE:
        op = _with_keys_computed_once(op)
    ends = [1]
    for user in (use.operation for result in op.results for use in result.uses):
        if not isinstance(user, ExtractSliceOp):
            return
        start, count, step = (constant_of(part[op.axis]) for part in user.slice)
        if start is None or count is None or step != 1:
            return
        ends.append(start + count)
    op.wanted = IntegerAttr(max(ends), i64)


class _Sides:
    """Which values of a comparison come of one element alone, and how."""

    def __init__(self, op: SortOp) -> None:
        arguments = op.is_before.block.args
        self.side: dict[SSAValue, int] = {each: each.index % 2 for each in arguments}
        self.recipe: dict[SSAValue, Hashable] = {each: each.index // 2 for each in arguments}
        self.own_ops: list[Operation] = []  # That see one element, or none.
        self.joint_ops: list[Operation] = []
        joint: set[SSAValue] = set()
        for each in op.is_before.ops:
            sides = {self.side[value] for value in each.operands if value in self.side}
            if not is_pure(each) or len(sides) > 1 or not joint.isdisjoint(each.operands):
                self.joint_ops.append(each)
                joint.update(each.results)
                continue
            self.own_ops.append(each)
            operands = tuple(self.recipe.get(value, value) for value in each.operands)
            for result in each.results:
                how = each.name, repr(each.properties), result.index, result.type
                self.recipe[result] = how, operands
                self.side |= dict.fromkeys(each.results, *sides) if sides else {}
        used = (v for each in self.joint_ops for inner in walk(each) for v in inner.operands)
        self.compared = [value for value in dict.fromkeys(used) if value in self.side]


def _with_keys_computed_once(op: SortOp) -> SortOp:
    """Where it compares f(a) with f(b), as JAX does to order floats, it sorts by an array of f."""
    sides, arguments = _Sides(op), op.is_before.block.args
    keys = {sides.recipe[value]: value for value in sides.compared}
    sources = {each.index // 2 for each in arguments if each.first_use}
    if len(keys) > len(sources) or all(isinstance(key, BlockArgument) for key in keys.values()):
        return op

    if any(key.type == INDEX or name_of(key.type) not in HOST_SCALARS for key in keys.values()):
        return op

    def copy(b: Builder, ops: Sequence[Operation], mapping: dict[SSAValue, SSAValue]) -> None:
        for each in ops:
            b.keep(each.clone(mapping))

    def compute_keys(b: Builder, elements: Values) -> Values:
        mapping: dict[SSAValue, SSAValue] = {each: elements[each.index // 2] for each in arguments}
        copy(b, sides.own_ops, mapping)
        return [mapping[key] for key in keys.values()]

    def is_before(b: Builder, pairs: Values) -> Values:
        order = [*keys]
        mapping = {
            v: pairs[2 * order.index(sides.recipe[v]) + sides.side[v]] for v in sides.compared
        }
        copy(b, [each for each in sides.own_ops if each.results[0] not in sides.side], mapping)
        copy(b, sides.joint_ops[:-1], mapping)
        return [mapping.get(value, value) for value in sides.joint_ops[-1].operands]

    builder = Builder.before(op)
    sizes = sizes_of(builder, op.inputs[0])
    blanks = [empty(builder, key.type, sizes) for key in keys.values()]
    arrays = add_map(builder, op.inputs, blanks, compute_keys).results
    results = add_sort(builder, [*arrays, *op.inputs], op.axis, is_before)
    replace(op, results[len(arrays) :])
    return cast(SortOp, results[0].owner)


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
