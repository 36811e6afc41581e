"""Steps for branches, loops and calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func, scf

from kernelpad.analysis.trips import is_unsigned
from kernelpad.check.reference.frames import CHUNK, Frame, Points, Step, Task
from kernelpad.check.reference.groups import Groups
from kernelpad.check.reference.integers import unsigned
from kernelpad.check.reference.regions import StepMaker, Translator, known
from kernelpad.check.reference.values import Array, Lanes, at, merge, spread, take
from kernelpad.ir.builder import terminator_of, walk
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.limits import MAX_REFERENCE_LOOP_OPS
from kernelpad.ir.symbols import callee_of

MAX_CALL_DEPTH = 64
_LANES_IN_A_START = 4096  # NumPy takes as long over these as over starting the op.
_OPS_IN_AN_ATOMIC = 64


def trip_count(lower: Lanes, upper: Lanes, step: Lanes) -> Lanes:
    if (step <= 0).any():
        raise Fault(f"this loop has a step of {step.min()}. Steps must be positive.")
    last = (unsigned(upper - lower) - 1) // unsigned(step)
    return np.where(upper > lower, last.astype(np.int64) + 1, np.int64(0))


def counters_at(positions: Sequence[Lanes], lower: Sequence[Lanes], steps: Sequence[Lanes]) -> Any:
    return [
        position if not (first.ndim or step.ndim or first or step != 1) else position * step + first
        for position, first, step in zip(positions, lower, steps, strict=True)
    ]


class _Parting:
    """The lanes of a frame as they leave a loop, a few at a time."""

    def __init__(self, frame: Frame, captured: set[int]) -> None:
        self.frame = frame  # Those still in the loop.
        self._count = frame.count
        self._captured = captured
        self._lanes = np.arange(frame.count)
        self._groups: list[Array] = []
        self._results: list[Sequence[Any]] = []

    def go_on(self, staying: Array, values: Sequence[Any]) -> Array:
        """The others leave with their `values`. Gives the lanes that stay."""
        stay, leave = np.flatnonzero(staying), np.flatnonzero(~staying)
        self._groups.append(self._lanes[leave])
        self._results.append([take(value, leave) for value in values])
        self.frame, self._lanes = self.frame.subset(stay, self._captured), self._lanes[stay]
        return stay

    def finish(self, values: Sequence[Any]) -> list[Any]:
        groups, results = [*self._groups, self._lanes], [*self._results, values]
        return [merge(self._count, groups, parts) for parts in zip(*results, strict=True)]


def _for(translator: Translator, op: scf.ForOp) -> Step:
    body, put = translator.body(op.body), translator.setter(op)
    get_bounds, get = translator.getter(op.operands[:3], op), translator.getter(op.iter_args)

    def loop(frame: Frame) -> Task:
        (counter, upper, step), carried = get_bounds(frame), get(frame)
        bounds = (counter, upper, step)
        trips = trip_count(*(map(unsigned, bounds) if is_unsigned(op) else bounds))
        parting, fewest = _Parting(frame, body.captured), int(trips.min())
        for done in range(int(trips.max())):
            if done == fewest:
                stay = parting.go_on(trips > done, carried)
                counter, step, trips, *carried = (
                    take(value, stay) for value in (counter, step, trips, *carried)
                )
                fewest = int(trips.min())
            carried = yield from body.run(parting.frame, (counter, *carried))
            counter = counter + step
            yield
        put(frame, parting.finish(carried))

    return loop


def _while(translator: Translator, op: scf.WhileOp) -> Step:
    before, after = translator.body(op.before_region), translator.body(op.after_region)
    get, put = translator.getter(op.operands), translator.setter(op)
    ops, atomics = len(walk(op)), sum("atomic_rmw" in each.name for each in walk(op))

    def loop(frame: Frame) -> Task:
        parting, carried = _Parting(frame, before.captured | after.captured), get(frame)
        spent = 0
        while True:
            condition, *passed = yield from before.run(parting.frame, carried)
            condition = known(parting.frame, condition, op)
            if not condition.any():
                break
            if not condition.all():
                stay = parting.go_on(condition, passed)
                passed = [take(value, stay) for value in passed]
            spent += (
                ops * (1 + parting.frame.count // _LANES_IN_A_START) + atomics * _OPS_IN_AN_ATOMIC
            )
            if spent > MAX_REFERENCE_LOOP_OPS:
                raise Fault(
                    f"{parting.frame.describe(0)} ran past the CPU reference's limit of "
                    f"{MAX_REFERENCE_LOOP_OPS:,} ops in this loop, so it may never end. Check its "
                    "condition, or run it on the GPU."
                )
            carried = yield from after.run(parting.frame, passed)
            yield
        put(frame, parting.finish(passed))

    return loop


def _branch(translator: Translator, op: scf.IfOp | scf.IndexSwitchOp) -> Step:
    if isinstance(op, scf.IfOp):
        cases, regions = [True], [op.true_region, op.false_region]
    else:
        cases, regions = list(op.cases.iter_values()), [*op.case_regions, op.default_region]
    arms = [translator.body(region) if region.blocks else None for region in regions]
    get, put = translator.getter(op.operands, op), translator.setter(op)

    def branch(frame: Frame) -> Task:
        (selector,) = get(frame)
        masks = [selector] if isinstance(op, scf.IfOp) else [selector == case for case in cases]
        masks.append(~np.any(masks, axis=0) if len(masks) != 1 else ~masks[0])
        groups, results = [], []
        for arm, mask in zip(arms, masks, strict=True):
            if arm is None or not mask.any():
                continue
            if mask.all():
                return put(frame, (yield from arm.run(frame)))
            groups.append(np.flatnonzero(mask))
            results.append((yield from arm.run(frame.subset(groups[-1], arm.captured))))
        put(frame, [merge(frame.count, groups, parts) for parts in zip(*results, strict=True)])

    return branch


def split_bounds(op: scf.ParallelOp, operands: Sequence[Any]) -> list[Sequence[Any]]:
    """The lower bounds, the upper bounds, the steps, and the reductions' initial values."""
    rank = len(op.lowerBound)
    return [*(operands[rank * n : rank * (n + 1)] for n in range(3)), operands[3 * rank :]]


