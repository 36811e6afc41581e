"""The one form of loop that the transformations take and give: one counter, of type index."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.ir import BlockArgument, Operation, Region, SSAValue

from kernelpad.analysis.integers import promise_no_wrap
from kernelpad.analysis.trips import Counted, counters_of, is_unsigned, ranges_of
from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    constant_of,
    find,
    named,
    replace,
    terminator_of,
)
from kernelpad.ir.diagnostics import error, line_of
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.ir.origins import keep
from kernelpad.ir.types import INDEX
from kernelpad.loops.integers import to_index
from kernelpad.loops.proof import is_plainly_signed
from kernelpad.lower.serial import serialize

Values = Sequence[SSAValue]
Bounds = Sequence[Index]  # Lower, upper and step.
Body = Callable[[Builder, SSAValue, Values], Values]


def loops_in(root: Operation) -> list[Counted]:
    return cast(list[Counted], find(root, cast(type[Operation], Counted)))


def counter_of(loop: Counted) -> BlockArgument:
    return counters_of(loop)[0]


def bounds_of(loop: Counted) -> tuple[SSAValue, SSAValue, SSAValue]:
    return ranges_of(loop)[0]


def initial_of(loop: Counted) -> Values:
    return loop.operands[3:]


def carried_in(loop: Counted) -> Sequence[BlockArgument]:
    return loop.body.block.args[1:]


def name_of_loop(loop: Counted) -> str:
    name = counter_of(loop).name_hint
    return f"the loop{f' over %{name}' if name else ''} on line {line_of(loop)}"


def split_parallel(loop: scf.ParallelOp) -> None:
    """Into a nest, which keeps its promise that the iterations are independent."""
    counters, ranges, end = loop.body.block.args, ranges_of(loop), terminator_of(loop.body)
    builder = Builder.before(loop)
    for counter, bounds in zip(counters, ranges, strict=True):
        builder = _parallel(builder, bounds)
        counter.replace_all_uses_with(named(builder.block.args[0], counter.name_hint))
        cast(Operation, builder.block.parent_op()).attributes |= loop.attributes
    for op in list(loop.body.ops):
        if op is not end:
            op.detach()
            builder.keep(op)
    replace(loop)


def normalised(loop: Counted) -> Counted:
    """With an index for a counter, to which a tile's size can be added, and no `scf.reduce`."""
    if isinstance(loop, scf.ParallelOp):
        if not loop.results:
            return loop
        after = cast(Operation, loop.next_op)
        serialize(loop)
        return cast(Counted, after.prev_op)
    if is_unsigned(loop) and not is_plainly_signed(loop):
        raise error(
            loop,
            f"{name_of_loop(loop)} has unsigned bounds that may be past the largest signed "
            "number. Make it a signed loop.",
        )
    old = counter_of(loop)
    if old.type == INDEX:
        return loop
    builder = Builder.before(loop)
    bounds = [
        to_index(builder, each) if (n := constant_of(each)) is None else n
        for each in bounds_of(loop)
    ]

    def body(inner: Builder, at: SSAValue, carried: Values) -> Values:
        return copy_body(inner, loop, inner.compute("arith.index_cast", at, type=old.type), carried)

    new = add_loop(builder, bounds, initial_of(loop), body, old.name_hint)
    replace_loop(loop, new.results)
    return new


def _parallel(builder: Builder, bounds: Bounds) -> Builder:
    lower, upper, step = builder.values(bounds)
    inner = builder.inside(INDEX)
    end = inner.op("scf.reduce")
    builder.insert(ParallelOp([lower], [upper], [step], Region(inner.block)))
    return Builder.before(end)


def add_loop(
    builder: Builder,
    bounds: Bounds,
    initial: Values,
    body: Body,
    name: str | None,
    *,
    is_parallel: bool = False,
) -> Counted:
    """A loop that runs as it is written."""
    blocks = []

    def fill(inner: Builder, counter: SSAValue, carried: Values) -> Values:
        blocks.append(inner.block)
        for now, first in zip(carried, initial, strict=True):
            named(now, first.name_hint if isinstance(first, BlockArgument) else "carried")
        return body(inner, named(counter, name), carried)

    if is_parallel:
        inner = _parallel(builder, bounds)
        fill(inner, inner.block.args[0], ())
    else:
        builder.loop(bounds[0], bounds[1], bounds[2], initial, fill)
    return keep(blocks[0].parent_op())


def copy_body(builder: Builder, loop: Counted, at: SSAValue, carried: Values) -> Values:
    """Runs one iteration here."""
    return builder.clone(loop.body, dict(zip(loop.body.block.args, [at, *carried], strict=True)))


def guarded(
    builder: Builder, tests: Values, carried: Values, body: Callable[[Builder], Values]
) -> Values:
    """Runs `body` if all the tests hold, and else passes the carried values on."""
    if not tests:
        return body(builder)
    holds = all_of(builder, tests)
    if not carried:
        return body(builder.when(holds))
    then, otherwise = builder.inside(), builder.inside()
    then.op("scf.yield", body(then))
    otherwise.op("scf.yield", carried)
    types = [value.type for value in carried]
    return builder.op("scf.if", [holds], types, [then.block, otherwise.block]).results


def all_of(builder: Builder, tests: Values) -> SSAValue:
    holds, *others = tests
    for test in others:
        holds = builder.compute("arith.andi", holds, test)
    return holds


def advanced(builder: Builder, start: Index, steps: Index, step: Index) -> Index:
    """`start + steps * step`, which says that it does not wrap, for later proofs to rely on."""
    start, steps, step = (n if isinstance(n, int) else as_index(n) for n in (start, steps, step))
    distance = 0 if steps == 0 else builder.mul(steps, step)
    total = builder.add(start, distance)
    for value in (distance, total):
        if not isinstance(value, int) and all(value is not old for old in (start, steps, step)):
            promise_no_wrap(cast(Operation, value.owner))
    return total


def replace_loop(loop: Operation, results: Values) -> None:
    for old, new in zip(loop.results, results, strict=True):
        named(new, old.name_hint)
    replace(loop, results)
