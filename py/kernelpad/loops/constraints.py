"""What holds where an op runs, as rows for the solver: the bounds of its loops, and its guards."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.dialects import scf
from xdsl.ir import Block

from kernelpad.analysis.inequalities import may_hold
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import counters_of
from kernelpad.loops.integers import LoopIntegers

_TELLING = 1 << 24  # A wider interval only slows the solver down.


@dataclass
class Constraints:
    zeros: list[Polynomial] = field(default_factory=list)
    nonnegatives: list[Polynomial] = field(default_factory=list)


def constraints_in(
    integers: LoopIntegers, block: Block, about: Sequence[Polynomial] = ()
) -> Constraints:
    """`about` are polynomials whose unknowns matter too. Their values must be defined there."""
    found, counters = Constraints(), []
    inner: Block | None = block
    while inner is not None and (op := inner.parent_op()) is not None:
        counters += map(integers.read, counters_of(op))
        if isinstance(op, scf.IfOp):
            facts = integers.given(integers.facts, op.cond, inner.parent is op.true_region)
            found.nonnegatives += [Polynomial.of(-1)] if facts.is_impossible else facts.given
        inner = op.parent
    for number in integers.closure([*about, *counters, *found.nonnegatives]):
        unknown, name = integers.unknowns[number], Polynomial.unknown(number)
        low, high = unknown.range
        lowers = unknown.lowers or [low] * (abs(low) < _TELLING)
        uppers = unknown.uppers or [high] * (abs(high) < _TELLING)
        found.nonnegatives += [name - each for each in lowers]
        found.nonnegatives += [name * -1 + each for each in uppers] + unknown.definitions
        found.zeros += unknown.zeros
    return found


def is_never_negative(integers: LoopIntegers, block: Block, polynomial: Polynomial) -> bool:
    if integers.interval(polynomial)[0] >= 0:
        return True
    found = constraints_in(integers, block, [polynomial])
    return not may_hold(found.zeros, [*found.nonnegatives, polynomial * -1 - 1])
