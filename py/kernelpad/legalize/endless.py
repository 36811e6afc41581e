"""Ends, and reports, the loops that would never end. WebGPU has no way to stop a kernel."""

from collections.abc import Mapping

from xdsl.dialects import scf
from xdsl.dialects.builtin import MemRefType, i32
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.trips import is_unsigned
from kernelpad.executable.shaders import FAULTS, FaultKind
from kernelpad.ir.builder import Builder, constant_of, find, named, terminator_of, walk
from kernelpad.ir.dialects import gpu
from kernelpad.ir.limits import MAX_SMALL_LOOP_OPS, MIN_LOOP_TURNS
from kernelpad.legalize.effort import is_loop, own_ops
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.loops import carry_one_more, ops_in_a_turn
from kernelpad.legalize.uniformity import vote

_OPS_IN_A_BARRIER = 1024
_MIN_SMALL_TURNS = 1 << 10


def check_steps(kernel: Kernel) -> None:
    if not kernel.variant.check_indices:
        return
    for loop in find(kernel.function, scf.ForOp):
        if constant_of(loop.step) is None:
            builder = Builder.before(loop)
            is_stuck = builder.compare("eq" if is_unsigned(loop) else "sle", loop.step, 0)
            loop.operands[1] = builder.compute("arith.select", is_stuck, loop.lb, loop.ub)
            kernel.report(builder, is_stuck, FaultKind.STEP)


def bound_loops(kernel: Kernel) -> None:
    if not (most_ops := kernel.variant.loop_ops):
        return
    costs = {op: own_ops(op, kernel.options) for op in walk(kernel.function) if is_loop(op)}
    for loop in find(kernel.function, scf.WhileOp):
        barriers = len(find(loop, gpu.BarrierOp))
        ops, spent = ops_in_a_turn(loop) + barriers * _OPS_IN_A_BARRIER, None
        if most_ops > MAX_SMALL_LOOP_OPS:
            turns = max(MIN_LOOP_TURNS, most_ops // ops)
        elif barriers:  # All threads must give up together, so none counts for itself.
            turns = max(_MIN_SMALL_TURNS, most_ops // max(ops, costs[loop]))
        else:
            turns = max(1, most_ops // costs[loop])
            spent = _count_inner_loops(kernel, loop, costs)
        _bound(kernel, loop, _unless_failed(kernel, loop, turns), spent, costs[loop])


def _count_inner_loops(
    kernel: Kernel, loop: scf.WhileOp, costs: Mapping[Operation, int]
) -> SSAValue | None:
    """Has them add up their ops in a variable, which this gives."""
    if not (loops := [op for op in walk(loop)[1:] if is_loop(op)]):
        return None
    start, before = Builder.at_start(kernel.function.body.block, loop), Builder.before(loop)
    spent = named(start.local(MemRefType(i32, [1]), shared=False), "spent")
    before.store(before.constant(0, i32), spent, [0])
    for inner in loops:
        builder = Builder.before(terminator_of(inner.regions[0]))
        ops = min(costs[inner], MAX_SMALL_LOOP_OPS)
        total = builder.compute("arith.addi", builder.load(spent, [0]), ops)
        builder.store(builder.compute("arith.minsi", total, 2 * MAX_SMALL_LOOP_OPS), spent, [0])
    return spent


def _bound(
    kernel: Kernel, loop: scf.WhileOp, allowed: SSAValue, spent: SSAValue | None, ops: int
) -> None:
    """What inner loops have `spent` is taken off in turns of so many `ops`."""
    test, end = map(terminator_of, loop.regions)
    left, passed = (
        named(region.block.insert_arg(i32, len(region.block.args)), "turns_left")
        for region in loop.regions
    )
    builder, wanted = Builder.before(test), test.operands[0]
    if spent is not None:
        total, ops = builder.load(spent, [0]), min(ops, MAX_SMALL_LOOP_OPS)
        builder.store(builder.compute("arith.remui", total, ops), spent, [0])
        left = builder.compute("arith.subi", left, builder.compute("arith.divui", total, ops))
    goes_on = builder.compute("arith.andi", wanted, builder.compare("sgt", left, 0))
    following = builder.compute("arith.select", wanted, builder.compute("arith.subi", left, 1), 0)
    test.operands = [goes_on, *test.operands[1:], following]
    end.operands = [*end.operands, passed]
    after = Builder.after(loop)
    last = named(carry_one_more(loop, [allowed], i32), "turns_left")
    kernel.report(after, after.compare("slt", last, 0), FaultKind.ENDLESS)


def _unless_failed(kernel: Kernel, loop: scf.WhileOp, turns: int) -> SSAValue:
    """Zero once any thread has run out, or each of a million threads would take its whole time."""
    builder = Builder.before(loop)
    line = builder.load(kernel.runtime_buffer(FAULTS, "faults"), [int(FaultKind.ENDLESS)])
    has_failed = builder.compare("ne", line, 0)
    if find(loop, gpu.BarrierOp):
        has_failed = vote(kernel, builder, has_failed)
    return builder.compute("arith.select", has_failed, 0, builder.constant(turns, i32))