def _parallel(translator: Translator, op: scf.ParallelOp) -> Step:
    """In a kernel one thread takes the iterations in turn. Elsewhere each becomes a lane."""
    body, end = translator.body(op.body), terminator_of(op.body)
    combiners = [translator.combiner(region, end) for region in end.regions]
    get, put = translator.getter(op.operands, op), translator.setter(op)

    def loop(frame: Frame) -> Task:
        lower, upper, steps, initial = split_bounds(op, get(frame))
        points = Points(frame.count, [*map(trip_count, lower, upper, steps)])
        totals = [spread(value, frame.count).copy() for value in initial]

        def locate(numbers: Array) -> tuple[Array, list[Lanes]]:
            lanes, positions = points.locate(numbers)
            starts, strides = ([take(each, lanes) for each in part] for part in (lower, steps))
            return lanes, counters_at(positions, starts, strides)

        def describe(number: int) -> str:
            lanes, counters = locate(np.array([number], np.int64))
            inner = ", ".join(str(at(counter, 0)) for counter in counters)
            return f"{frame.describe(lanes[0])[:-1]}, {inner})"

        def thread_of(number: int) -> int:
            return int(frame.threads[points.locate(np.array([number], np.int64))[0][0]])

        checker = None if translator.is_kernel else frame.chunk.launch.checker
        scope = checker and checker.scope(len(frame.nested) + 1, describe, thread_of)
        for numbers in points.one_at_a_time() if translator.is_kernel else points.pieces(CHUNK):
            lanes, counters = locate(numbers)
            inner = frame.subset(lanes, body.captured)
            inner.nested += [(scope, numbers)] if scope else []
            terms = yield from body.run(inner, counters)
            groups = Groups(lanes) if terms else None
            for term, total, combiner in zip(terms, totals, combiners, strict=True):
                assert groups is not None
                combine, firsts = combiner(inner), groups.firsts
                sums = yield from groups.reduce(
                    combine, spread(known(inner, term, end), inner.count)
                )
                total[lanes[firsts]] = yield from combine(firsts, total[lanes[firsts]], sums)
            yield
        put(frame, totals)

    return loop


def _call(translator: Translator, op: func.CallOp) -> Step:
    """Lowering inlines every call but a recursive one."""
    callee, callees = callee_of(op), translator.callees
    if not callee.body.blocks:
        raise error(op, f"{op.callee} has no body, so a kernel cannot call it. Call it outside.")
    if callee not in callees:
        callees[callee] = None
        callees[callee] = translator.body(callee.body)
    get, put = translator.getter(op.operands), translator.setter(op)

    def call(frame: Frame) -> Task:
        if frame.calls == MAX_CALL_DEPTH:
            raise Fault(f"a kernel's calls nest over the limit of {MAX_CALL_DEPTH}. Use a loop.")
        inner, body = frame.subset(np.arange(frame.count)), callees[callee]
        inner.calls += 1
        assert body is not None
        yield
        put(frame, (yield from body.run(inner, get(frame))))

    return call


def _assert(translator: Translator, op: Any) -> Step:
    get = translator.getter(op.operands, op)

    def check(frame: Frame) -> None:
        (holds,) = get(frame)
        if not holds.all():
            raise Fault(f"assertion failed in {frame.describe(holds.argmin())}: {op.msg.data}")

    return check


STEPS: dict[str, StepMaker] = {
    "scf.for": _for,
    "scf.while": _while,
    "scf.if": _branch,
    "scf.index_switch": _branch,
    "scf.parallel": _parallel,
    "func.call": _call,
    "cf.assert": _assert,
}
