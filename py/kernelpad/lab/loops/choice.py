"""What the transformations share: the options that choose loops, and the steps around a rewrite."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from kernelpad.analysis.trips import Counted
from kernelpad.ir.builder import children, find, walk
from kernelpad.ir.diagnostics import error, line_of, sentence
from kernelpad.ir.pass_registry import unit_of
from kernelpad.ir.unit import Unit
from kernelpad.lab.loops.forms import counter_of, loops_in, split_parallel
from kernelpad.lab.loops.tidy import tidy_indices
from kernelpad.lab.own_passes import lower
from kernelpad.loops.calls import inline_in
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors
from kernelpad.lower.forall import lower_forall
from kernelpad.lower.serial import serialize


def option(default: Any, summary: str) -> Any:
    return field(default=default, metadata={"summary": summary})


def outermost(root: Operation, suits: Callable[[Counted], object]) -> Iterator[Counted]:
    for op in children(root):
        if isinstance(op, Counted) and suits(op):
            yield op
        elif op.regions:
            yield from outermost(op, suits)


@dataclass(frozen=True, kw_only=True)
class LoopPass(ModulePass):
    loop: tuple[str, ...] = option((), "Only the loops with these counters.")
    line: tuple[int, ...] = option((), "Only the loops on these lines of the source.")
    NEEDS_LOOP: ClassVar[bool] = True

    @abstractmethod
    def transform(self, prover: Prover, module: ModuleOp) -> None: ...

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for barrier in (each for each in walk(op) if each.name.endswith(".barrier")):
            if not is_in_kernel(barrier):
                self.refuse(barrier, "with this barrier, the loops around it stand for threads")
        _to_scf(unit := unit_of(ctx, op))
        if self.NEEDS_LOOP or self.is_choosing:
            self._check_choice(op)
        functions = {each: walk(each) for each in children(op)}
        self.transform(Prover(unit), op)
        for function, before in functions.items():
            if walk(function) != before:
                tidy_indices(function)

    @property
    def is_choosing(self) -> bool:
        return bool(self.loop or self.line)

    def chooses(self, loop: Counted) -> bool:
        is_named = not self.loop or counter_of(loop).name_hint in self.loop
        return is_named and (not self.line or line_of(loop) in self.line)

    def refuse(self, where: Operation | None, why: str) -> NoReturn:
        raise error(where, sentence(f"{self.name} is refused: {why}"))

    def _check_choice(self, module: ModuleOp) -> None:
        if not (loops := loops_in(module)):
            is_structured = any(
                op.name.startswith(("linalg.", "stablehlo.", "tosa.")) for op in walk(module)
            )
            self.refuse(
                None, "there is no counted loop." + " Run linalg-to-loops first." * is_structured
            )
        names = [
            f"%{name}"
            for name in self.loop
            if all(counter_of(each).name_hint != name for each in loops)
        ]
        lines = [f"line {line}" for line in self.line if line not in map(line_of, loops)]
        if names or lines or not any(map(self.chooses, loops)):
            known = dict.fromkeys(
                f"%{counter_of(each).name_hint or '?'} on line {line_of(each)}" for each in loops
            )
            wanted = " or ".join([*names, *lines]) or "that name on that line"
            self.refuse(None, f"no loop has {wanted}. The loops are: {', '.join([*known][:12])}")


def is_in_kernel(op: Operation) -> bool:
    return any(each.name in ("gpu.launch", "gpu.module") for each in ancestors(op))


def _to_scf(unit: Unit) -> None:
    lower(unit, "lower-affine")
    if "scf.forall" in unit.uses and "tensor" not in unit.uses:
        lower_forall(unit.module)
    inline_in(list(outermost(unit.module, lambda loop: True)))
    for loop in find(unit.module, scf.ParallelOp):
        if len(loop.step) > 1:
            (serialize if loop.results else split_parallel)(loop)
