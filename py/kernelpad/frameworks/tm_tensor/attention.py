"""Spells out `tm_tensor.attention`: two contractions, with a softmax between them."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, f32, f64, i1, i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.dialects.linalg.structured import projection
from kernelpad.ir.dialects.shaped import item_of
from kernelpad.ir.types import shape_of
from kernelpad.tensors.arrays import add_assignment, add_generic, empty, position, sizes_of

Values = Sequence[SSAValue]
Operand = tuple[SSAValue, AffineMap]

_LOWEST = {f32: -float.fromhex("0x1.fffffep127"), f64: -sys.float_info.max}
_OEQ = IntegerAttr(1, i64)


def attention(builder: Builder, op: Any, ins: Values, outs: Values) -> Values:
    """Narrow floats are summed in f32. A query that may see no key gives zeros."""
    queries, keys, values, *masks = ins
    item = f64 if item_of(queries.type) == f64 else f32
    *batch, rows, depth = sizes_of(builder, queries)
    columns, width = sizes_of(builder, values)[-2:]
    i, j, k = range(len(batch), len(batch) + 3)

    def over(count: int, *dimensions: int) -> AffineMap:
        return projection(i + count, [*range(i), *dimensions])

    def compute(
        name: str,
        sizes: Sequence[Index],
        inputs: Sequence[Operand],
        body: Callable[..., SSAValue],
        start: float | None = None,
        type: Attribute = item,
    ) -> SSAValue:
        """A map; or, with a `start`, a fold along the last dimension. `body` gets that last."""
        output = empty(builder, type, [*batch, *sizes])
        if start is not None:
            (output,) = add_assignment(builder, builder.constant(start, type), output).results
        maps = [map for _, map in inputs]
        maps.append(projection(maps[0].num_dims, range(i + len(sizes))))
        generic = add_generic(
            builder,
            [array for array, _ in inputs],
            [output],
            maps,
            lambda b, x: [
                body(
                    b,
                    *(each if each.type == i1 else b.resize(each, item) for each in x[:-1]),
                    x[-1],
                )
            ],
        )
        return named(generic.results[0], name)

    def add_product(b: Builder, x: SSAValue, y: SSAValue, total: SSAValue) -> SSAValue:
        return b.compute("arith.addf", total, b.compute("arith.mulf", x, y))

    def score(b: Builder, product: SSAValue, *rest: SSAValue) -> SSAValue:
        result, hidden = b.compute("arith.mulf", product, scale), b.constant(-math.inf, item)
        for mask in rest[:-1]:
            if mask.type == i1:
                result = b.compute("arith.select", mask, result, hidden)
            else:
                result = b.compute("arith.addf", result, mask)
        if op.is_causal and op.is_causal.value.data:
            is_past = b.compare("sle", position(b, j), position(b, i))
            result = b.compute("arith.select", is_past, result, hidden)
        return result

    def weight(b: Builder, score: SSAValue, peak: SSAValue, _: SSAValue) -> SSAValue:
        return b.compute("math.exp", b.compute("arith.subf", score, peak))

    def mean(b: Builder, weighted: SSAValue, total: SSAValue, out: SSAValue) -> SSAValue:
        zero = b.constant(0.0, item)
        is_blind = b.compute("arith.cmpf", total, zero, type=i1, predicate=_OEQ)
        result = b.compute("arith.select", is_blind, zero, b.compute("arith.divf", weighted, total))
        return b.resize(result, out.type)

    def folding(name: str) -> Callable[..., SSAValue]:
        return lambda b, x, total: b.compute(name, total, x)

    scale = (
        _rsqrt(builder, depth, item)
        if op.scale is None
        else builder.constant(op.scale.value.data, item)
    )
    square, whole, row = [rows, columns], over(2, i, j), over(2, i)
    factors = [(queries, over(3, i, k)), (keys, over(3, j, k))]
    products = compute("products", square, factors, add_product, 0.0)
    terms = [(products, whole), *((mask, _broadcast(mask, j + 1)) for mask in masks)]
    scores = compute("scores", square, terms, score)
    peaks = compute("peaks", [rows], [(scores, whole)], folding("arith.maximumf"), _LOWEST[item])
    weights = compute("weights", square, [(scores, whole), (peaks, row)], weight)
    totals = compute("totals", [rows], [(weights, whole)], folding("arith.addf"), 0.0)
    factors = [(weights, over(3, i, k)), (values, over(3, k, j))]
    sums = compute("sums", [rows, width], factors, add_product, 0.0)
    terms = [(sums, whole), (totals, row)]
    return [compute("attended", [rows, width], terms, mean, type=item_of(outs[0].type))]


def _rsqrt(builder: Builder, depth: Index, item: Attribute) -> SSAValue:
    if isinstance(depth, int):
        return builder.constant(max(depth, 1) ** -0.5, item)
    count = builder.compute("arith.index_cast", builder.compute("arith.maxsi", depth, 1), type=i32)
    return builder.compute("math.rsqrt", builder.compute("arith.sitofp", count, type=item))


def _broadcast(mask: SSAValue, rank: int) -> AffineMap:
    shape = shape_of(mask.type)
    sizes = enumerate(shape, start=rank - len(shape))
    at = (AffineExpr.constant(0) if size == 1 else AffineExpr.dimension(d) for d, size in sizes)
    return AffineMap(rank, 0, tuple(at))
