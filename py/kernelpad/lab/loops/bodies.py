"""Fusion and distribution, which join and part the bodies of loops, and promotion within one."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import is_allocation
from kernelpad.analysis.trips import Counted
from kernelpad.ir.builder import (
    Builder,
    captured_by,
    children,
    constant_of,
    move_before,
    replace,
)
from kernelpad.ir.diagnostics import line_of
from kernelpad.lab.loops.choice import LoopPass, outermost
from kernelpad.lab.loops.forms import (
    Values,
    add_loop,
    bounds_of,
    carried_in,
    copy_body,
    counter_of,
    guarded,
    initial_of,
    loops_in,
    name_of_loop,
    normalised,
    replace_loop,
)
from kernelpad.loops.cells import promote_one
from kernelpad.loops.dependence import Dependences, Order
from kernelpad.loops.distribute import Body
from kernelpad.loops.effects import accesses_in, is_timeless, may_assert_anywhere, ordered_effect
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.proof import Prover
from kernelpad.loops.reductions import carried_name

Refusal = tuple[Operation, str]


def _effect_of(loop: Counted) -> str | None:
    effect = ordered_effect(loop, but_asserts=may_assert_anywhere(loop))
    return effect and f"{name_of_loop(loop)} must keep its order, as {effect}"


@dataclass(frozen=True, kw_only=True)
class Fuse(LoopPass):
    """Joins each loop with the next, and then the loops inside them, wherever that is legal."""

    name = "fuse"

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        refusals: list[Refusal] = []
        if not self._visit(prover, module, refusals, is_inside=False):
            self.refuse(*refusals[0] if refusals else (None, "no loop is followed by another"))

    def _visit(
        self, prover: Prover, root: Operation, refusals: list[Refusal], *, is_inside: bool
    ) -> bool:
        has_fused, pending = False, [op for op in children(root) if op.regions]
        while pending:
            op, is_joined = pending.pop(0), False
            is_open = isinstance(op, Counted) and (is_inside or self.chooses(op))
            while (
                is_open
                and pending
                and isinstance(pending[0], Counted)
                and pending[0].parent is op.parent
            ):
                op, pending[0] = normalised(cast(Counted, op)), normalised(pending[0])
                if why := _why_apart(prover, op, pending[0]):
                    if self.is_choosing and not (is_inside or is_joined):
                        self.refuse(op, why)
                    refusals.append((op, why))
                    break
                op, is_joined = _fused(prover, op, cast(Counted, pending.pop(0))), True
            has_fused |= (
                self._visit(prover, op, refusals, is_inside=is_inside or is_joined) | is_joined
            )
        return has_fused


def _between(first: Operation, second: Operation) -> list[Operation]:
    ops: list[Operation] = []
    while (following := (ops or [first])[-1].next_op) is not second:
        ops.append(cast(Operation, following))
    return ops


def _why_apart(prover: Prover, first: Counted, second: Counted) -> str | None:
    early, late = name_of_loop(first), name_of_loop(second)
    for op in (*_between(first, second), second):
        if not {*first.results}.isdisjoint((*op.operands, *captured_by(op))):
            return f"line {line_of(op)} needs the result of {early}"
        if not (
            op is second or is_timeless(op) or is_allocation(op) or isinstance(op, memref.DeallocOp)
        ):
            return f"line {line_of(op)} stands between {early} and {late}"
    read = LoopIntegers().read
    (a, _, step), (b, _, other) = bounds_of(first), bounds_of(second)
    if read(step) != read(other) or (read(a) != read(b) and constant_of(step) != 1):
        return f"{early} and {late} do not take the same steps"
    if effect := _effect_of(first) or _effect_of(second):
        return effect
    dependences = Dependences(prover.aliases, first, second)
    order = Order(counter_of(second), counter_of(first))
    if pair := dependences.conflict(accesses_in(second), accesses_in(first), order):
        return dependences.describe(
            pair[1], pair[0], counter_of(first), f"in a later iteration of {early}"
        )
    return None


def _fused(prover: Prover, first: Counted, second: Counted) -> Counted:
    """Over the range that holds both of theirs."""
    is_parallel = isinstance(first, scf.ParallelOp) and isinstance(second, scf.ParallelOp)
    order = Order(counter_of(first), counter_of(second))
    dependences = Dependences(prover.aliases, first, second)
    is_parallel = is_parallel and not dependences.conflict(
        accesses_in(first), accesses_in(second), order
    )
    between = _between(first, second)
    move_before(first, [op for op in between if not isinstance(op, memref.DeallocOp)])
    move_before(
        cast(Operation, second.next_op), [op for op in between if isinstance(op, memref.DeallocOp)]
    )
    builder, read, bounds, sides = (
        Builder.before(first),
        LoopIntegers().read,
        [*bounds_of(first)],
        [],
    )
    for side, (pick, test) in enumerate((("arith.minsi", "sge"), ("arith.maxsi", "slt"))):
        a, b = bounds_of(first)[side], bounds_of(second)[side]
        if not (gap := read(a) - read(b)).is_constant:
            bounds[side] = builder.compute(pick, a, b)
        elif gap.constant:
            bounds[side] = a if (gap.constant > 0) == side else b
        if read(a) != read(b):
            sides.append((side, test))

    def body(inner: Builder, at: SSAValue, carried: Values) -> Values:
        count, results = len(first.results), []
        for loop, own in ((first, carried[:count]), (second, carried[count:])):
            inner.origin, ends = loop, bounds_of(loop)
            tests = [
                inner.compare(test, at, ends[side])
                for side, test in sides
                if ends[side] is not bounds[side]
            ]
            results += guarded(inner, tests, own, partial(copy_body, loop=loop, at=at, carried=own))
        inner.origin = first
        return results

    initial, name = [*initial_of(first), *initial_of(second)], counter_of(first).name_hint
    fused = add_loop(builder, bounds, initial, body, name, is_parallel=is_parallel)
    replace_loop(second, fused.results[len(first.results) :])
    replace_loop(first, fused.results[: len(first.results)])
    return fused


@dataclass(frozen=True, kw_only=True)
class Distribute(LoopPass):
    """Splits a loop, and those inside it, into a loop for each statement that can stand alone."""

    name = "distribute"

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        has_split, refusals = False, list[Refusal]()
        for root in list(outermost(module, self.chooses)):
            for loop in reversed(loops_in(root)):
                is_chosen = self.is_choosing and loop is root
                if (outcome := _split(prover, loop)) is None:
                    has_split = True
                elif is_chosen:
                    self.refuse(*outcome)
                else:
                    refusals.append(outcome)
        if not has_split:  # The most telling reason is a dependence.
            self.refuse(*max(refusals, key=lambda refusal: _ALONE not in refusal[1]))


_ALONE = "holds one statement, or statements that pass values to each other"


def _split(prover: Prover, loop: Counted) -> Refusal | None:
    if loop.results:
        values = carried_in(loop)
        return (
            loop,
            f"{name_of_loop(loop)} passes {carried_name(values[0]) if values else 'a sum'} on",
        )
    if effect := _effect_of(loop):
        return loop, effect
    body = Body(prover, loop)
    if len(tied := body.tied()) < 2:
        return loop, f"{name_of_loop(loop)} {_ALONE}"
    if len(groups := body.ordered(tied)) == 1:
        return loop, _cycle(prover, loop, tied)
    builder = Builder.before(loop)
    for group in groups:
        add_loop(
            builder,
            bounds_of(loop),
            (),
            lambda inner, at, _, group=group: body.copy(inner, group, at) or (),
            counter_of(loop).name_hint,
            is_parallel=isinstance(loop, scf.ParallelOp),
        )
    replace(loop)
    return None


def _cycle(prover: Prover, loop: Counted, groups: list[list[Operation]]) -> str:
    """A dependence that runs back up the body, and so closes a cycle."""
    dependences, counter = Dependences(prover.aliases, loop), counter_of(loop)
    homes = {op: number for number, group in enumerate(groups) for op in group}
    for early, late in combinations([op for op in loop.body.ops if op in homes], 2):
        order = Order(counter, counter)
        if homes[early] != homes[late] and (
            pair := dependences.conflict(accesses_in(late), accesses_in(early), order)
        ):
            return f"its statements need each other: {dependences.describe(*pair, counter)}"
    return "its statements need each other in turn, within one iteration"


@dataclass(frozen=True, kw_only=True)
class PromoteAccumulators(LoopPass):
    """Carries each element that a loop keeps updating as a value, and stores it once."""

    name = "promote-accumulators"

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        for loop in reversed(loops_in(module)):
            if isinstance(loop, scf.ForOp) and self.chooses(loop) and not ordered_effect(loop):
                while wider := promote_one(prover.aliases, loop):
                    loop = wider
