"""Recognises a parallel loop as a contraction: a sum of products of a row's and a column's terms.

Matmul is one, batched or transposed, and so is a convolution. The factors may be any expressions,
and whatever the loop does with the sum stays as it is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.ir.builder import (
    Builder,
    body_of,
    captured_by,
    find,
    is_outside,
    producer,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.types import INDEX, scalar_of
from kernelpad.schedule.accesses import Access, Accesses, only_loads
from kernelpad.schedule.situation import Axes, axes_of

RING = {"f32": ("arith.addf", "arith.mulf"), "i32": ("arith.addi", "arith.muli")}


_SECTOR = 8  # The elements that memory gives at once.


@dataclass(frozen=True)
class Factor:
    value: SSAValue
    ops: Sequence[Operation]  # Those of the loop that compute it, in order.
    axes: Axes  # The parallel ones that only it depends on.

    @property
    def loads(self) -> list[memref.LoadOp]:
        return [load for op in self.ops for load in find(op, memref.LoadOp)]


@dataclass(frozen=True)
class Contraction:
    loop: scf.ParallelOp
    sum: scf.ForOp
    rows: Factor
    columns: Factor
    batch: Axes
    terms: Axes


def _traffic(accesses: Accesses, ops: Sequence[Access], counter: SSAValue, run: range) -> float:
    """The sectors of memory that the ops touch for each step, in walking along this axis."""
    strides = (accesses.stride(op, counter) for op in ops)
    return sum(min(1, max(stride / _SECTOR, 1 / len(run))) for stride in strides if stride)


def is_along_terms(accesses: Accesses, factor: Factor, terms: Axes) -> bool:
    """Whether it is better read along the terms than along its own axes."""
    last = ([*axes.items()][-1] for axes in (terms, factor.axes))
    deep, wide = (_traffic(accesses, factor.loads, *axis) for axis in last)
    return deep < wide


def contraction_of(loop: scf.ParallelOp) -> Contraction | None:
    """Of a loop that `drop_unit_axes` has seen."""
    sums = [op for op in body_of(loop.body) if isinstance(op, scf.ForOp)]
    stores = [op for op in body_of(loop.body) if isinstance(op, memref.StoreOp)]
    parallel = axes_of(loop)
    terms: Axes = {}
    if len(sums) != 1 or not parallel or not stores or not (pair := _factors(sums[0], terms)):
        return None
    if not all(only_loads(op) or op is sums[0] or op in stores for op in body_of(loop.body)):
        return None
    slices = [_slice(value, loop) for value in pair]
    if any(not inputs <= {*parallel, *terms} for _, inputs in slices):
        return None
    (_, left), (_, right) = slices
    if not all([*parallel.values(), *terms.values()]):
        return None
    accesses = Accesses(loop)

    def ordered(axes: Axes, ops: Sequence[Access]) -> Axes:
        """With the axis along which the ops read best as the fastest."""
        best = min(reversed(axes), key=lambda c: _traffic(accesses, ops, c, axes[c]))
        return {c: axes[c] for c in sorted(axes, key=lambda c: c is best)}

    factors = [
        Factor(value, ops, {c: r for c, r in parallel.items() if c in inputs - (left & right)})
        for value, (ops, inputs) in zip(pair, slices, strict=True)
    ]
    if not all(factor.axes for factor in factors):
        return None
    rows, columns = sorted(
        factors, key=lambda f: -min(accesses.stride(stores[-1], c) or math.inf for c in f.axes)
    )
    rows = replace(rows, axes=ordered(rows.axes, rows.loads))
    columns = replace(columns, axes=ordered(columns.axes, stores))
    batch = {c: r for c, r in parallel.items() if (c in left) == (c in right)}
    moving = {c: run for c, run in terms.items() if len(run) > 1} or terms
    terms = ordered(moving, [*rows.loads, *columns.loads])
    return Contraction(loop, sums[0], rows, columns, batch, terms)


def add_start_last(found: Contraction) -> None:
    """So that the sum's result stands for the products alone."""
    (total,), builder = found.sum.results, Builder.after(found.sum)
    uses = [*total.uses]
    whole = builder.compute(RING[scalar_of(total)][0], found.sum.iter_args[0], total)
    for use in uses:
        use.operation.operands[use.index] = whole


def _factors(loop: scf.ForOp, terms: Axes) -> Sequence[SSAValue] | None:
    """Goes down a nest that hands one sum inwards, and notes its counters."""
    counts = axes_of(loop)
    if len(loop.results) != 1 or not counts or UNSIGNED in loop.attributes or loop.lb.type != INDEX:
        return None
    counter, total = loop.body.block.args
    terms[counter], user = counts[counter], total.get_user_of_unique_use()
    others = [op for op in body_of(loop.body) if op is not user]
    if (
        user is None
        or scalar_of(total) not in RING
        or user.parent_op() is not loop
        or user.results != tuple(terminator_of(loop.body).operands)
        or not user.results[0].has_one_use()
        or not all(map(only_loads, others))
    ):
        return None
    add, multiply = RING[scalar_of(total)]
    if isinstance(user, scf.ForOp):
        return _factors(user, terms)
    if user.name == "math.fma" and user.operands[2] is total:
        return user.operands[:2]
    product = (
        producer(user.operands[user.operands[0] is total], multiply) if user.name == add else None
    )
    return product and product.operands[:]


def _slice(value: SSAValue, loop: Operation) -> tuple[list[Operation], set[SSAValue]]:
    """The ops inside the loop that a value comes from, and the counters or sums that they take."""
    ops, inputs, waiting = set[Operation](), set[SSAValue](), [value]
    while waiting:
        if is_outside(value := waiting.pop(), loop):
            continue
        if not isinstance(value, OpResult) or isinstance(value.op, scf.ForOp):
            inputs.add(value)
        elif (op := cast(Operation, value.op)) not in ops:
            ops.add(op)
            waiting += [*op.operands, *captured_by(op)]
    return [op for op in walk(loop) if op in ops], inputs
