"""WGSL allows a barrier only where it can prove that the whole workgroup arrives.

Where it could not, every thread takes every path to the barrier, and a flag says whose work counts.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, i1, i32
from xdsl.ir import Attribute, Operation, Region, SSAValue

from kernelpad.analysis.flow import flows_of
from kernelpad.ir.builder import (
    Builder,
    body_of,
    captured_by,
    constant_of,
    find,
    move_before,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects import gpu
from kernelpad.ir.dialects.device_ops import UniformLoadOp
from kernelpad.ir.traits import allocated_by, is_pure
from kernelpad.ir.types import DEVICE_INTEGERS, element_of
from kernelpad.legalize.atomic_words import ATOMICS
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.loops import as_while


def make_barriers_uniform(kernel: Kernel) -> None:
    while ops := _outermost_divergences(kernel):
        for op in ops:
            if isinstance(op, scf.IfOp | scf.IndexSwitchOp):
                _flatten_branch(op)
            elif isinstance(op, scf.ForOp):
                as_while(op)
            else:
                _loop_together(kernel, cast(scf.WhileOp, op))


def _controls(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, scf.WhileOp):
        return terminator_of(op.before_region).operands[:1]
    return op.operands[:3] if isinstance(op, scf.ForOp) else op.operands


def _has_barrier(op: Operation) -> bool:
    return bool(find(op, gpu.BarrierOp))


def _outermost_divergences(kernel: Kernel) -> list[Operation]:
    ops = walk(kernel.function)[1:]
    holders = [op for op in ops if op.regions and _has_barrier(op)]
    varying = _varying(kernel, ops) if holders else set()
    found: list[Operation] = []
    for op in holders:
        if not varying.isdisjoint(_controls(op)) and not (found and found[-1].is_ancestor(op)):
            found.append(op)
    return found


def _varying(kernel: Kernel, ops: Sequence[Operation]) -> set[SSAValue]:
    """The values that WGSL's analysis takes to differ between threads."""
    constant = {array for array, binding in kernel.bindings.items() if not binding.writable}
    varying: set[SSAValue] = set()
    while True:
        count = len(varying)
        for op in ops:
            if op.regions:
                flows = flows_of(op)
                varying.update(to for user, at, to in flows if user.operands[at] in varying)
                if not varying.isdisjoint(_controls(op)):
                    varying.update(op.results, *(b.args for r in op.regions for b in r.blocks))
            elif not isinstance(op, UniformLoadOp) and (
                op.name in ("gpu.thread_id", "gpu.global_id")
                or isinstance(op, ATOMICS)
                or (isinstance(op, memref.LoadOp) and op.memref not in constant)
                or not varying.isdisjoint(op.operands)
            ):
                varying.update(op.results)
        if len(varying) == count:
            return varying


def _guard(region: Region, active: SSAValue) -> None:
    """Lets only active threads touch memory. Ops around a barrier still run for all."""
    for op in _guard_between_barriers(body_of(region), active):
        _guard_control(op, active)
        for inner in op.regions:
            if inner.blocks:
                _guard(inner, active)


def _guard_between_barriers(ops: Sequence[Operation], active: SSAValue) -> list[Operation]:
    """Gives the ops that are or hold a barrier.

    Each stretch gets one branch, since SwiftShader's time to compile a loop grows exponentially
    with the branches in it. What a stretch can do without stays ahead of it, and so stays uniform.
    """
    waiting: list[Operation] = []
    stretch: dict[Operation, None] = {}
    for op in ops:
        inputs = (*op.operands, *captured_by(op))
        if _has_barrier(op):
            guard_ops([*stretch], active)
            stretch = {}
            waiting.append(op)
        elif needs_guard(op) or any(value.owner in stretch for value in inputs):
            stretch[op] = None
        elif stretch:
            move_before(next(iter(stretch)), [op])
    guard_ops([*stretch], active)
    return waiting


def needs_guard(op: Operation) -> bool:
    return not (is_pure(op) or allocated_by(op))


def guard_ops(ops: Sequence[Operation], active: SSAValue) -> None:
    """An idle thread skips the ops, and gets meaningless results."""
    if not ops:
        return
    builder, inside = Builder.before(ops[0]), {each for op in ops for each in walk(op)}
    if len(ops) == 1 and _is_guard(ops[0]):
        ops[0].operands[0] = builder.compute("arith.andi", active, ops[0].operands[0])
        return
    results = [
        r for op in ops for r in op.results if any(u.operation not in inside for u in r.uses)
    ]
    types = [result.type for result in results]
    then, otherwise = builder.inside(), builder.inside()
    otherwise.op("scf.yield", [_zero(otherwise, type) for type in types])
    guarded = builder.op("scf.if", [active], types, [then.block, otherwise.block])
    for old, new in zip(results, guarded.results, strict=True):
        old.replace_uses_with_if(named(new, old.name_hint), lambda use: use.operation not in inside)
    for op in ops:
        op.detach()
        then.keep(op)
    then.op("scf.yield", results)


