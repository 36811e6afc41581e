"""What is known to hold where an op runs: the bounds of its loops, and its guards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import scf
from xdsl.ir import Block, SSAValue

from kernelpad.analysis.inequalities import may_hold
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import constant_of, producer
from kernelpad.ir.scalars import predicate_of
from kernelpad.loops.integers import Integers, bits_of, closure
from kernelpad.loops.shapes import counters_of

OPPOSITE = {"eq": "ne", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
OPPOSITE |= {b: a for a, b in OPPOSITE.items()}
_TELLING = 1 << 24  # A wider interval only slows the solver down.
_MAX_DEPTH = 8


@dataclass
class Facts:
    zeros: list[Polynomial] = field(default_factory=list)
    nonnegatives: list[Polynomial] = field(default_factory=list)


def facts_in(integers: Integers, block: Block, about: Sequence[Polynomial] = ()) -> Facts:
    """`about` are polynomials whose unknowns matter too. Their values must be defined there."""
    facts, counters = Facts(), []
    inner: Block | None = block
    while inner is not None and (op := inner.parent_op()) is not None:
        counters += map(integers.read, counters_of(op))
        if isinstance(op, scf.IfOp):
            facts.nonnegatives += _implied(integers, op.cond, inner.parent is op.true_region)
        inner = op.parent
    for number in closure(integers, [*about, *counters, *facts.nonnegatives]):
        unknown, name = integers.unknowns[number], Polynomial({(number,): 1})
        low, high = unknown.range
        lowers = unknown.lowers or [low] * (abs(low) < _TELLING)
        uppers = unknown.uppers or [high] * (abs(high) < _TELLING)
        facts.nonnegatives += [name - each for each in lowers]
        facts.nonnegatives += [name * -1 + each for each in uppers] + unknown.facts
        facts.zeros += unknown.zeros
    return facts


def is_never_negative(integers: Integers, block: Block, polynomial: Polynomial) -> bool:
    if integers.interval(polynomial)[0] >= 0:
        return True
    facts = facts_in(integers, block, [polynomial])
    return not may_hold(facts.zeros, [*facts.nonnegatives, polynomial * -1 - 1])


def _implied(
    integers: Integers, condition: SSAValue, holds: bool, depth: int = 0
) -> Iterator[Polynomial]:
    """Polynomials that are not negative, given that the condition holds or that it does not."""
    if depth == _MAX_DEPTH:
        return
    if op := producer(condition, "arith.andi" if holds else "arith.ori"):
        for operand in op.operands:
            yield from _implied(integers, operand, holds, depth + 1)
    elif (op := producer(condition, "arith.xori")) and constant_of(op.operands[1]):
        yield from _implied(integers, op.operands[0], not holds, depth + 1)
    elif (op := producer(condition, "arith.cmpi")) and bits_of(op.operands[0]) > 1:
        predicate = predicate_of(op) if holds else OPPOSITE[predicate_of(op)]
        low, high = map(integers.read, op.operands)
        if predicate[1] == "g":
            low, high = high, low
        if predicate == "eq":
            yield from (high - low, low - high)
        elif predicate[0] == "s":
            yield high - low - (predicate[2] == "t")
        elif predicate[0] == "u" and integers.interval(high)[0] >= 0:
            yield from (low, high - low - (predicate[2] == "t"))
