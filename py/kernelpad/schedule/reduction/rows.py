"""Gathers the dispatches that reduce rows and then use them again, as softmax and layer norm do.

A schedule may then give each row to one team of threads, which reads it from memory once.
Attention is gathered too: such rows, with the products that make them and that take them.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.analysis.trips import static_count
from kernelpad.ir.builder import Builder, children, find, move_before, walk
from kernelpad.ir.dialects.dispatch import DispatchOp
from kernelpad.ir.dialects.host_ops import RowsOp
from kernelpad.ir.traits import accesses_of, has_no_effect
from kernelpad.ir.types import MAX_FUSED_ARRAYS, is_memref
from kernelpad.schedule.contraction.recognise import contraction_of
from kernelpad.schedule.dispatches import nest_of
from kernelpad.schedule.riders import with_riders

MIN_ROW = 16  # One thread is best for fewer terms.


class _Work(NamedTuple):
    points: int  # Rows times terms.
    terms: int | None  # Of a reduction.
    written: set[SSAValue]


def _work_of(op: DispatchOp, fewest: int = MIN_ROW) -> _Work | None:
    """None unless it is a map, or one reduction for each point, of sizes that its types give."""
    loop = (nest := nest_of(op)).loop
    folds = [each for each in children(loop) if isinstance(each, scf.ForOp | scf.ParallelOp)]
    if len(folds) > 1 or with_riders(loop)[1:]:
        return None
    for fold in folds:  # A reduction over several axes hands its sums inwards.
        folds += [x for x in children(fold) if isinstance(x, scf.ForOp) and _is_inner(x, fold)]
    rows, *terms = (static_count(each) or 0 for each in (loop, *folds))
    arrays = dict[SSAValue, SSAValue](zip(nest.body.block.args, op.inputs, strict=True))
    stores = (each.array for op in walk(loop) for each in accesses_of(op) if each.writes)
    if not (points := rows * math.prod(terms)) or (terms and math.prod(terms) < fewest):
        return None
    return _Work(points, math.prod(terms) if terms else None, {arrays.get(a, a) for a in stores})


def _is_inner(loop: scf.ForOp, outer: Operation) -> bool:
    return bool(loop.results) and tuple(loop.iter_args) == outer.regions[0].block.args[1:]


def _dispatches_from(first: DispatchOp) -> Iterator[DispatchOp]:
    """As far as nothing between them touches an array's contents."""
    op: Operation | None = first
    while op is not None:
        if isinstance(op, DispatchOp):
            yield op
        elif op.regions or not (
            has_no_effect(op) or isinstance(op, memref.AllocOp | memref.DeallocOp)
        ):
            return
        op = op.next_op


def _run_from(first: DispatchOp) -> list[DispatchOp]:
    """Perhaps a map, then reductions of the same rows, then perhaps a map."""
    run, written, arrays = list[DispatchOp](), set[SSAValue](), set[SSAValue]()
    points = terms = None
    for op in _dispatches_from(first):
        work = _work_of(op)
        arrays.update(filter(is_memref, op.inputs))
        if work is None or len(arrays) > MAX_FUSED_ARRAYS or contraction_of(nest_of(op).loop):
            break
        if run and (work.points != points or written.isdisjoint(op.inputs)):
            break
        if run and (work.terms or terms) != (terms or work.terms or 0):
            break
        run.append(op)
        if terms and not work.terms:
            break
        points, terms = work.points, work.terms
        written |= work.written
    return run


def is_private(array: SSAValue, op: Operation) -> bool:
    """True for a temporary that only the op, and what is in it, has any use for."""
    users = (use.operation for use in array.uses)
    return isinstance(array.owner, memref.AllocOp) and all(
        isinstance(user, memref.DeallocOp) or op.is_ancestor(user) for user in users
    )


def _attention_from(first: DispatchOp) -> list[DispatchOp]:
    """An array that is made, reduced twice and used once more, each time in the next dispatch."""
    run = [*islice(_dispatches_from(first), 4)]
    shared = set(first.inputs).intersection(*(each.inputs for each in run))
    if len(run) < 4 or not any(map(is_memref, shared)):
        return []
    made, peaks, totals, used = (_work_of(each, 1) for each in run)
    if not (made and peaks and totals and used) or made.written.isdisjoint(shared):
        return []
    is_reduced = peaks.terms and peaks.terms == totals.terms == used.terms
    return run if is_reduced and min(made.points, used.points) > peaks.points else []


def gather_rows(module: ModuleOp) -> None:
    for first in find(module, DispatchOp):
        if not isinstance(first.parent_op(), RowsOp) and (run := _attention_from(first)):
            _enclose(run)
    taken = set[Operation]()
    for first in [op for op in walk(module) if isinstance(op, DispatchOp)]:
        if first not in taken and len(run := _run_from(first)) > 1:
            taken.update(run)
            _enclose(run)


def _enclose(run: list[DispatchOp]) -> None:
    """All its arrays are then alive at once."""
    between, op = list[Operation](), run[0].next_op
    while op is not None and op is not run[-1]:
        between += [op] * (op not in run)
        op = op.next_op
    move_before(run[0], [op for op in between if not isinstance(op, memref.DeallocOp)])
    body = Builder(Block(), run[0])
    Builder.before(run[0]).insert(RowsOp.create(regions=[Region(body.block)]))
    move_before(body.op("scf.yield"), run)
