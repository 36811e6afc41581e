"""Gives a parallel maximum or minimum the zero that the serial loop's selects would have kept.

A select finds 0 and -0 equal, so it keeps the first or the last. A second reduction finds that one:
it takes the largest of the zeros' keys, each of which is a rank and then a sign bit.
"""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, i1, i32, i64
from xdsl.ir import SSAValue

from kernelpad.analysis.trips import counters_of, ranges_of
from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    constant_of,
    named,
    replace,
    terminator_of,
)
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.loops.edits import erase
from kernelpad.loops.reductions import Reduction

_OEQ, _OLT = IntegerAttr(1, i64), IntegerAttr(4, i64)


def with_signed_zeros(loop: ParallelOp, reductions: Sequence[Reduction]) -> ParallelOp:
    """Gives the loop that takes this one's place."""
    tied = {at: each.tie for at, each in enumerate(reductions) if each.tie}
    if not tied:
        return loop
    end = terminator_of(loop.body)
    host, inner = Builder.before(loop), Builder.before(end)
    rank = inner.compute("arith.addi", _position(inner, loop), 1)
    terms, initial = list(end.operands), list(loop.initVals)
    combiners = [region.detach_block(0) for region in end.regions]
    for at, tie in tied.items():
        flip = -1 if tie == "first" else 0
        terms.append(_key(inner, terms[at], inner.compute("arith.xori", rank, flip)))
        initial.append(_key(host, initial[at], host.constant(flip, i32)))
        combiner = inner.inside(i32, i32)
        larger = combiner.compute("arith.maxui", *combiner.block.args)
        combiner.op("scf.reduce.return", [larger])
        combiners.append(combiner.block)
    inner.op("scf.reduce", terms, (), combiners)
    erase(end)
    bounds = loop.lowerBound, loop.upperBound, loop.step
    wider = host.insert(ParallelOp(*bounds, loop.detach_region(0), initial))
    results = list[SSAValue](wider.results[: len(reductions)])
    for at, key in zip(tied, wider.results[len(reductions) :], strict=True):
        is_negative = host.compute("arith.trunci", key, type=i1)
        zeros = (host.constant(zero, results[at].type) for zero in (-0.0, 0.0))
        zero = host.compute("arith.select", is_negative, *zeros)
        results[at] = host.compute("arith.select", _is_zero(host, results[at]), zero, results[at])
    replace(loop, results)
    return wider


def only_signs_a_zero(result: SSAValue) -> bool:
    """True for the result of such a second reduction, which the source does not have."""
    sign = result.get_user_of_unique_use()
    zero = sign.results[0].get_user_of_unique_use() if isinstance(sign, arith.TruncIOp) else None
    return isinstance(zero, arith.SelectOp) and constant_of(zero.lhs) == constant_of(zero.rhs) == 0


def _position(builder: Builder, loop: ParallelOp) -> SSAValue:
    """How many points come before this one in the serial order, as an i32."""
    flat: Index = 0
    for counter, bounds in zip(counters_of(loop), ranges_of(loop), strict=True):
        lower, upper, step = map(as_index, bounds)
        if flat != 0:
            flat = builder.mul(flat, builder.ceil_div(builder.sub(upper, lower), step))
        flat = builder.add(flat, builder.ceil_div(builder.sub(counter, lower), step))
    return named(builder.compute("arith.index_cast", builder.value(flat), type=i32), "position")


def _is_zero(builder: Builder, value: SSAValue) -> SSAValue:
    zero = builder.constant(0.0, value.type)
    return builder.compute("arith.cmpf", value, zero, type=i1, predicate=_OEQ)


def _key(builder: Builder, value: SSAValue, rank: SSAValue) -> SSAValue:
    zero, one = (builder.constant(number, value.type) for number in (0.0, 1.0))
    sign = builder.compute("math.copysign", one, value)
    is_negative = builder.compute("arith.cmpf", sign, zero, type=i1, predicate=_OLT)
    bit = builder.compute("arith.extui", is_negative, type=i32)
    key = builder.compute("arith.ori", builder.compute("arith.shli", rank, 1), bit)
    return builder.compute("arith.select", _is_zero(builder, value), key, builder.constant(0, i32))
