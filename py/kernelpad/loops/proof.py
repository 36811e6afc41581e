"""Decides whether the iterations of one loop may run in any order."""

from dataclasses import dataclass, field

from xdsl.dialects import scf

from kernelpad.analysis.aliases import Aliases
from kernelpad.ir.builder import constant_of
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.types import name_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.effects import may_assert_anywhere, ordered_effect, writes_memory
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.reductions import Reduction, carried_name, recognise
from kernelpad.loops.shapes import Loop


@dataclass(frozen=True)
class Verdict:
    obstacle: str | None = None  # Why the loop is serial, if it is.
    reductions: list[Reduction] = field(default_factory=list)
    is_fold: bool = False  # True if only the values that it carries make it serial.
    is_ordered: bool = False  # True if those are reductions, and the order is theirs to keep.


class Prover:
    """Remembers its verdicts, so it must not outlive a change in what a loop does."""

    def __init__(self, unit: Unit) -> None:
        self.aliases = Aliases(unit)
        self._is_strict = unit.options.float == "strict"
        self._verdicts: dict[Loop, Verdict] = {}

    def verdict(self, loop: Loop) -> Verdict:
        if loop not in self._verdicts:
            self._verdicts[loop] = self._judge(loop)
        return self._verdicts[loop]

    def is_parallel(self, loop: Loop) -> bool:
        """With no results: each iteration stands alone."""
        return not loop.results and self.verdict(loop).obstacle is None

    def _judge(self, loop: Loop) -> Verdict:
        if isinstance(loop, scf.ParallelOp):
            return Verdict()
        if effect := ordered_effect(loop, but_asserts=may_assert_anywhere(loop)):
            return Verdict(effect)
        if isinstance(loop, scf.WhileOp):
            return Verdict("how often it runs is not known when it starts")
        if (step := constant_of(loop.step)) is not None and step <= 0:
            return Verdict("its step is not positive")
        if UNSIGNED in loop.attributes and not is_plainly_signed(loop):
            return Verdict("its unsigned bounds may be past the largest signed number")
        counter, dependences = loop.body.block.args[0], Dependences(self.aliases, loop)
        if pair := dependences.carried(counter):
            return Verdict(dependences.describe(*pair, counter))
        reductions = [recognise(loop, position) for position in range(len(loop.results))]
        for carried, found in zip(loop.body.block.args[1:], reductions, strict=True):
            if found is None or (found.forgetful and writes_memory(loop)):
                return Verdict(f"each iteration passes {carried_name(carried)} on", is_fold=True)
            if why := self.keeps_order(found):
                is_ordered = why == found.ordered and None not in reductions
                text = f"its {found.combiner.noun} keeps its order, {why}"
                return Verdict(text, is_fold=True, is_ordered=is_ordered)
        return Verdict(None, [*filter(None, reductions)])

    def keeps_order(self, reduction: Reduction) -> str | None:
        type = name_of(reduction.type)
        if self._is_strict and reduction.kind.endswith("f"):
            return "as floats are strict"
        if reduction.combiner.rounds and "16" in type:
            return f"as {type} rounds coarsely"
        return reduction.ordered


def is_plainly_signed(loop: scf.ForOp) -> bool:
    integers = LoopIntegers()
    return all(integers.interval(integers.read(bound))[0] >= 0 for bound in loop.operands[:3])
