"""Which values an op's operands become, through selects, branches and loops."""

from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.dialects import arith, scf
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from kernelpad.ir.builder import terminator_of

Operand = tuple[Operation, int]
Flow = tuple[Operation, int, SSAValue]  # An op, which of its operands, and a value that it becomes.


def flows_of(op: Operation) -> Iterator[Flow]:
    def link(source: Operation, skip: int, targets: Sequence[SSAValue]) -> list[Flow]:
        return [(source, skip + position, target) for position, target in enumerate(targets)]

    if op.name == "arith.select":
        yield from link(op, 1, [op.results[0]] * 2)
    elif isinstance(op, scf.ForOp):
        for targets in (op.body.block.args[1:], op.results):
            yield from link(op, 3, targets) + link(terminator_of(op.body), 0, targets)
    elif isinstance(op, scf.WhileOp):
        before, after = op.regions
        yield from link(op, 0, before.block.args) + link(terminator_of(after), 0, before.block.args)
        for targets in (after.block.args, op.results):
            yield from link(terminator_of(before), 1, targets)
    elif op.results:
        for region in op.regions:
            yield from link(terminator_of(region), 0, op.results)


def senders_of(value: SSAValue) -> list[Operand] | None:
    """The operands that control flow may pass as this value. Its siblings list theirs in step."""
    at = cast(BlockArgument | OpResult, value).index
    op = value.block.parent_op() if isinstance(value, BlockArgument) else value.owner
    if isinstance(op, scf.ForOp):
        at -= isinstance(value, BlockArgument)
        return [(op, at + 3), (terminator_of(op.body), at)] if at >= 0 else None
    if isinstance(op, scf.WhileOp):
        if value.owner is op.before_region.block:
            return [(op, at), (terminator_of(op.after_region), at)]
        return [(terminator_of(op.before_region), at + 1)]
    if isinstance(op, scf.IfOp | scf.IndexSwitchOp):
        return [(terminator_of(region), at) for region in op.regions]
    return [(op, 1), (op, 2)] if isinstance(op, arith.SelectOp) else None


def flows_into(value: SSAValue) -> list[SSAValue] | None:
    """The values that control flow may pass as this one."""
    senders = senders_of(value)
    return None if senders is None else [op.operands[at] for op, at in senders]


def channels_of(op: Operation) -> list[tuple[Sequence[Operand], list[SSAValue]]]:
    """The operands that pass one value on, with the op's values that receive it."""
    channels: dict[Sequence[Operand], list[SSAValue]] = {}
    arguments = (each for region in op.regions for block in region.blocks for each in block.args)
    for value in (*arguments, *op.results):
        if senders := senders_of(value):
            channels.setdefault(tuple(senders), []).append(value)
    return [*channels.items()]
