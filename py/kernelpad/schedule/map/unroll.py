"""Unrolls the loops within a parallel loop.

A short loop over neighbours becomes constant offsets, which can be vectorized and shared between
rows. A long one pays less for the counter that wgpu adds to every loop.
"""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from kernelpad.analysis.trips import is_unsigned, static_range
from kernelpad.ir.builder import Builder, find, named, replace, walk
from kernelpad.ir.simplify import simplify
from kernelpad.ir.types import INDEX
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.nests import host_loops

_MAX_TRIPS, _MAX_OPS, _FACTOR = 9, 400, 4


def unroll_inner_loops(module: ModuleOp) -> None:
    for parallel in host_loops(module):
        loops = find(parallel, scf.ForOp)
        if loops and find_obstacle(parallel) is None:
            for loop in reversed(loops):
                _unroll(loop)
            simplify(parallel)


def _unroll(loop: scf.ForOp) -> None:
    if (counters := static_range(loop.body.block.args[0])) is None or is_unsigned(loop):
        return
    lower, step, size = counters.start, counters.step, len(walk(loop))
    counter, builder = loop.body.block.args[0], Builder.before(loop)

    def repeat(
        inner: Builder, ats: Sequence[SSAValue], carried: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        for at in ats:
            mapping = dict[SSAValue, SSAValue](
                zip(loop.body.block.args, (at, *carried), strict=True)
            )
            carried = inner.clone(loop.body, mapping)
        return carried

    def body(inner: Builder, first: SSAValue, carried: Sequence[SSAValue]) -> Sequence[SSAValue]:
        named(first, counter.name_hint)
        ats = [inner.value(inner.add(first, n * step)) for n in range(_FACTOR)]
        return repeat(inner, ats, carried)

    if len(counters) <= _MAX_TRIPS and len(counters) * size <= _MAX_OPS:
        carried, rest = list(loop.iter_args), counters
    elif (
        counter.type == INDEX
        and len(find(loop, scf.ForOp)) == 1
        and size * _FACTOR <= _MAX_OPS // 4
    ):
        whole = len(counters) - len(counters) % _FACTOR
        carried = builder.loop(lower, lower + whole * step, step * _FACTOR, loop.iter_args, body)
        rest = counters[whole:]
    else:
        return
    replace(loop, repeat(builder, [builder.constant(at, counter.type) for at in rest], carried))
