"""Runs the points of a parallel loop one after another."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, find, named, replace, terminator_of


def combine(
    builder: Builder, loop: scf.ParallelOp, a: Sequence[SSAValue], b: Sequence[SSAValue]
) -> list[SSAValue]:
    """Applies each of the loop's reductions to a pair of values."""
    return [
        builder.clone(region, dict(zip(region.block.args, pair, strict=True)))[0]
        for region, *pair in zip(terminator_of(loop.body).regions, a, b, strict=True)
    ]


def serialize(loop: scf.ParallelOp) -> None:
    """Replaces a parallel loop by a nest of `scf.for`."""
    arguments = loop.body.block.args

    def nest(
        builder: Builder, counters: list[SSAValue], sums: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        if len(counters) == len(arguments):
            terms = builder.clone(loop.body, dict(zip(arguments, counters, strict=True)))
            return combine(builder, loop, sums, terms)
        axis = len(counters)
        return builder.loop(
            loop.lowerBound[axis],
            loop.upperBound[axis],
            loop.step[axis],
            sums,
            lambda inner, at, sums: nest(
                inner, [*counters, named(at, arguments[axis].name_hint)], sums
            ),
        )

    replace(loop, nest(Builder.before(loop), [], loop.initVals))


def inner_reductions(loop: scf.ParallelOp) -> list[scf.ParallelOp]:
    """Innermost first, which is the order to serialize them in."""
    return [inner for inner in reversed(find(loop, scf.ParallelOp)[1:]) if inner.results]
