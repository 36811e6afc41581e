"""The ops that combine lanes. Each does so in order, from its accumulator on."""

import math
from collections.abc import Callable, Sequence
from typing import cast

from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.vector_syntax import Parts
from kernelpad.ir.dialects.vector_typing import axes_of, combiner, iteration_space
from kernelpad.ir.traits import Combiner, combiner_named
from kernelpad.ir.types import FLOAT_BITS, element_of, name_of
from kernelpad.lower.indices import divide, flatten
from kernelpad.lower.vectors.lanes import At, choose, fold, lane
from kernelpad.lower.vectors.moves import Rule


def neutral(builder: Builder, combine: str, type: Attribute) -> SSAValue:
    identity = cast(Combiner, combiner_named(combine)).identity(type)
    return builder.constant(identity or 0, type)  # MLIR starts a sum of lanes at 0.0, not -0.0.


def terms_of(p: Parts) -> int:
    """How many times the op combines two numbers, or 0 if it is not a reduction."""
    match p.name.removeprefix("vector."):
        case "reduction" | "multi_reduction":
            return math.prod(p.source.shape)
        case "scan":
            return math.prod(p.source.shape) * p.source.shape[p.reduction_dim]
        case "contract":
            return math.prod(iteration_space(p))
        case "matrix_multiply":
            return p.lhs_rows * p.lhs_columns * p.rhs_columns
    return 0


def _combine(
    p: Parts,
    builder: Builder,
    sizes: Sequence[Index],
    start: SSAValue | None,
    term: Callable[[Builder, At], SSAValue],
) -> SSAValue:
    name = combiner(p, p.result)
    if start is None and not p.unrolled:
        start = neutral(builder, name, element_of(p.result))

    def step(inner: Builder, at: At, total: Sequence[SSAValue]) -> list[SSAValue]:
        value = term(inner, at)
        return [inner.compute(name, *total, value) if total else value]

    return fold(builder, sizes, p.unrolled, [] if start is None else [start], step)[0]


def _merge(kept: Sequence[int], at: At, reduced: Sequence[int], along: At) -> list[Index]:
    """A position in the whole space, from those along the kept and the reduced axes."""
    place = dict(zip([*kept, *reduced], [*at, *along], strict=True))
    return [place[axis] for axis in range(len(place))]


def _reduction(p: Parts, builder: Builder, at: At) -> SSAValue:
    shape = p.source.shape
    reduced = sorted(p.reduction_dims) if p.name != "vector.reduction" else range(len(shape))
    kept = [axis for axis in range(len(shape)) if axis not in reduced]
    return _combine(
        p,
        builder,
        [shape[axis] for axis in reduced],
        p.acc and lane(builder, p.acc, at),
        lambda b, along: lane(b, p.source, _merge(kept, at, reduced, along)),
    )


def _scan(p: Parts, builder: Builder, at: At) -> SSAValue:
    """An inclusive scan ignores its initial value. The second result is the first's last slice."""
    axis = p.reduction_dim
    if p.nth:
        at = (*at[:axis], p.source.shape[axis] - 1, *at[axis:])

    def source(inner: Builder, index: Index) -> SSAValue:
        return lane(inner, p.source, (*at[:axis], index, *at[axis + 1 :]))

    start = source(builder, 0) if p.inclusive else lane(builder, p.acc, at[:axis] + at[axis + 1 :])
    skip = int(bool(p.inclusive))
    return _combine(
        p, builder, [at[axis]], start, lambda b, along: source(b, b.add(along[0], skip))
    )


def _product(builder: Builder, a: SSAValue, b: SSAValue, type: Attribute) -> SSAValue:
    is_float = name_of(type) in FLOAT_BITS
    widen = "arith.extf" if is_float else "arith.extsi"
    a, b = (x if x.type == type else builder.compute(widen, x, type=type) for x in (a, b))
    return builder.compute("arith.mulf" if is_float else "arith.muli", a, b)


def _contract(p: Parts, builder: Builder, at: At) -> SSAValue:
    sizes, element = iteration_space(p), element_of(p.result)
    left, right, kept = map(axes_of, p.indexing_maps)
    reduced = [axis for axis in range(len(sizes)) if axis not in kept]

    def term(inner: Builder, along: At) -> SSAValue:
        point = _merge(kept, at, reduced, along)

        def multiply(b: Builder) -> SSAValue:
            x = lane(b, p.lhs, [point[axis] for axis in left])
            return _product(b, x, lane(b, p.rhs, [point[axis] for axis in right]), element)

        is_on = p.mask is None or lane(inner, p.mask, point)
        return choose(inner, is_on, multiply, lambda b: neutral(b, combiner(p, element), element))

    return _combine(p, builder, [sizes[axis] for axis in reduced], lane(builder, p.acc, at), term)


def _matrix_multiply(p: Parts, builder: Builder, at: At) -> SSAValue:
    """All three matrices lie column by column."""
    column, row = divide(builder, at[0], p.lhs_rows)

    def term(b: Builder, along: At) -> SSAValue:
        x = lane(b, p.lhs, [flatten(b, (*along, row), (p.lhs_columns, p.lhs_rows))])
        y = lane(b, p.rhs, [flatten(b, (column, *along), (p.rhs_columns, p.lhs_columns))])
        return _product(b, x, y, x.type)

    return _combine(p, builder, [p.lhs_columns], None, term)


def _outerproduct(p: Parts, builder: Builder, at: At) -> SSAValue:
    x, y = lane(builder, p.lhs, at[:1]), lane(builder, p.rhs, at[1:])
    if p.acc is None:
        return _product(builder, x, y, x.type)
    if (name := combiner(p, x.type)) == "arith.addf":
        return builder.compute("math.fma", x, y, lane(builder, p.acc, at))
    return builder.compute(name, _product(builder, x, y, x.type), lane(builder, p.acc, at))


def _fma(p: Parts, builder: Builder, at: At) -> SSAValue:
    return builder.compute("math.fma", *(lane(builder, each, at) for each in (p.a, p.b, p.c)))


RULES: dict[str, Rule] = {
    "reduction": _reduction,
    "multi_reduction": _reduction,
    "scan": _scan,
    "contract": _contract,
    "matrix_multiply": _matrix_multiply,
    "outerproduct": _outerproduct,
    "fma": _fma,
}
