"""Tiles, copies and threads count past a loop's end, so that must be far from the largest index."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import BlockArgument, OpResult, SSAValue

from kernelpad.analysis.trips import Counted, range_of
from kernelpad.ir.builder import Builder, Index, producer
from kernelpad.lab.loops.forms import bounds_of
from kernelpad.loops.integers import LoopIntegers

_LARGEST_END, _LARGEST_STEP = 1 << 62, 1 << 40
# From such a start and by such steps, no run lasts long enough to come near the largest index.
_LOW_START, _SHORT_STEP = 1 << 48, 1 << 16
_MESSAGE = "this loop's end or step is too large for its pipeline. Count from 0, in steps of 1"


def assert_headroom(builder: Builder, loop: Counted, upper: Index, step: Index) -> None:
    """Only where that is in doubt, and where each number is made, so as to part no nest."""
    integers = LoopIntegers()
    lower, own_upper, own_step = bounds_of(loop)
    if _stays_low(integers, lower, own_step):
        return
    for own, value, most in ((own_upper, upper, _LARGEST_END), (own_step, step, _LARGEST_STEP)):
        if _highest(integers, own) > most:
            at = _after(value, loop) or builder
            at.op("cf.assert", [at.compare("sle", value, most)], msg=StringAttr(_MESSAGE))


def _highest(integers: LoopIntegers, value: SSAValue) -> int:
    return integers.interval(integers.read(value))[1]


def _stays_low(integers: LoopIntegers, lower: SSAValue, step: SSAValue) -> bool:
    return _highest(integers, step) <= _SHORT_STEP and _is_low(integers, lower)


def _is_low(integers: LoopIntegers, value: SSAValue) -> bool:
    if _highest(integers, value) <= _LOW_START:
        return True
    if isinstance(value, BlockArgument):
        bounds = range_of(value)
        return bounds is not None and _stays_low(integers, bounds[0], bounds[2])
    op = producer(value, "arith.addi", "arith.maxsi", "arith.minsi")
    return op is not None and all(_is_low(integers, each) for each in op.operands)


def _after(value: Index, loop: Counted) -> Builder | None:
    if isinstance(value, BlockArgument):
        return Builder.at_start(value.block, loop)
    if isinstance(value, OpResult) and value.op.parent:
        return Builder(value.op.parent, loop, value.op.next_op)
    return None
