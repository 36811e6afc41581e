"""Keeps a thread from looping for so long that a software driver gives up on it."""

from typing import cast

from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.analysis.trips import ranges_of
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    children,
    constant_of,
    find,
    move_before,
)
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.simplify import simplify
from kernelpad.ir.source_loops import SourceLoops
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.sizes import HOST_BUDGET, HOST_THREADS, THREAD_BUDGET, is_open, iterations
from kernelpad.lower.serial import serialize
from kernelpad.schedule.strips import cut_into_strips, cut_open_loop, open_strip_length


def limit(loop: scf.ParallelOp, notes: SourceLoops) -> None:
    if iterations(body_of(loop.body)) > THREAD_BUDGET:
        cut_into_strips(loop, notes)
    elif is_open(*find(loop, scf.ForOp)):
        _guard(loop)


def _guard(loop: scf.ParallelOp) -> None:
    """Has the host run the nest if, at the sizes of a run, it has few points and long loops.

    One long fold stays on the device, in strips.
    """
    builder, integers = Builder.before(loop), LoopIntegers()

    def most(op: Operation) -> Index:
        count: Index = 1
        for lower, upper, step in ranges_of(op):
            span = integers.highest_before(loop, integers.read(upper) - integers.read(lower))
            if span is not None:
                span = integers.highest(span) or span
                stride = max(1, constant_of(step) or 1)
                count = builder.mul(count, builder.ceil_div(integers.write(builder, span), stride))
        return count

    def work_in(op: Operation) -> Index:
        total: Index = 0
        for each in (each for each in children(op) if each.regions):
            inner = builder.add(work_in(each), int(bool(ranges_of(each))))
            total = builder.add(total, builder.mul(most(each), inner))
        return total

    if isinstance(work := work_in(loop), int):
        return
    is_long = builder.compare("sgt", work, THREAD_BUDGET)
    if length := open_strip_length(loop):
        long, short = builder.either(is_long)
        copy = long.keep(loop.clone())
        move_before(cast(Operation, short.block.last_op), [loop])
        cut_open_loop(copy, length)
        return
    is_narrow = builder.compare("sle", threads := most(loop), HOST_THREADS)
    is_small = builder.compare("sle", builder.mul(work, threads), HOST_BUDGET)
    suits_host = builder.compute("arith.ori", is_narrow, is_small)
    host, device = builder.either(builder.compute("arith.andi", is_long, suits_host))
    serialize(host.keep(loop.clone()))
    for op in host.block.ops:
        if op.regions:
            set_origin(op, Origin.FALLBACK)
    move_before(cast(Operation, device.block.last_op), [loop])
    simplify(cast(Operation, host.block.parent_op()))
