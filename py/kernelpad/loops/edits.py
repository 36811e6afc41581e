"""Small rewrites that several of the loop passes need."""

from collections.abc import Collection, Iterable, Sequence

from xdsl.dialects import scf
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from kernelpad.analysis.flow import flows_into
from kernelpad.ir.builder import (
    AnyOp,
    Builder,
    captured_by,
    is_outside,
    terminator_of,
    walk,
)
from kernelpad.ir.simplify import simplify
from kernelpad.ir.traits import may_fault
from kernelpad.ir.types import FLOAT_BITS, name_of
from kernelpad.loops.effects import is_idle, is_timeless
from kernelpad.loops.shapes import carried_by, function_of

Branching = scf.ForOp | scf.WhileOp | scf.IfOp | scf.IndexSwitchOp
_MAX_SLICE = 64


def erase(op: Operation) -> None:
    """For an op whose results nothing uses."""
    op.detach()
    op.drop_all_references()


def zero_of(builder: Builder, type: Attribute) -> SSAValue:
    return builder.constant(0.0 if name_of(type) in FLOAT_BITS else 0, type)


def rebuild(op: AnyOp, kept: Sequence[OpResult], added: Sequence[Attribute] = ()) -> AnyOp:
    """Replaces an op by one with these of its results, and then new ones."""
    new = type(op).create(
        operands=op.operands,
        result_types=[*(result.type for result in kept), *added],
        properties=op.properties,
        attributes=op.attributes,
        regions=[op.detach_region(region) for region in op.regions],
    )
    Builder.before(op).insert(new)
    for result, value in zip(kept, new.results, strict=False):
        result.replace_all_uses_with(value)
    erase(op)
    return new


def slice_for(
    values: Iterable[SSAValue],
    loop: Operation,
    *,
    is_certain: bool = False,
    loads: Collection[Operation] = (),
) -> list[Operation] | None:
    """The ops in the loop that compute these values, in order, if they could stand before it.

    `is_certain` says that the values would have been computed anyway. The caller vouches for
    the `loads`.
    """
    found: set[Operation] = set()
    pending = list(values)
    while pending:
        value = pending.pop()
        if is_outside(value, loop) or (op := value.owner) in found:
            continue
        if isinstance(op, Block) or len(found) == _MAX_SLICE:
            return None
        if op not in loads and not (is_timeless(op) and (is_certain or not may_fault(op))):
            return None
        found.add(op)
        pending += op.operands
    return [op for op in walk(loop) if op in found] if found else []


def copy_ops(builder: Builder, ops: Iterable[Operation], mapping: dict[SSAValue, SSAValue]) -> None:
    for op in ops:
        builder.keep(op.clone(mapping) if op.regions else op.clone_without_regions(mapping))


def hoisted(values: Sequence[SSAValue], loop: Operation) -> list[SSAValue] | None:
    """The same values, computed before the loop."""
    if (ops := slice_for(values, loop)) is None:
        return None
    mapping: dict[SSAValue, SSAValue] = {}
    copy_ops(Builder.before(loop), ops, mapping)
    return [mapping.get(value, value) for value in values]


def functions_of(ops: Iterable[Operation]) -> list[Operation]:
    return list(dict.fromkeys(map(function_of, ops)))


def tidy(function: Operation) -> None:
    """Simplifies, and stops passing around values that never change or that nothing needs."""
    for op in reversed(walk(function)):
        _forward_unchanged(op)
    _drop_unneeded(function)
    simplify(function, [_as_selects])


def _as_selects(op: Operation) -> Sequence[SSAValue] | None:
    if not isinstance(op, scf.IfOp) or not op.results:
        return None
    arms = [terminator_of(region) for region in op.regions]
    if any(arm.prev_op for arm in arms) or any(hasattr(t, "element_type") for t in op.result_types):
        return None
    pairs = zip(arms[0].operands, arms[1].operands, strict=True)
    return [Builder.before(op).compute("arith.select", op.cond, a, b) for a, b in pairs]


