"""Makes `scf.parallel` of the outermost loops that are proved parallel and that suit the GPU."""

import math
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType, i1
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import is_allocation, root_of
from kernelpad.analysis.trips import Counted, counters_of, ranges_of, static_trips
from kernelpad.ir.builder import Builder, body_of, children, move_before, named, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.origins import Origin, origin_of, set_origin
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.traits import may_fault
from kernelpad.ir.types import INDEX, MAX_ELEMENTS, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.bounds import find_stray
from kernelpad.loops.candidates import Candidates, is_finished
from kernelpad.loops.edits import functions_of, slice_for, tidy
from kernelpad.loops.effects import Touch, accesses_in, is_timeless, ordered_effect, writes_memory
from kernelpad.loops.nests import Nest, enclose, flatten, inner_loops, nest_at
from kernelpad.loops.proof import Prover
from kernelpad.loops.recurrences import may_be_rewritten, rewrite
from kernelpad.loops.shapes import Loop, ancestors, only_repeats
from kernelpad.loops.sizes import (
    HOST_BUDGET,
    HOST_THREADS,
    THREAD_BUDGET,
    UNKNOWN_COUNT,
    is_open,
    iterations,
    longest_strip,
    most,
    strip_length,
)
from kernelpad.loops.trees import tree_at
from kernelpad.loops.widths import needs_wide_indices
from kernelpad.lower.eligibility import find_obstacle

_FEW = 64  # Threads, or points.
_MAX_LOCAL_ELEMENTS = 4096
# How many launches of a few points are too many: if the host waits for each, and if it does not.
_MAX_ROUND_TRIPS, _MAX_LAUNCHES = 256, 4096


def parallelize(unit: Unit) -> None:
    unit.loops.find_inlined(unit.module)
    roots = Candidates(unit).roots()
    functions = functions_of(root for root in roots if not _stays(root))
    placer = _Placer(unit)
    for root in roots:
        placer.visit(root)
    for function in functions:
        tidy(function)


def _stays(loop: Loop) -> bool:
    """True for a dispatch that has no axis of one point to drop."""
    counts = [*map(static_trips, counters_of(loop))]
    return is_finished(loop) and (1 not in counts or counts == [1])


