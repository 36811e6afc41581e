"""Rewrites a nest of loops that are known to be parallel as one `scf.parallel`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from kernelpad.analysis.integers import bits_of
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import Counted, counters_of, range_of, ranges_of, trip_count
from kernelpad.ir.builder import (
    Builder,
    as_index,
    body_of,
    constant_of,
    move_before,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.ir.source_loops import ONE_ITERATION, SourceLoops, location_of
from kernelpad.ir.types import INDEX, MAX_ELEMENTS
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import erase, hoisted, slice_for
from kernelpad.loops.effects import accesses_in, is_idle
from kernelpad.loops.integers import LoopIntegers, to_index
from kernelpad.loops.proof import Prover
from kernelpad.loops.reductions import Reduction, drop_identity
from kernelpad.loops.sizes import most
from kernelpad.loops.zeros import with_signed_zeros

Range = tuple[SSAValue, SSAValue, SSAValue]


@dataclass
class Nest:
    """Loops, each the only work of the one before, whose iterations are all independent."""

    loops: list[Counted]
    reductions: Sequence[Reduction]
    integers: LoopIntegers = field(default_factory=LoopIntegers)
    # For a counter whose bounds move with outer ones: the most that they are apart.
    extents: dict[BlockArgument, Polynomial] = field(default_factory=dict)

    @property
    def work(self) -> list[Operation]:
        """What one point runs."""
        return body_of(self.loops[-1].body)


def nest_at(prover: Prover, outer: Counted) -> Nest:
    nest = Nest([outer], prover.verdict(outer).reductions)
    while (inner := _only_loop(nest.loops[-1])) and _can_join(prover, nest, inner):
        nest.loops.append(inner)
    return nest


def _only_loop(outer: Counted) -> Counted | None:
    """The one loop in the body, if all else there only computes values for it, or guards it."""
    found, pending = [], body_of(outer.body)
    for op in pending:
        if isinstance(op, scf.IfOp):
            pending += [each for arm in op.regions if arm.blocks for each in body_of(arm)]
        elif not is_idle(op):
            found.append(op)
    return found[0] if len(found) == 1 and isinstance(found[0], Counted) else None


def _can_join(prover: Prover, nest: Nest, inner: Counted) -> bool:
    first, outer = nest.loops[0], nest.loops[-1]
    if outer.results or inner.results:
        if not (isinstance(outer, scf.ForOp) and isinstance(inner, scf.ForOp)):
            return False
        carried, ends = outer.body.block.args[1:], terminator_of(outer.body).operands
        if (tuple(inner.iter_args), inner.results) != (carried, tuple(ends)):
            return False
    if prover.verdict(inner).obstacle or most(*nest.loops, inner) > MAX_ELEMENTS:
        return False
    if loads := [
        a for op in body_of(outer.body) for a in accesses_in(op) if not inner.is_ancestor(a.op)
    ]:
        dependences = Dependences(prover.aliases, inner)
        if dependences.conflict(loads, dependences.accesses):
            return False

    extents: dict[BlockArgument, Polynomial] = {}
    for counter, (lower, upper, step) in zip(counters_of(inner), ranges_of(inner), strict=True):
        if slice_for([lower, upper, step], first) is None:
            span = nest.integers.read(upper) - nest.integers.read(lower)
            extent = nest.integers.highest_before(first, span)
            if extent is None or slice_for([step], first) is None:
                return False
            if inner.results and extent != span:
                return False
            extents[counter] = extent
    nest.extents |= extents
    return True


def flatten(nest: Nest, notes: SourceLoops) -> ParallelOp:
    """Puts one parallel loop in the nest's place."""
    first = nest.loops[0]
    host, block = Builder.before(first), first.body.block
    old, axes = list(block.args), list[Range]()
    plans = [[_Axis(nest, counter) for counter in counters_of(loop)] for loop in nest.loops]
    initial = list(first.iter_args if isinstance(first, scf.ForOp) else first.initVals)
    start = Builder.at_start(block, first)
    identities = [each.identity(start) for each in nest.reductions]
    for loop, plan in zip(nest.loops, plans, strict=True):
        builder = start if loop is first else Builder.before(loop)
        for axis in plan:
            if axis.is_single and (axes or axis is not plans[-1][-1]):
                notes.note(axis.counter, "parallel", ONE_ITERATION)
                builder = axis.place(builder, axis.range[0])
            else:
                axes.append(axis.range)
                builder = axis.place(builder, axis.add_to(block))
        carried = loop.body.block.args[len(plan) :]
        for now, identity in zip(carried, identities, strict=False):
            now.replace_all_uses_with(identity)
        if loop is not first:
            _dissolve(loop, builder)
    for argument in old:
        block.erase_arg(argument)
    if isinstance(first, scf.ForOp):
        _end_in_reduce(block, nest.reductions, identities)
    lower, upper, steps = zip(*axes, strict=True)
    flat = host.insert(ParallelOp(lower, upper, steps, first.detach_region(0), initial))
    flat.attributes |= first.attributes if isinstance(first, scf.ParallelOp) else {}
    replace(first, flat.results)
    return with_signed_zeros(flat, nest.reductions)