def _forward_unchanged(op: Operation) -> None:
    if isinstance(op, scf.ForOp):
        for result, (now, first, following) in zip(op.results, carried_by(op), strict=True):
            if following is now or following is first:
                result.replace_all_uses_with(first)
                now.replace_all_uses_with(first)
    elif isinstance(op, scf.WhileOp):
        passed = terminator_of(op.before_region).operands[1:]
        receivers = op.after_region.block.args
        sources = dict[SSAValue, SSAValue](zip(receivers, passed, strict=True))
        ends = terminator_of(op.after_region).operands
        for now, first, end in zip(op.before_region.block.args, op.operands, ends, strict=True):
            if sources.get(end, end) in (now, first):
                now.replace_all_uses_with(first)
        passed = terminator_of(op.before_region).operands[1:]
        for value, receiver, result in zip(passed, receivers, op.results, strict=True):
            if is_outside(value, op):
                receiver.replace_all_uses_with(value)
                result.replace_all_uses_with(value)
    elif isinstance(op, scf.IfOp):
        for result in op.results:
            first, second = (terminator_of(arm).operands[result.index] for arm in op.regions)
            if first is second:
                result.replace_all_uses_with(first)


def _needed(ops: Sequence[Operation]) -> set[SSAValue]:
    pending: list[SSAValue] = []
    for op in ops:
        if isinstance(op, scf.ForOp):
            pending += op.operands[:3]
        elif isinstance(op, scf.IfOp | scf.IndexSwitchOp | scf.ConditionOp):
            pending.append(op.operands[0])
        elif isinstance(op, scf.YieldOp):
            pending += () if isinstance(op.parent_op(), Branching) else op.operands
        elif not is_idle(op) and not isinstance(op, scf.WhileOp):
            pending += op.operands
    needed: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) in needed:
            continue
        needed.add(value)
        op = value.block.parent_op() if isinstance(value, BlockArgument) else value.owner
        if isinstance(op, Branching):
            pending += flows_into(value) or ()
        elif isinstance(value, OpResult):
            pending += value.op.operands
    return needed


def _drop_unneeded(function: Operation) -> None:
    ops = walk(function)
    needed = _needed(ops)
    dead: dict[Operation, list[SSAValue]] = {}

    def keep(user: Operation, first: int, *receivers: Sequence[SSAValue]) -> list[SSAValue]:
        """Drops the operands that go to no needed value, and gives the values that they went to."""
        rows = list(zip(user.operands[first:], *receivers, strict=True))
        unused = [row for row in rows if needed.isdisjoint(row[1:])]
        user.operands = [*user.operands[:first], *(row[0] for row in rows if row not in unused)]
        return [value for row in unused for value in row[1:]]

    for op in (op for op in ops if isinstance(op, Branching)):
        ends = [terminator_of(region) for region in op.regions if region.blocks]
        if isinstance(op, scf.ForOp):
            keep(op, 3, carried := op.body.block.args[1:], op.results)
            dead[op] = keep(ends[0], 0, carried, op.results)
        elif isinstance(op, scf.WhileOp):
            keep(op, 0, carried := op.before_region.block.args)
            dead[op] = keep(ends[1], 0, carried)
            dead[op] += keep(ends[0], 1, op.after_region.block.args, op.results)
        else:
            for end in ends:
                dead[op] = keep(end, 0, op.results)
    for op in reversed(ops):
        if is_idle(op) and needed.isdisjoint(op.results):
            erase(op)
    for op, values in dead.items():
        for argument in (value for value in values if isinstance(value, BlockArgument)):
            argument.block.erase_arg(argument)
        if not set(values).isdisjoint(op.results):
            rebuild(op, [result for result in op.results if result not in values])


def needed_for(
    values: Iterable[SSAValue], ops: Sequence[Operation], roots: Collection[Operation] = ()
) -> list[Operation]:
    """Those of one block's ops that are roots, or that the values or the roots come from."""
    needed, kept = set(values), []
    for op in reversed(ops):
        if op in roots or not needed.isdisjoint(op.results):
            needed.update(op.operands, captured_by(op) if op.regions else ())
            kept.append(op)
    return kept[::-1]
