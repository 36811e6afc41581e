"""Turns the `scf.while` loops that count into `scf.for`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue

from kernelpad.analysis.aliases import Aliases
from kernelpad.analysis.integers import bits_of, promise_no_wrap, relation_of
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    children,
    constant_of,
    find,
    is_outside,
    named,
    producer,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.traits import may_fault
from kernelpad.ir.types import is_memref
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.constraints import is_never_negative
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import copy_ops, functions_of, needed_for, slice_for, tidy, zero_of
from kernelpad.loops.effects import is_idle, is_timeless, ordered_effect
from kernelpad.loops.guards import Guard
from kernelpad.loops.inductions import solve_inductions
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.wrapping import guard_indices

_MIRROR = str.maketrans("lg", "gl")


def count_loops(unit: Unit) -> None:
    candidates, aliases = Candidates(unit), Aliases(unit)
    for function in functions_of(candidates.unfinished()):
        tidy(function)
        changed = False
        for root in candidates.unfinished(function):
            changed |= any(isinstance(op, scf.WhileOp) for op in walk(root))
            for loop in reversed(find(_counted(aliases, root, root), scf.ForOp)):
                changed |= solve_inductions(loop)
        if changed:
            tidy(function)
        if [root for root in candidates.unfinished(function) if guard_indices(aliases, root)]:
            tidy(function)


def _counted(aliases: Aliases, op: Operation, root: Operation) -> Operation:
    """Outermost first, so that the range of a counter is known to the loops in it."""
    new = (isinstance(op, scf.WhileOp) and _While(aliases, op).as_for(Guard(aliases, root))) or op
    for inner in children(new):
        if inner.regions:
            _counted(aliases, inner, new if op is root else root)
    return new


@dataclass(frozen=True)
class _Count:
    """`counter + offset <predicate> limit` decides whether the loop goes on."""

    counter: BlockArgument
    step: int
    offset: int
    predicate: str
    limit: SSAValue


class _While:
    """With regions B and A, a loop runs B A B A ... B, which is `for { B A }` and then B."""

    def __init__(self, aliases: Aliases, loop: scf.WhileOp) -> None:
        self._loop, self._aliases = loop, aliases
        self._before, self._after = loop.before_region, loop.after_region
        self._condition, *self._passed = terminator_of(self._before).operands
        self._test = _test_behind(self._condition)

    def as_for(self, guard: Guard) -> scf.ForOp | None:
        loop, count = self._loop, self._count()
        if count is None:
            return None
        last = [op for op in body_of(self._before) if not self._is_tested(op)]
        is_do_while = not all(is_idle(op) for op in last)
        if is_do_while and any(not is_timeless(op) or may_fault(op) for op in body_of(self._after)):
            if any(op.regions for op in last):
                return None
            is_do_while = False
        elif is_do_while and (
            self._test is not self._condition or any(map(is_memref, loop.results))
        ):
            return None
        if (setup := self._limit_ops(count.limit)) is None:
            return None
        copy_ops(Builder.before(loop), setup, outside := dict[SSAValue, SSAValue]())
        plan = _Bounds(loop, count, outside.get(count.limit, count.limit), is_do_while)
        if not plan.is_exact(guard):
            return None
        guard.enforce()
        bounds = plan.emit(builder := Builder.before(loop))
        carried, width = self._before.block.args, len(loop.operands)

        def body(inner: Builder, at: SSAValue, values: Sequence[SSAValue]) -> list[SSAValue]:
            mapping = dict[SSAValue, SSAValue](zip(carried, values, strict=False))
            mapping[count.counter] = named(plan.counter(inner, at), count.counter.name_hint)
            passed = self._copy(inner, self._before, mapping, None if is_do_while else True)[1:]
            mapping.update(zip(self._after.block.args, passed, strict=True))
            following = self._copy(inner, self._after, mapping, None)
            position = count.counter.index
            following[position] = inner.compute("arith.addi", values[position], count.step)
            return following + passed * is_do_while

        unset = [zero_of(builder, type) for type in loop.result_types] if is_do_while else []
        ends = builder.loop(*bounds, [*loop.operands, *unset], body)
        counted = cast(scf.ForOp, ends[0].owner)
        finals = dict[SSAValue, SSAValue](zip(carried, ends, strict=False))
        if is_do_while:  # What the loop also carries has a last value that needs no extra copy.
            sources = {
                receiver: end
                for receiver, end in zip(terminator_of(self._after).operands, ends, strict=False)
                if end is not ends[count.counter.index] or self._is_plain_step(receiver, count)
            }
            pairs = zip(self._after.block.args, ends[width:], strict=True)
            replace(loop, [sources.get(receiver, end) for receiver, end in pairs])
        else:
            replace(loop, self._copy(builder, self._before, finals, False)[1:])
        return counted

    def _is_plain_step(self, receiver: SSAValue, count: _Count) -> bool:
        """True if the counter moves on even when the test fails."""
        if not isinstance(receiver, BlockArgument) or receiver.block is not self._after.block:
            return False
        step = producer(self._passed[receiver.index], "arith.addi", "arith.subi")
        return step is not None and count.counter in step.operands

    def _is_tested(self, op: Operation) -> bool:
        """True for an `scf.if` that holds the loop's real body, as in loops lifted from cf."""
        return (
            isinstance(op, scf.IfOp)
            and op.cond is self._test
            and all(map(is_timeless, body_of(op.false_region) if op.false_region.blocks else ()))
        )

    def _copy(
        self, builder: Builder, region: Region, mapping: dict[SSAValue, SSAValue], test: bool | None
    ) -> list[SSAValue]:
        for op in body_of(region):
            if test is not None and self._is_tested(op):
                arm = op.regions[not test]
                values = builder.clone(arm, mapping) if arm.blocks else []
                mapping.update(zip(op.results, values, strict=True))
            else:
                copy_ops(builder, [op], mapping)
                if test is not None and self._test in op.results:
                    mapping[self._test] = builder.constant(int(test), i1)
        return [mapping.get(value, value) for value in terminator_of(region).operands]

    def _offset(self, value: SSAValue) -> tuple[SSAValue, int]:
        """The value, in an iteration that goes on, as another plus a constant."""
        offset = 0
        while True:
            op = value.owner
            if op is self._after.block:
                value = self._passed[cast(BlockArgument, value).index]
            elif isinstance(op, Block) or is_outside(value, self._loop):
                break
            elif isinstance(op, scf.IfOp) and op.cond is self._test:
                value = terminator_of(op.true_region).operands[cast(OpResult, value).index]
            elif op.name == "arith.select" and op.operands[0] is self._test:
                value = op.operands[1]
            elif op.name == "arith.addi" and (n := constant_of(op.operands[0])) is not None:
                value, offset = op.operands[1], offset + n
            elif op.name in ("arith.addi", "arith.subi") and (n := constant_of(op.operands[1])):
                value, offset = op.operands[0], offset + (n if op.name == "arith.addi" else -n)
            else:
                break
        return value, offset

    def _count(self) -> _Count | None:
        negation = producer(self._test, "arith.xori")
        is_negated = negation is not None and constant_of(negation.operands[1]) == 1
        comparison = producer(negation.operands[0] if negation else self._test, "arith.cmpi")
        if comparison is None or (negation and not is_negated):
            return None
        predicate = relation_of(comparison, holds=not is_negated)
        a, b = comparison.operands
        ends = terminator_of(self._after).operands
        for tested, limit, relation in ((a, b, predicate), (b, a, predicate.translate(_MIRROR))):
            counter, offset = self._offset(tested)
            if isinstance(counter, BlockArgument) and counter.block is self._before.block:
                source, step = self._offset(ends[counter.index])
                if source is counter and step and bits_of(counter) > 1:
                    return _Count(counter, step, offset, relation, limit)
        return None

    def _limit_ops(self, limit: SSAValue) -> list[Operation] | None:
        """What computes the limit, which may be loaded from memory that the loop leaves alone."""
        if (ops := slice_for([limit], self._loop, is_certain=True)) is not None:
            return ops
        if ordered_effect(self._loop) or limit in Dependences(self._aliases, self._loop).varying:
            return None
        return needed_for([limit], body_of(self._before))


