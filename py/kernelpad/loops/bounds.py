"""Finds accesses that are sure to leave their array, which only the host would report."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Block, Operation

from kernelpad.analysis.inequalities import may_hold
from kernelpad.analysis.trips import Counted, counters_of
from kernelpad.ir.traits import Access
from kernelpad.loops.constraints import constraints_in
from kernelpad.loops.effects import accesses_in
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.shapes import ancestors, function_of


def find_stray(ops: Sequence[Operation]) -> Operation | None:
    integers = LoopIntegers()
    accesses = (access for op in ops for access in accesses_in(op))
    return next((access.op for access in accesses if _strays(integers, access, ops)), None)


def _strays(integers: LoopIntegers, access: Access, roots: Sequence[Operation]) -> bool:
    function = function_of(access.op)
    around = [op for op in ancestors(access.op) if function.is_ancestor(op) and op is not function]
    if any(not isinstance(op, Counted) and any(r.is_ancestor(op) for r in roots) for op in around):
        return False  # Its guard may be just what keeps it inside.
    counters = {counter for op in around for counter in counters_of(op)}

    def moves(number: int) -> bool:
        sources = integers.meanings[number].sources
        return len(integers.unknowns[number].lowers) == 1 and counters.issuperset(sources or ())

    for axis, index in enumerate(access.indices or ()):
        subscript = integers.read(index)
        for excess in (subscript * -1 - 1, subscript - integers.size(access.array, axis)):
            most = integers.highest(excess, moves)
            if most is None or not most.is_constant or most.constant < 0:
                continue
            # The solver lets a minimum be any less, and a maximum any more.
            unknowns = [integers.unknowns[number] for number in integers.closure([excess])]
            if all(bool(unknown.lowers) == bool(unknown.uppers) for unknown in unknowns):
                facts = constraints_in(integers, cast(Block, access.op.parent), [excess])
                if may_hold(facts.zeros, [*facts.nonnegatives, excess]):
                    return True
    return False
