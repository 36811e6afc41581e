"""Runs shuffles and reductions through workgroup memory, so that no subgroup size shows."""

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import MemRefType, i1, i32
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, constant_of, find, named, replace
from kernelpad.ir.dialects import gpu_collectives as gpu
from kernelpad.ir.types import INDEX
from kernelpad.legalize.geometry import room_in
from kernelpad.legalize.kernel import Kernel
from kernelpad.lower.gpu import thread_count, thread_number

_LARGEST_BLOCK = 1024  # What the WGSL that is shown has room for, if only a launch knows the size.


def expand_collectives(kernel: Kernel) -> None:
    if ops := find(kernel.function, gpu.Collective):
        exchange = _Exchange(kernel)
        for op in ops:
            replace(op, exchange.expand(Builder.before(op), op))


class _Exchange:
    """Each op is: write your slot, wait, read the others', and wait before slots are reused."""

    def __init__(self, kernel: Kernel) -> None:
        self._function, variant = kernel.function, kernel.variant
        self._room = _LARGEST_BLOCK if None in variant.block else room_in(variant)
        start = self._start = Builder.at_start(self._function.body.block, self._function)
        self._thread = named(thread_number(start, variant.known_block), "slot")
        self._count = thread_count(start, variant.known_block)
        self._slots = cache(self._declare)

    def expand(self, builder: Builder, op: gpu.Collective) -> Sequence[SSAValue]:
        slots = self._slots(op.operands[0].type, "exchange")
        builder.store(op.operands[0], slots, [self._thread])
        if isinstance(op, gpu.ShuffleOp):
            return self._shuffle(builder, op, slots)
        if isinstance(op, gpu.AllReduceOp):
            return [self._reduce_block(builder, op, slots)]
        assert isinstance(op, gpu.SubgroupReduceOp)
        return [self._reduce_cluster(builder, op, slots)]

    def _declare(self, type: Attribute, name: str) -> SSAValue:
        array = named(self._start.local(MemRefType(type, [self._room]), shared=True), name)
        if name == "present":
            self._start.store(self._start.constant(0, type), array, [self._thread])
        return array

    def _shuffle(self, builder: Builder, op: gpu.ShuffleOp, slots: SSAValue) -> list[SSAValue]:
        thread = builder.compute("arith.index_cast", self._thread, type=i32)
        lane = named(builder.compute("arith.andi", thread, _lane_mask(builder, op.width)), "lane")
        move = {"xor": "arith.xori", "up": "arith.subi", "down": "arith.addi"}.get(op.mode.data)
        source = builder.compute(move, lane, op.offset) if move else op.offset
        is_valid = named(builder.compare("ult", source, op.width), op.valid.name_hint)
        other = builder.value(builder.add(builder.sub(thread, lane), source))
        count = self._count
        if not isinstance(count, int):
            count = builder.compute("arith.index_cast", count, type=i32)
        exists = builder.compute("arith.andi", is_valid, builder.compare("ult", other, count))
        slot = named(builder.compute("arith.select", exists, other, thread), "partner")
        builder.wait()
        value = builder.load(slots, [builder.compute("arith.index_cast", slot, type=INDEX)])
        builder.wait()
        return [value, is_valid]

    def _reduce_block(self, builder: Builder, op: gpu.AllReduceOp, slots: SSAValue) -> SSAValue:
        """A tree of neighbours, which keeps the threads' order for a region that needs it."""
        thread = self._thread

        def level(inner: Builder, number: SSAValue, _: Sequence[SSAValue]) -> list[SSAValue]:
            gap = named(inner.compute("arith.shli", 1, named(number, "level")), "gap")
            left = named(inner.compute("arith.muli", thread, inner.mul(gap, 2)), "left")
            right = named(inner.compute("arith.addi", left, gap), "right")
            worker = inner.when(inner.compare("slt", right, self._count))
            pair = [worker.load(slots, [at]) for at in (left, right)]
            worker.store(_combine(worker, op, *pair), slots, [left])
            inner.wait()
            return []

        builder.wait()
        builder.loop(0, (self._room - 1).bit_length(), 1, [], level)
        total = builder.load(slots, [0])
        builder.wait()
        return total

    def _reduce_cluster(
        self, builder: Builder, op: gpu.SubgroupReduceOp, slots: SSAValue
    ) -> SSAValue:
        """Every thread folds its cluster in the same order, so that all get the same bits."""
        thread, span = self._thread, op.size * op.stride
        is_partial = not op.uniform and op.parent_op() is not self._function
        present = self._slots(i1, "present") if is_partial else None
        first = named(builder.compute("arith.andi", thread, -span | op.stride - 1), "first")
        end = builder.compute("arith.minsi", builder.add(first, span), self._count)

        def fold(inner: Builder, at: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            value, total = inner.load(slots, [named(at, "member")]), carried[0]
            combined = _combine(inner, op, total, value)
            if present is None:
                return [combined]
            counts, has_begun = inner.load(present, [at]), named(carried[1], "has_begun")
            combined = inner.compute("arith.select", has_begun, combined, value)
            return [
                inner.compute("arith.select", counts, combined, total),
                inner.compute("arith.ori", has_begun, counts),
            ]

        if present:
            builder.store(builder.constant(1, i1), present, [thread])
        builder.wait()
        initial = [builder.load(array, [first]) for array in (slots, present) if array]
        total = builder.loop(builder.add(first, op.stride), end, op.stride, initial, fold)[0]
        builder.wait()
        if present:
            builder.store(builder.constant(0, i1), present, [thread])
        return total


def _lane_mask(builder: Builder, width: SSAValue) -> SSAValue:
    """One less than the smallest power of two that holds the width."""
    if (number := constant_of(width)) is not None:
        return builder.constant((1 << (max(1, number) - 1).bit_length()) - 1, i32)
    zeros = builder.compute("math.ctlz", builder.sub(builder.add(width, width), 1))
    return builder.compute("arith.shrui", builder.constant(2**31 - 1, i32), zeros)


def _combine(builder: Builder, op: gpu.Reduce, a: SSAValue, b: SSAValue) -> SSAValue:
    if op.combiner:
        return builder.compute(op.combiner, a, b)
    region = op.regions[0]
    return builder.clone(region, dict(zip(region.block.args, (a, b), strict=True)))[0]
