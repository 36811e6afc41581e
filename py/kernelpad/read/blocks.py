"""A region of several blocks as a graph: its edges, and the values that flow along them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.ir.diagnostics import error, line_of
from kernelpad.ir.scalars import fit
from kernelpad.ir.types import name_of

# The ops whose regions may have several blocks, with the terminator that leaves each.
BRANCHING = {
    "func.func": "func.return",
    "gpu.func": "gpu.return",
    "gpu.launch": "gpu.terminator",
    "scf.execute_region": "scf.yield",
}


@dataclass(frozen=True)
class Edge:
    target: Block
    arguments: Sequence[SSAValue]
    cases: tuple[int, ...] | None  # The values of the branch's first operand; None for all others.


def end_of(block: Block) -> Operation:
    return cast(Operation, block.last_op)


def edges_of(end: Operation) -> list[Edge]:
    if not end.successors:
        return []
    from kernelpad.ir.dialects import cf  # Most programs have no branches.

    if isinstance(end, cf.ConditionalBranchOp):
        return [
            Edge(end.then_block, end.then_arguments, (1,)),
            Edge(end.else_block, end.else_arguments, (0,)),
        ]
    if isinstance(end, cf.SwitchOp):
        values = end.case_values.get_values() if end.case_values else ()
        cases = zip(end.case_blocks, end.case_operand, values, strict=True)
        signed = fit(name_of(end.flag.type))
        return [
            *(Edge(block, arguments, (int(signed(value)),)) for block, arguments, value in cases),
            Edge(end.default_block, end.default_operands, None),
        ]
    return [Edge(end.successors[0], end.operands, None)]


def reachable(region: Region) -> list[Block]:
    """In reverse postorder, which is the order of the text where that is a valid one."""
    entry = region.blocks[0]
    seen, done = {entry}, []
    stack = [(entry, list(end_of(entry).successors))]
    while stack:
        successors = stack[-1][1]
        if not successors:
            done.append(stack.pop()[0])
        elif (successor := successors.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, list(end_of(successor).successors)))
    return done[::-1]


def home_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent


def uses_in(block: Block) -> Iterator[tuple[Operation, SSAValue]]:
    return ((op, operand) for op in block.walk() for operand in op.operands)


def live_values(blocks: Sequence[Block]) -> dict[Block, dict[SSAValue, Operation]]:
    """For each block, the values of other blocks that it or a later one uses, each with a user.

    Those of the first block are left out, for they are at hand everywhere.
    """
    entry = blocks[0]
    live: dict[Block, dict[SSAValue, Operation]] = {block: {} for block in blocks}
    predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in end_of(block).successors:
            predecessors[successor].append(block)
    for block in blocks:
        for user, value in uses_in(block):
            home = home_of(value)
            if home is None or home is entry or home.parent is not entry.parent:
                continue
            stack = [block]
            while stack:
                if (at := stack.pop()) is not home and value not in live[at]:
                    live[at][value] = user
                    stack += predecessors[at]
    return live


def check_branches(region: Region, names: Mapping[SSAValue, str]) -> None:
    for block in region.blocks:
        _check_edges(end_of(block), region)
    if region.first_block is region.last_block:
        return
    blocks = reachable(region)
    live = live_values(blocks)
    # A value that is needed from the very start has a path to its use that skips its definition.
    for value, user in live[blocks[0]].items():
        home = cast(Block, home_of(value))
        definition = value.owner if isinstance(value.owner, Operation) else home.first_op
        where = "on" if isinstance(value.owner, Operation) else "by the label above"
        raise error(
            user,
            f"%{names[value]} is defined {where} line {line_of(cast(Operation, definition))}, "
            f"which does not dominate this use: the branch on line "
            f"{line_of(_bypass(blocks, home, live, value))} can lead here without it. Pass it "
            "as a block argument, or define it before that branch.",
        )


def _check_edges(end: Operation, region: Region) -> None:
    owner = cast(Operation, region.parent).name
    if not end.successors and end.name not in (BRANCHING[owner], "ub.unreachable"):
        raise error(end, f"{end.name} cannot end a block of {owner}. Write {BRANCHING[owner]}.")
    edges = edges_of(end)
    for edge in edges:
        if edge.target is region.first_block:
            raise error(end, "no branch may go to a region's first block. Add a block before it.")
        if (found := tuple(value.type for value in edge.arguments)) != edge.target.arg_types:
            passed, wanted = (", ".join(map(str, each)) for each in (found, edge.target.arg_types))
            raise error(
                end, f"{end.name} passes ({passed}) to a block that takes ({wanted}). Change one."
            )
    if len({edge.cases for edge in edges}) < len(edges):
        raise error(end, f"{end.name} lists one case twice. Remove one.")


def _bypass(
    blocks: Sequence[Block],
    home: Block,
    live: Mapping[Block, Mapping[SSAValue, Operation]],
    value: SSAValue,
) -> Operation:
    """The last branch that could have led to the value's definition, and can avoid it."""
    undefined = {blocks[0]}
    for block in blocks:
        if block in undefined:
            undefined.update(each for each in end_of(block).successors if value in live[each])
    earlier = blocks[: blocks.index(home)] if home in live else blocks
    forks = [b for b in earlier if b in undefined and len(end_of(b).successors) > 1]
    return end_of(forks[-1] if forks else blocks[0])
