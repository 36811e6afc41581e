"""Rewrites whatever computes on whole arrays as `linalg.generic`, and a few ops as simpler ones."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from kernelpad.ir.builder import Builder, Index, named, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.linalg.composite import PackOp, SoftmaxOp, UnpackOp
from kernelpad.ir.dialects.linalg.named import NamedOp
from kernelpad.ir.dialects.linalg.structured import GenericOp, StructuredOp, projection
from kernelpad.ir.dialects.shaped import (
    is_ranked,
    is_tensor,
    item_of,
)
from kernelpad.ir.dialects.tensor.elements import BitcastOp, GenerateOp, SplatOp
from kernelpad.ir.dialects.tensor.reshapes import ReshapeOp
from kernelpad.ir.dialects.tensor.slices import ConcatOp, InsertSliceOp
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import INDEX, shape_of
from kernelpad.tensors.arrays import (
    add_assignment,
    add_generic,
    add_map,
    check,
    check_equal,
    declared_sizes,
    empty,
    extract,
    folded,
    if_else,
    reshaped,
    size_of,
    sizes_of,
    tabulate,
)
from kernelpad.tensors.payloads import payload_of
from kernelpad.tensors.sizes import exact_sizes

Values = Sequence[SSAValue]


def generalize(module: ModuleOp) -> None:
    for op in reversed(walk(module)):  # Inner ops first, for some regions get copied.
        if rewrite := _rewrite_for(op):
            builder = Builder.before(op)
            values = zip(rewrite(builder, op), op.results, strict=True)
            replace(op, [_as(builder, named(new, old.name_hint), old) for new, old in values])


def _rewrite_for(op: Operation) -> Callable[[Builder, Any], Values] | None:
    if isinstance(op, StructuredOp):
        return None if isinstance(op, GenericOp) else _structured
    if is_arithmetic(op) and op.operands and any(map(is_tensor, op.results)):
        return _elementwise if is_tensor(op.operands[0]) or op.name != "arith.select" else _choice
    return _REWRITES.get(type(op))


def _as(builder: Builder, new: SSAValue, old: SSAValue) -> SSAValue:
    return new if new.type == old.type else builder.compute("tensor.cast", new, type=old.type)


def _structured(builder: Builder, op: StructuredOp) -> Values:
    def implied(inner: Builder, elements: Values) -> Values:
        return [payload_of(op, inner, elements)] if isinstance(op, NamedOp) else elements[:1]

    block = op.regions[0].detach_block(0) if op.regions else None
    if block is not None and len(block.args) < len(op.operands):
        block.insert_arg(item_of(op.outs[0].type), len(block.args))
    maps, body = op.maps(), implied if block is None else block
    return add_generic(builder, op.ins, op.outs, maps, body, op.counter_names()).results


def _elementwise(builder: Builder, op: Operation) -> Values:
    def on_elements(inner: Builder, elements: Values) -> Values:
        operands, types = elements[: len(op.operands)], list(map(item_of, op.result_types))
        name = "arith.bitcast" if isinstance(op, BitcastOp) else op.name
        return inner.op(name, operands, types, **op.properties).results

    if not all(is_ranked(value.type) for value in (*op.operands, *op.results) if is_tensor(value)):
        raise error(op, f"{op.name} needs tensors of known rank. Add a tensor.cast before it.")
    sizes = sizes_of(builder, next(filter(is_tensor, op.operands)))
    outputs = [empty(builder, item_of(type), sizes) for type in op.result_types]
    return add_map(builder, op.operands, outputs, on_elements).results


def _choice(builder: Builder, op: Operation) -> Values:
    """One condition for two whole tensors, which may differ in shape."""
    branches = [builder.inside(), builder.inside()]
    for branch, value in zip(branches, op.operands[1:], strict=True):
        branch.op("scf.yield", [value])
    blocks = [branch.block for branch in branches]
    return builder.op("scf.if", op.operands[:1], op.result_types, blocks).results


def _region_at(builder: Builder, op: GenerateOp, indices: Values) -> SSAValue:
    return builder.clone(op.body, dict(zip(op.body.block.args, indices, strict=True)))[0]


def _guarded(
    builder: Builder,
    source: SSAValue,
    indices: Sequence[Index],
    limits: dict[int, Index],
    otherwise: Callable[[Builder], SSAValue],
) -> SSAValue:
    """The element, unless its index along one of these axes lies outside."""
    tests = [builder.compare("ult", indices[axis], size) for axis, size in limits.items()]
    if not tests:
        return extract(builder, source, indices)
    is_inside = reduce(lambda a, b: builder.compute("arith.andi", a, b), tests)
    inside = named(is_inside, "inside")
    return if_else(builder, inside, lambda then: extract(then, source, indices), otherwise)


def _generate(builder: Builder, op: GenerateOp) -> Values:
    output = empty(builder, item_of(op.result.type), declared_sizes(op.result.type, op.sizes))
    return [tabulate(builder, output, lambda inner, indices: _region_at(inner, op, indices))]


def _splat(builder: Builder, op: SplatOp) -> Values:
    output = empty(builder, op.value.type, declared_sizes(op.result.type, op.sizes))
    return add_assignment(builder, op.value, output).results


def _concat(builder: Builder, op: ConcatOp) -> Values:
    axis, parts = op.dim.value.data, [sizes_of(builder, part) for part in op.inputs]
    ends: list[Index] = [0]
    for sizes in parts:
        ends.append(builder.add(ends[-1], sizes[axis]))
    whole = exact_sizes(builder, [*parts[0][:axis], ends[-1], *parts[0][axis + 1 :]], op.result)
    result = empty(builder, item_of(op.result.type), whole)
    for part, sizes, start in zip(op.inputs, parts, ends, strict=False):
        for other in range(len(sizes)):
            if other != axis:
                message = f"the inputs of tensor.concat differ in size along axis {other}"
                check_equal(builder, sizes[other], whole[other], message)
        offsets = [start if each == axis else 0 for each in range(len(sizes))]
        insert = InsertSliceOp.of(part, result, [offsets, sizes, [1] * len(sizes)])
        result = builder.insert(insert).result
    return [result]


def _reshape(builder: Builder, op: ReshapeOp) -> Values:
    def given(axis: int) -> SSAValue:
        size = extract(builder, op.shape, [axis])
        return size if size.type == INDEX else builder.compute("arith.index_cast", size, type=INDEX)

    sizes = [given(axis) if n is None else n for axis, n in enumerate(shape_of(op.result.type))]
    return [reshaped(builder, op.source, sizes)]


def _softmax(builder: Builder, op: SoftmaxOp) -> Values:
    """Subtracts each row's largest element first, so that no exponential overflows."""
    item, rank = item_of(op.input.type), len(shape_of(op.input.type))
    others = [axis for axis in range(rank) if axis != op.dimension.value.data]
    whole, row = AffineMap.identity(rank), projection(rank, others)
    sizes = [size_of(builder, op.input, axis) for axis in others]

    def weight(inner: Builder, elements: Values) -> SSAValue:
        return inner.compute("math.exp", inner.compute("arith.subf", *elements[:2]))

    def over_rows(name: str, start: float, inputs: Values, step: Any) -> SSAValue:
        filled = add_assignment(builder, builder.constant(start, item), empty(builder, item, sizes))
        maps = [whole, *[row] * len(inputs)]
        result = add_generic(builder, inputs, filled.results, maps, lambda b, x: [step(b, x)])
        return named(result.results[0], name)

    peak = over_rows(
        "peak", -math.inf, [op.input], lambda b, x: b.compute("arith.maxnumf", x[1], x[0])
    )
    total = over_rows(
        "total", 0.0, [op.input, peak], lambda b, x: b.compute("arith.addf", x[2], weight(b, x))
    )
    return add_generic(
        builder,
        [op.input, peak, total],
        [op.output],
        [whole, row, row, whole],
        lambda b, x: [b.compute("arith.divf", weight(b, x), x[2])],
    ).results


