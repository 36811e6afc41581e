"""Keeps a launch's ids and sizes as the kernel knows them, where the dispatch must differ."""

import math
from collections.abc import Sequence
from functools import reduce

from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, find, named, replace, terminator_of
from kernelpad.ir.dialects import gpu
from kernelpad.ir.types import INDEX
from kernelpad.legalize.kernel import Field, Kernel
from kernelpad.legalize.variant import Variant
from kernelpad.lower.indices import flatten, unflatten


def fit_geometry(kernel: Kernel) -> None:
    variant = kernel.variant
    is_shared_out = variant.is_padded or variant.invocations
    if variant.split_grid or is_shared_out:
        for op in _ids(kernel, "gpu.global_id"):
            builder = Builder.before(op)
            first = builder.mul(builder.id("block_id", op.axis), builder.id("block_dim", op.axis))
            replace(op, [builder.value(builder.add(first, builder.id("thread_id", op.axis)))])
    block = _real_block(kernel)
    for op in _ids(kernel, "gpu.block_dim"):
        if (size := block[op.axis]) is not None:
            replace(op, [Builder.before(op).value(size)])
    if variant.split_grid:
        _offset_blocks(kernel)
    if is_shared_out:
        _share_out_threads(kernel, [size or 1 for size in block])


def _real_block(kernel: Kernel) -> Sequence[Index | None]:
    if not kernel.variant.is_padded:
        return kernel.variant.block
    return [
        kernel.add_argument(INDEX, f"block_size_{letter}", Field("block", axis=axis))
        for axis, letter in enumerate(gpu.AXES)
    ]


def _ids(kernel: Kernel, name: str) -> list[gpu.IdOp]:
    return [op for op in find(kernel.function, gpu.IdOp) if op.name == name]


def _offset_blocks(kernel: Kernel) -> None:
    """A grid over the device's limit is several dispatches, each told its first block."""
    for axis, letter in enumerate(gpu.AXES):
        grid = kernel.add_argument(INDEX, f"grid_{letter}", Field("grid", axis=axis))
        base = kernel.add_argument(INDEX, f"first_block_{letter}", Field("base", axis=axis))
        for op in find(kernel.function, gpu.IdOp):
            if op.axis == axis and op.name == "gpu.grid_dim":
                replace(op, [grid])
            elif op.axis == axis and op.name == "gpu.block_id":
                builder = Builder.before(op)
                replace(op, [builder.compute("arith.addi", base, builder.id("block_id", axis))])


def _share_out_threads(kernel: Kernel, block: Sequence[Index]) -> None:
    """Each invocation runs its threads in turn. With barriers, `jam.py` takes the turns."""
    function, invocations = kernel.function, kernel.variant.invocations or room_in(kernel.variant)
    ops, ids = body_of(function.body), _ids(kernel, "gpu.thread_id")

    def body(inner: Builder, thread: SSAValue, _: Sequence[SSAValue]) -> list[SSAValue]:
        position = inner.values(unflatten(inner, named(thread, "thread"), block[::-1]))[::-1]
        for op in ops:
            op.detach()
            inner.keep(op)
        for op in ids:
            replace(op, [position[op.axis]])
        return []

    builder = Builder.before(terminator_of(function.body))
    builder.origin = function
    thread, count = builder.id("thread_id", 0), reduce(builder.mul, block)
    if not find(function, gpu.BarrierOp):
        builder.loop(thread, count, invocations, [], body)
    elif isinstance(count, int) and count % invocations == 0:
        body(builder, thread, [])
    else:
        body(builder.when(builder.compare("slt", thread, count)), thread, [])


def block_number(builder: Builder) -> SSAValue:
    """After this pass: the block's place in its own dispatch."""
    ids, sizes = (
        [builder.id(name, axis) for axis in (2, 1, 0)] for name in ("block_id", "grid_dim")
    )
    return builder.value(flatten(builder, ids, sizes))


def room_in(variant: Variant) -> int:
    """How many threads a block has room for."""
    return math.prod(size or 1 for size in variant.block)


def rounds_of(variant: Variant) -> int:
    """How many threads each invocation runs."""
    threads = room_in(variant)
    return -(-threads // (variant.invocations or threads))