def _test_behind(condition: SSAValue) -> SSAValue:
    """Looks through `test ? 1 : 0` and its casts."""
    value = condition
    while op := producer(value, "arith.trunci", "arith.index_castui", "arith.extui"):
        value = op.operands[0]
    if op := producer(value, "arith.select"):
        arms = op.operands[1:]
    elif op := producer(value, "scf.if"):
        arms = [terminator_of(arm).operands[cast(OpResult, value).index] for arm in op.regions]
    else:
        return value if value.type == i1 else condition
    return op.operands[0] if list(map(constant_of, arms)) == [1, 0] else condition


class _Bounds:
    """The `scf.for` that takes the place of a counting loop."""

    def __init__(
        self, loop: scf.WhileOp, count: _Count, limit: SSAValue, is_do_while: bool
    ) -> None:
        self._loop, self._count, self._end, self._is_do_while = loop, count, limit, is_do_while
        self._first = loop.operands[count.counter.index]
        self._integers = integers = LoopIntegers()
        self._start, self._limit = integers.read(self._first), integers.read(limit)
        self._sign = 1 if count.step > 0 else -1
        # From the limit to the first value of the counter that is too far.
        is_inclusive = count.predicate in ("sle", "sge", "ule", "uge")
        self._shift = self._sign * is_inclusive - count.offset + count.step * is_do_while
        self._span = (self._limit + self._shift - self._start) * self._sign

    def is_exact(self, guard: Guard) -> bool:
        """True if, under the guard, the counter gets to the limit and nothing wraps on the way."""
        count, first, end, sign = self._count, self._first, self._end, self._sign
        bits, stride, is_unequal = bits_of(first), abs(count.step), count.predicate == "ne"
        if max(stride, abs(self._shift), abs(count.offset)) >= 1 << bits - 1:
            return False
        if not is_unequal and count.predicate[1] != ("l" if sign > 0 else "g"):
            return False
        # The value that fails the test is at most this far past the limit.
        overshoot = 0 if is_unequal else count.step - sign * (count.predicate[-1] == "t")
        sums = [(count.offset, [first]), (overshoot, [end]), (self._shift, [end])]
        if sign > 0:  # The new loop's counter takes one step past its bound, too.
            sums += [(self._shift + stride - 1, [end]), (stride * self._is_do_while, [first])]
        else:
            sums += [(past - self._shift, [first, end]) for past in (0, stride - 1)]
        for number, (value, *less) in sums:
            total = self._integers.read(value) + number - (self._limit if less else 0)
            if not (self._integers.fits(total, bits) or guard.fits(bits, number, value, *less)):
                return False
        if is_unequal:
            distance = (self._limit - self._start - count.offset) * sign
            low, high = (first, end)[::sign]
            is_reached = distance.divided_by(stride) is not None
            return is_reached and guard.exceeds(self._loop, high, low, count.offset * sign)
        return count.predicate[0] == "s" or (
            guard.at_least(self._loop, first, -count.offset)
            and guard.at_least(self._loop, end, max(0, -overshoot))
        )

    def emit(self, builder: Builder) -> tuple[SSAValue, SSAValue, SSAValue]:
        lower, upper, type = self._first, self._end, self._end.type
        if self._shift:
            upper = _exact(builder, "arith.addi", upper, self._shift)
        if self._sign < 0:
            lower, upper = builder.constant(0, type), _exact(builder, "arith.subi", lower, upper)
        if self._is_do_while and not is_never_negative(
            self._integers, builder.block, self._span - 1
        ):
            upper = builder.compute("arith.maxsi", upper, _exact(builder, "arith.addi", lower, 1))
        return lower, upper, builder.constant(abs(self._count.step), type)

    def counter(self, builder: Builder, at: SSAValue) -> SSAValue:
        return at if self._sign > 0 else _exact(builder, "arith.subi", self._first, at)


def _exact(builder: Builder, name: str, a: SSAValue, b: Index) -> SSAValue:
    result = builder.compute(name, a, b)
    promise_no_wrap(cast(Operation, result.owner))
    return result
