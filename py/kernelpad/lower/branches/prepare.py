"""Rewrites that let fewer values, and above all fewer memrefs, cross from block to block."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.ir.builder import move_before, named
from kernelpad.ir.traits import has_no_effect, is_view
from kernelpad.lower.branches.cycles import Cycles
from kernelpad.read.blocks import edges_of, end_of, home_of, uses_in

_ROUNDS = 3  # Each settles the arguments of one more level of loops.


def bypass_arguments(blocks: Sequence[Block]) -> None:
    """An argument that every edge gives one value, or passes on unchanged, is that value."""
    sources: dict[SSAValue, list[SSAValue]] = {}
    for edge in (edge for block in blocks for edge in edges_of(end_of(block))):
        for argument, source in zip(edge.target.args, edge.arguments, strict=True):
            sources.setdefault(argument, []).append(source)
    same: dict[SSAValue, SSAValue] = {}

    def resolved(value: SSAValue) -> SSAValue:
        while value in same:
            value = same[value]
        return value

    for _ in range(_ROUNDS):
        for argument, values in sources.items():
            if argument not in same and len(found := {*map(resolved, values)} - {argument}) == 1:
                same[argument] = named(found.pop(), argument.name_hint)
                argument.replace_all_uses_with(same[argument])


def hoist_constants(blocks: Sequence[Block], cycles: Cycles) -> None:
    """Into the first block, with the stack memory that is allocated at most once."""
    for block in blocks[1:]:
        runs_once = cycles.root.node_of[block] is block
        move_before(end_of(blocks[0]), [op for op in block.ops if _is_timeless(op, runs_once)])


def _is_timeless(op: Operation, runs_once: bool) -> bool:
    if op.operands or op.regions or not op.results:
        return False
    return has_no_effect(op) or (runs_once and isinstance(op, memref.AllocaOp))


def remake_views(blocks: Sequence[Block]) -> None:
    """Each block makes the views that it uses, for WGSL can carry an offset but not a view."""
    for block in blocks[1:]:
        copies: dict[SSAValue, SSAValue] = {}
        for user in dict.fromkeys(user for user, _ in uses_in(block)):
            for position, operand in enumerate(user.operands):
                if (copy := _remake(operand, block, copies)) is not operand:
                    user.operands[position] = copy


def _remake(value: SSAValue, block: Block, copies: dict[SSAValue, SSAValue]) -> SSAValue:
    view, home = value.owner, home_of(value)
    if not isinstance(view, Operation) or not (is_view(view) or view.name == "memref.view"):
        return value
    if home is None or home is block or home.parent is not block.parent:
        return value
    if home.prev_block is None:
        return value
    if value not in copies:
        source = _remake(view.operands[0], block, copies)
        copy: Operation = view.clone_without_regions({view.operands[0]: source})
        if source is view.operands[0]:
            block.insert_op_before(copy, block.first_op or end_of(block))
        else:
            assert isinstance(source.owner, Operation)
            block.insert_op_after(copy, source.owner)
        copies[value] = copy.results[0]
    return copies[value]