def _tiling(builder: Builder, op: PackOp | UnpackOp) -> tuple[list[int], dict[int, Index]]:
    """The order of the outer axes, and the tiles. Checks the sizes that the types leave open."""
    plain, packed = (op.source, op.dest) if isinstance(op, PackOp) else (op.dest, op.source)
    order = op.outer_axes(len(shape_of(plain.type)))
    tiles = dict(zip(op.tiles, folded(list(op.tiles.values())), strict=True))
    sizes, counts = sizes_of(builder, plain), sizes_of(builder, packed)
    message = f"the sizes of {op.name}'s operands do not fit its tiles"
    for tile, size in zip(tiles.values(), counts[len(order) :], strict=True):
        check_equal(builder, tile, size, message)
    for axis, count in zip(order, counts, strict=False):
        room = builder.mul(count, tiles.get(axis, 1))
        if axis not in tiles or (isinstance(op, PackOp) and not op.padding):
            check_equal(builder, room, sizes[axis], message)
        elif not (isinstance(room, int) and isinstance(size := sizes[axis], int) and room >= size):
            check(builder, builder.compare("sge", room, sizes[axis]), message)
    return order, tiles


def _pack(builder: Builder, op: PackOp) -> Values:
    order, tiles = _tiling(builder, op)
    limits = {axis: size_of(builder, op.source, axis) for axis in tiles if op.padding}

    def element(inner: Builder, at: Values) -> SSAValue:
        indices: list[Index] = [at[order.index(axis)] for axis in range(len(order))]
        for (axis, tile), within in zip(tiles.items(), at[len(order) :], strict=True):
            indices[axis] = inner.add(inner.mul(indices[axis], tile), within)
        return _guarded(inner, op.source, indices, limits, lambda _: cast(SSAValue, op.padding))

    return [tabulate(builder, op.dest, element)]


def _unpack(builder: Builder, op: UnpackOp) -> Values:
    order, tiles = _tiling(builder, op)

    def element(inner: Builder, at: Values) -> SSAValue:
        outer = [
            inner.compute("arith.divui", at[a], tiles[a]) if a in tiles else at[a] for a in order
        ]
        within = [inner.compute("arith.remui", at[axis], tile) for axis, tile in tiles.items()]
        return extract(inner, op.source, [*outer, *within])

    return [tabulate(builder, op.dest, element)]


_REWRITES: dict[type[Operation], Callable[[Builder, Any], Values]] = {
    BitcastOp: _elementwise,
    GenerateOp: _generate,
    SplatOp: _splat,
    ConcatOp: _concat,
    ReshapeOp: _reshape,
    SoftmaxOp: _softmax,
    PackOp: _pack,
    UnpackOp: _unpack,
}
