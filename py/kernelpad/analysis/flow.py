"""Which values an op's operands become, through selects, branches and loops."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import terminator_of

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