def _is_guard(op: Operation) -> bool:
    """Whether it is a branch that does nothing unless its condition holds."""
    if not isinstance(op, scf.IfOp):
        return False
    return not (op.false_region.blocks and any(map(needs_guard, body_of(op.false_region))))


def _zero(builder: Builder, type: Attribute) -> SSAValue:
    zero = builder.constant(0, element_of(type))
    return zero if zero.type == type else builder.compute("vector.broadcast", zero, type=type)


def _guard_control(op: Operation, active: SSAValue) -> None:
    """An idle thread's values are meaningless, so they must not keep a loop going."""
    if isinstance(op, scf.WhileOp):
        test = terminator_of(op.before_region)
        test.operands[0] = Builder.before(test).compute("arith.andi", active, test.operands[0])
    elif isinstance(op, scf.ForOp) and None in map(constant_of, op.operands[:3]):
        op.operands[1] = Builder.before(op).compute("arith.select", active, op.ub, op.lb)


def choose(
    builder: Builder, condition: SSAValue, a: Sequence[SSAValue], b: Sequence[SSAValue]
) -> list[SSAValue]:
    return [builder.compute("arith.select", condition, x, y) for x, y in zip(a, b, strict=True)]


def _flatten_branch(op: scf.IfOp | scf.IndexSwitchOp) -> None:
    builder = Builder.before(op)
    if isinstance(op, scf.IfOp):
        arms, default = [(op.true_region, op.cond)], op.false_region
    else:
        cases = zip(op.case_regions, op.cases.iter_values(), strict=True)
        arms = [
            (body, builder.compare("eq", op.arg, n)) for body, n in cases if n in DEVICE_INTEGERS
        ]
        default = op.default_region
    none = builder.constant(1, i1)
    for _, condition in arms:
        none = builder.compute("arith.xori", none, condition)  # At most one holds.
    results: Sequence[SSAValue] = []
    for region, condition in (*arms, (default, none)):
        if region.blocks:
            _guard(region, condition)
            move_before(op, body_of(region))
            yielded = list(terminator_of(region).operands)
            results = choose(builder, condition, yielded, results) if results else yielded
    replace(op, results)


def _loop_together(kernel: Kernel, loop: scf.WhileOp) -> None:
    """Goes round until the last thread is done. The others keep the results that they ended on."""
    builder, (before, after) = Builder.before(loop), loop.regions
    test, end = terminator_of(before), terminator_of(after)
    kept = [before.block.insert_arg(type, len(before.block.args)) for type in loop.result_types]
    was_active = named(before.block.insert_arg(i1, len(before.block.args)), "was_active")
    passed = list(after.block.args)
    is_active = after.block.insert_arg(i1, len(passed))
    _guard(before, was_active)
    _guard(after, is_active)

    inner = Builder.before(test)
    stays = named(inner.compute("arith.andi", was_active, test.operands[0]), "is_active")
    results = choose(inner, was_active, test.operands[1:], kept)
    test.operands = [vote(kernel, inner, stays), *results, stays]
    end.operands = [*end.operands, *passed, is_active]
    starts = [*loop.operands, *(builder.constant(0, type) for type in loop.result_types)]
    blocks = [before.detach_block(0), after.detach_block(0)]
    together = builder.op(
        "scf.while", [*starts, builder.constant(1, i1)], [*loop.result_types, i1], blocks
    )
    replace(loop, together.results[:-1])


def vote(kernel: Kernel, builder: Builder, condition: SSAValue) -> SSAValue:
    """Whether the condition holds in any thread of the workgroup, all of which must get here."""
    start = Builder.at_start(kernel.function.body.block, builder.origin)
    flag = named(start.local(MemRefType(i32, [1]), shared=True), "vote")
    builder.store(builder.constant(0, i32), flag, [0])
    builder.op("gpu.barrier")
    voter = builder.when(condition)
    voter.store(voter.constant(1, i32), flag, [0])
    load = UniformLoadOp.create(operands=[flag, builder.value(0)], result_types=[i32])
    return builder.compare("ne", named(builder.insert(load).result, "votes"), 0)