class _Placer:
    def __init__(self, unit: Unit) -> None:
        self._unit, self._notes = unit, unit.loops
        self._prover = Prover(unit)

    def visit(self, op: Operation) -> None:
        if not isinstance(op, Loop) or not self._place(op):
            for inner in children(op):
                if inner.regions and origin_of(inner) is not Origin.FALLBACK:
                    self.visit(inner)

    def _place(self, loop: Loop) -> bool:
        """True if it now runs on the GPU."""
        verdict = self._prover.verdict(loop)
        if isinstance(loop, scf.ParallelOp):
            if find_obstacle(loop):
                return False
            if _stays(loop):
                self._note_inside(body_of(loop.body))
            elif not (loop.results and self._keep_on_device(loop)):
                self._flatten(nest_at(self._prover, loop))
            return True
        why = verdict.obstacle
        if isinstance(loop, scf.ForOp) and why is None:
            nest = nest_at(self._prover, loop)
            if (why := self._objection(nest)) is None:
                self._launch(nest)
                return True
            why = f"its iterations are independent, but {why}"
        elif isinstance(loop, scf.ForOp) and self._rewrite(loop):
            return True
        self._note_serial(loop, why or "")
        if not (verdict.is_fold and isinstance(loop, scf.ForOp)):
            return False
        is_short = self._is_structured_op(loop) and iterations([loop]) <= THREAD_BUDGET
        is_long = verdict.is_ordered and _suits_one_thread(loop)
        if not (is_short or is_long) or self._unfit(loop):
            return False
        return self._keep_on_device(loop) or (is_long and self._give_one_thread(loop))

    def _rewrite(self, loop: scf.ForOp) -> bool:
        """True if a serial loop has become a scan, scatters or wavefronts."""
        if not may_be_rewritten(loop) or self._unfit(loop):
            return False
        left = rewrite(self._unit, self._prover, loop)
        for each in left or ():
            self.visit(each)
        return left is not None

    def _is_structured_op(self, loop: Operation) -> bool:
        source = self._notes.get(place_of(loop))
        return source is not None and source.name.startswith("linalg.")

    def _note_serial(self, loop: Loop, why: str) -> None:
        counter = loop.body.block.args[0] if isinstance(loop, scf.ForOp) else loop
        self._notes.note(counter, "serial", why)

    def _unfit(self, loop: Counted) -> str | None:
        return why_unfit(loop, is_structured=self._is_structured_op(loop))

    def _objection(self, nest: Nest) -> str | None:
        first, prover = nest.loops[0], self._prover
        if why := self._unfit(first):
            return why
        if first.results and only_repeats(first):
            return "it only repeats the loops in it, so those get the threads"
        if most(*nest.loops) > MAX_ELEMENTS:
            return "they are too many for one launch"
        threads, inner = most(*nest.loops, unknown=UNKNOWN_COUNT), inner_loops(nest.work)
        trees = [op for op in nest.work if not first.results and tree_at(prover, nest.loops, op)]
        work = iterations(op for op in nest.work if op not in trees)
        is_structured = self._is_structured_op(first)
        if threads <= 1 and inner and not is_structured:
            return "there is only one, so the loops in it are taken on their own"
        if threads <= _FEW or work > THREAD_BUDGET:
            widths = [
                most(*nest_at(prover, loop).loops, unknown=UNKNOWN_COUNT)
                for loop in inner
                if prover.verdict(loop).obstacle is None
                and not any(tree.is_ancestor(loop) for tree in trees)
                and (not loop.results or work > THREAD_BUDGET)
            ]
            if max(widths, default=0) >= (
                _FEW if work > THREAD_BUDGET else max(16 * threads, UNKNOWN_COUNT)
            ):
                return "the host runs them in turn, so that the larger loops inside get the threads"
        whole = (op for op in nest.work if op not in trees and not strip_length(nest.loops, op))
        suits_host = threads <= HOST_THREADS or threads * work <= HOST_BUDGET
        if iterations(whole) > THREAD_BUDGET and suits_host:
            return f"each would keep one thread for {work} iterations"
        if threads * (1 + work) < _FEW and not trees and not is_structured and _is_busy(first):
            return "they are too few to be worth a launch each time round the loop outside"
        if not inner and not is_structured and _is_awaited(nest):
            return "the loop outside reads what they write, and would wait for each launch"
        return None

    def _launch(self, nest: Nest) -> None:
        first = nest.loops[0]
        if any(reduction.forgetful for reduction in nest.reductions):
            _fall_back_on_nan(nest)
            self._flatten(nest)
        elif not (first.results and self._keep_on_device(first)):
            self._flatten(nest)

    def _flatten(self, nest: Nest) -> scf.ParallelOp:
        self._note_inside(nest.work)
        is_proved = any(isinstance(loop, scf.ForOp) for loop in nest.loops)
        flat = flatten(nest, self._notes)
        if is_proved:
            set_origin(flat, Origin.PROVED)
        return flat

    def _note_inside(self, ops: list[Operation]) -> None:
        """Why the loops that stay in a thread are serial. The scheduler explains the others."""
        for loop in (each for op in ops for each in walk(op) if isinstance(each, Loop)):
            if why := self._prover.verdict(loop).obstacle:
                self._note_serial(loop, why)

    def _keep_on_device(self, loop: Counted) -> bool:
        """Puts a loop whose results are only stored in a kernel with those stores."""
        if writes_memory(loop) or ordered_effect(loop) or not (ops := _up_to_its_stores(loop)):
            return False
        if find_stray([op for op in ops if op is not loop]):
            return False
        self._note_inside([loop])
        set_origin(enclose(ops, loop), Origin.PROVED)
        return True

    def _give_one_thread(self, loop: scf.ForOp) -> bool:
        """Has a fold leave its results in memory, for the host to load."""
        start, builder, results = Builder.before(loop), Builder.after(loop), loop.results
        uses = [list(result.uses) for result in results]
        cells = [start.allocate("memref.alloc", MemRefType(each.type, ())) for each in results]
        stores = [builder.store(*pair, ()) for pair in zip(results, cells, strict=True)]
        for cell, old in zip(cells, uses, strict=True):
            value = builder.load(named(cell, "folded"), ())
            builder.op("memref.dealloc", [cell])
            for use in old:
                use.operation.operands[use.index] = value
        self._note_inside([loop])
        set_origin(enclose([loop, *stores], loop), Origin.PROVED)
        return True


def why_unfit(loop: Counted, *, is_structured: bool = False) -> str | None:
    """Why the GPU would fail at a loop that the host gets right, or miss its fault."""
    if found := find_obstacle(loop):
        return found.cause
    if stray := find_stray([loop]):
        return f"line {line_of(stray)} goes out of bounds, which the host reports"
    if not is_structured and needs_wide_indices(loop):
        return "its indices may need more than the GPU's 32 bits"
    arrays = [op.results[0] for op in walk(loop) if is_allocation(op)]
    if sum(math.prod(n or 1 for n in shape_of(a.type)) for a in arrays) > _MAX_LOCAL_ELEMENTS:
        return "its own arrays are too large for a thread"
    return None