class _Axis:
    """One counter of a nest, with bounds of type index that stand before the nest."""

    def __init__(self, nest: Nest, counter: BlockArgument) -> None:
        first, host = nest.loops[0], Builder.before(nest.loops[0])
        self.counter = counter
        self._bounds = lower, upper, step = cast(Range, range_of(counter))
        self._location = location_of(counter)
        self._is_shifted = counter in nest.extents
        self._is_guarded = self._is_numbered = False
        if self._is_shifted:
            extent, integers = nest.extents[counter], nest.integers
            self._is_guarded = extent != integers.read(upper) - integers.read(lower)
            ends = host.values([0, integers.write(host, extent)])
            bounds = [*ends, *(hoisted([step], first) or ())]
        else:
            bounds = hoisted(self._bounds, first) or []
            if counter.type != INDEX and _may_go_far(nest.integers, self._bounds):
                self._is_numbered = True
                count = trip_count(host, *(as_index(_as_index(host, each)) for each in bounds))
                bounds = host.values([0, count, 1])
        self.range = cast(Range, tuple(_as_index(host, bound) for bound in bounds))
        numbers = list(map(constant_of, self.range))
        self.is_single = None not in numbers and 0 < numbers[1] - numbers[0] <= numbers[2]

    def add_to(self, block: Block) -> SSAValue:
        return named(
            block.insert_arg(INDEX, len(block.args), self._location), self.counter.name_hint
        )

    def place(self, builder: Builder, position: SSAValue) -> Builder:
        """Gives the old counter its value, and gives a builder for where the body goes."""
        counter, (lower, upper, step) = self.counter, range_of(self.counter) or self._bounds
        value = position
        if self._is_guarded:
            value = position = builder.compute("arith.addi", to_index(builder, lower), position)
            builder = builder.when(builder.compare("slt", position, to_index(builder, upper)))
        if counter.type != INDEX:
            value = builder.compute("arith.index_cast", position, type=counter.type)
        if self._is_numbered:
            value = builder.compute("arith.muli", value, step)
        if self._is_numbered or (self._is_shifted and not self._is_guarded):
            value = builder.compute("arith.addi", lower, value)
        else:
            for cast_back in [use.operation for use in counter.uses]:
                if cast_back.name == "arith.index_cast" and cast_back.result_types == (INDEX,):
                    replace(cast_back, [position])
        if constant_of(position) is not None:
            counter.name_hint = None  # The constant has other uses.
        counter.replace_all_uses_with(value)
        return builder


def _may_go_far(integers: LoopIntegers, bounds: Range) -> bool:
    """True if a counter, or its distance from its start, may not fit an index on the GPU."""
    lower, upper, step = map(integers.read, bounds)
    if step.terms == {(): 1}:  # It would take too long to get far from where it starts.
        return bits_of(bounds[0]) > 32 and not integers.fits(lower, 31)
    ends = integers.interval(lower)[0], integers.interval(upper)[1]
    return ends[1] - min(ends[0], 0) > MAX_ELEMENTS


def _as_index(builder: Builder, value: SSAValue) -> SSAValue:
    number = constant_of(value)
    if value.type == INDEX or number is None:
        return to_index(builder, value)
    return builder.constant(number)


def _dissolve(loop: Counted, builder: Builder) -> None:
    for op in body_of(loop.body):
        op.detach()
        builder.keep(op)
    replace(loop, list(terminator_of(loop.body).operands))


def _end_in_reduce(
    block: Block, reductions: Sequence[Reduction], identities: Sequence[SSAValue]
) -> None:
    end = cast(Operation, block.last_op)
    builder, combiners = Builder.before(end), []
    for reduction in reductions:
        inner = builder.inside(reduction.type, reduction.type)
        inner.op("scf.reduce.return", [inner.compute(f"arith.{reduction.kind}", *inner.block.args)])
        combiners.append(inner.block)
    builder.op("scf.reduce", end.operands, (), combiners)
    erase(end)
    for reduction, identity in zip(reductions, identities, strict=True):
        for select, running in reduction.forgetful:
            _keep_nan(select, select.operands[running])
        drop_identity(identity, reduction.kind)


def _keep_nan(select: Operation, running: SSAValue) -> None:
    builder = Builder.before(select)
    is_nan = builder.compute("math.isnan", running, type=i1)
    picked = builder.keep(select.clone()).results[0]
    replace(select, [builder.compute("arith.select", is_nan, running, picked)])


def enclose(ops: Sequence[Operation], origin: Operation) -> ParallelOp:
    """Puts neighbouring ops in a parallel loop of one iteration, and so in one thread."""
    builder = Builder.before(ops[0])
    builder.origin = origin
    inner = builder.parallel([0], [1])
    inner.block.args[0].name_hint = "thread"
    move_before(cast(Operation, inner.block.last_op), ops)
    return cast(ParallelOp, inner.block.parent_op())


def inner_loops(ops: Sequence[Operation]) -> list[Counted]:
    return [each for op in ops if op.regions for each in walk(op) if isinstance(each, Counted)]
