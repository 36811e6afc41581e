"""Writes the loops and launches that a schedule adds, and that the source does not have."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.types import INDEX


def _ours(inner: Builder) -> Builder:
    set_origin(cast(Operation, inner.block.parent_op()), Origin.SCHEDULED)
    return inner


def repeat(builder: Builder, start: Index, stop: Index, step: Index = 1) -> tuple[Builder, Index]:
    """A builder for the body of a serial loop, and its counter. One turn needs no loop."""
    if (
        isinstance(start, int)
        and isinstance(stop, int)
        and isinstance(step, int)
        and start < stop <= start + step
    ):
        return builder, start
    bodies: list[Builder] = []
    builder.loop(start, stop, step, [], lambda inner, *_: bodies.append(inner) or [])
    return _ours(Builder.at_start(bodies[0].block, builder.origin)), bodies[0].block.args[0]


def in_parallel(host: Builder, sizes: Sequence[Index]) -> tuple[Builder, Sequence[SSAValue]]:
    """A builder that runs for each point, and the point."""
    inner = _ours(host.parallel([0] * len(sizes) or [0], sizes or [1]))
    return inner, inner.block.args[: len(sizes)]


def kernel_on(host: Builder, grid: Sequence[Index], threads: int) -> Builder:
    """Adds a launch of so many workgroups along x, y and z, and gives a builder for its body."""
    body = host.inside(*[INDEX] * 12)
    kernel = Builder.before(body.op("gpu.terminator"))
    host.insert(LaunchOp.of(host.values([*grid, threads, 1, 1]), Region(body.block)))
    return kernel


def launch(host: Builder, grid: tuple[Index, Index], threads: int) -> Builder:
    return _ours(kernel_on(host, [*grid, 1], threads))