def _suits_one_thread(loop: scf.ForOp) -> bool:
    """True for a fold that is long, or may be, and that can take as many launches as it needs.

    The host is quicker than one thread, so the gain is only that its arrays stay on the device.
    """
    inner = [op for op in walk(loop)[1:] if isinstance(op, Loop)]
    return (
        (is_open(loop) or iterations([loop]) >= UNKNOWN_COUNT)
        and bool(accesses_in(loop))
        and longest_strip(loop) is not None
        and all(isinstance(op, scf.ForOp) and not is_open(op) for op in inner)
        and INDEX not in loop.result_types
        and not (writes_memory(loop) or _is_busy(loop))
    )


def _is_busy(loop: Operation) -> bool:
    """True if the host would launch the loop very often."""
    around = [op for op in ancestors(loop) if isinstance(op, scf.ForOp)]
    if not around:
        return False
    waits = loop.results or any(isinstance(op, memref.LoadOp) for op in children(around[0]))
    return most(*around) >= (_MAX_ROUND_TRIPS if waits else _MAX_LAUNCHES)


def _is_awaited(nest: Nest) -> bool:
    """True for the only loop in a long one that reads its array and sets its length: a sieve."""
    loop, *others = nest.loops
    around = [op for op in ancestors(loop) if isinstance(op, Loop)]
    if (
        others
        or not around
        or sum(isinstance(op, Loop) for op in walk(around[-1])) > len(around) + 1
    ):
        return False
    written = {root_of(each.array) for each in accesses_in(loop) if each.writes}
    outside = (each for each in accesses_in(around[0]) if not loop.is_ancestor(each.op))
    bounds = [each for axis in ranges_of(loop) for each in axis]
    return (
        any(isinstance(x.op, memref.LoadOp) and root_of(x.array) in written for x in outside)
        and slice_for(bounds, around[0], is_certain=True) is None
        and (isinstance(around[0], scf.WhileOp) or is_open(around[0]) or _is_busy(loop))
    )


def _up_to_its_stores(loop: Counted) -> list[Operation] | None:
    """The loop, the loads that start it and the ops that finish it, now side by side."""
    fed, last = set[SSAValue](loop.results), loop
    following: list[Operation] = []
    while (op := (following or [loop])[-1].next_op) is not None:
        if not (is_timeless(op) or isinstance(op, Touch)):
            break
        following.append(op)
        if not fed.isdisjoint(op.operands):
            fed.update(op.results)
            last = op
    if not isinstance(last, memref.StoreOp):
        return None
    inside, early, made = list[Operation]([loop]), [], set[SSAValue](loop.results)
    for op in following[: following.index(last) + 1]:
        if is_timeless(op) and made.isdisjoint(op.operands) and not may_fault(op):
            early.append(op)
        else:
            inside.append(op)
            made.update(op.results)
    users = {use.operation for value in made for use in value.uses}
    if not users.issubset(inside) or any(value.type == INDEX for value in made):
        return None
    move_before(loop, early)
    loads, op, bounds = [], loop.prev_op, [each for axis in ranges_of(loop) for each in axis]
    while op is not None and (is_timeless(op) or isinstance(op, memref.LoadOp)):
        is_first_value = isinstance(op, memref.LoadOp) and op.res.type != INDEX
        is_first_value = is_first_value and op.results[0] not in bounds
        if is_first_value and all(use.operation in inside for use in op.results[0].uses):
            loads.insert(0, op)
        op = op.prev_op
    move_before(loop, loads)
    return [*loads, *inside]


def _fall_back_on_nan(nest: Nest) -> None:
    """The tree lets a NaN through to its result. Only then does the order matter."""
    loop = nest.loops[0]
    serial, uses = loop.clone(), [list(result.uses) for result in loop.results]
    builder = Builder.after(loop)
    found_nan = builder.constant(0, i1)
    for result, reduction in zip(loop.results, nest.reductions, strict=True):
        if reduction.forgetful:
            is_nan = builder.compute("math.isnan", result, type=i1)
            found_nan = builder.compute("arith.ori", found_nan, is_nan)
    again, done = builder.inside(), builder.inside()
    set_origin(serial, Origin.FALLBACK)
    again.op("scf.yield", again.keep(serial).results)
    done.op("scf.yield", loop.results)
    choice = builder.op("scf.if", [found_nan], loop.result_types, [again.block, done.block])
    for result, old in zip(choice.results, uses, strict=True):
        for use in old:
            use.operation.operands[use.index] = cast(SSAValue, result)
