"""Cuts a serial loop that is too long for one launch into strips, which the host runs in turn."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.analysis.trips import static_count, trip_counts
from kernelpad.ir.builder import (
    Builder,
    body_of,
    captured_by,
    constant_of,
    find,
    named,
    replace,
    walk,
)
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.ir.simplify import simplify
from kernelpad.ir.source_loops import SourceLoops, location_of
from kernelpad.ir.types import INDEX, MAX_ELEMENTS
from kernelpad.loops.edits import copy_ops, erase, hoisted, needed_for
from kernelpad.loops.effects import is_timeless, writes_memory
from kernelpad.loops.sizes import THREAD_BUDGET, is_open, iterations, strip_length
from kernelpad.schedule.nests import allocate, position_of


def cut_into_strips(outer: scf.ParallelOp, notes: SourceLoops) -> None:
    while outer.parent is not None and iterations(ops := body_of(outer.body)) > THREAD_BUDGET:
        longest = max(ops, key=lambda op: iterations([op]))
        if (length := strip_length([outer], longest)) is None:
            return
        loop = cast(scf.ForOp, longest)
        notes.note(loop.body.block.args[0], "serial", f"it takes a launch per {length} iterations")
        first, outer = _Strips(outer, loop).cut(length)
        cut_into_strips(first, notes)


def open_strip_length(outer: scf.ParallelOp) -> int | None:
    """For a kernel of one point, whose one loop is as long as a run says."""
    loops = [op for op in body_of(outer.body) if op.regions]
    if static_count(outer) != 1 or len(loops) != 1 or is_open(*walk(loops[0])[1:]):
        return None
    return strip_length([outer], loops[0], unknown=MAX_ELEMENTS)


def cut_open_loop(outer: scf.ParallelOp, length: int) -> None:
    _Strips(outer, find(outer, scf.ForOp)[0]).cut(length)


class _Strips:
    """What comes before the loop, a strip of it, and what comes after each get a kernel."""

    def __init__(self, outer: scf.ParallelOp, loop: scf.ForOp) -> None:
        self._outer, self._loop, self._host = outer, loop, Builder.before(outer)
        ops = body_of(outer.body)
        self._before, self._after = ops[: ops.index(loop)], ops[ops.index(loop) + 1 :]
        self._timeless = list(filter(is_timeless, self._before))
        counts = trip_counts(self._host, outer)
        later = [*self._recomputed([loop, *self._after]), loop, *self._after]
        used = {value for op in later for value in (*op.operands, *captured_by(op))}
        kept = [r for op in self._before if not is_timeless(op) for r in op.results if r in used]
        self._saved = {
            value: allocate(self._host, value.type, counts, value.name_hint or "saved")
            for value in (*kept, *loop.results)
        }

    def cut(self, length: int) -> tuple[scf.ParallelOp, scf.ParallelOp]:
        """Gives the first kernel and the last."""
        loop, host = self._loop, self._host
        first, builder, point, mapping = self._kernel(host)
        copy_ops(builder, self._before, mapping)
        starts = dict[SSAValue, SSAValue](zip(loop.results, loop.iter_args, strict=True))
        for value, array in self._saved.items():
            start = starts.get(value, value)
            builder.store(mapping.get(start, start), array, point)

        lower, upper, step = hoisted(loop.operands[:3], self._outer) or loop.operands[:3]
        stride = host.constant(length * constant_of(step), step.type)

        def strip(inner: Builder, start: SSAValue, _nothing: Sequence[SSAValue]) -> list[SSAValue]:
            left = inner.compute("arith.minui", inner.compute("arith.subi", upper, start), stride)
            end = inner.compute("arith.addi", named(start, "strip"), left)
            _, builder, point, mapping = self._resumed(inner, [loop])
            carried = [mapping[result] for result in loop.results]
            copy = builder.keep(loop.clone(mapping))
            copy.operands = [start, end, step, *carried]
            for result, value in zip(loop.results, copy.results, strict=True):
                builder.store(value, self._saved[result], point)
            return []

        host.loop(lower, upper, stride, [], strip)
        last, builder, _, mapping = self._resumed(host, self._after)
        copy_ops(builder, self._after, mapping)
        for array in self._saved.values():
            host.op("memref.dealloc", [array])
        around = cast(Operation, self._outer.parent_op())
        replace(self._outer)
        for kernel in (first, last):
            if not writes_memory(kernel):
                erase(kernel)
        simplify(around)
        return first, last

    def _recomputed(self, ops: Sequence[Operation]) -> list[Operation]:
        used = [value for op in ops for value in (*op.operands, *captured_by(op))]
        return needed_for(used, self._timeless)

    def _kernel(
        self, host: Builder
    ) -> tuple[scf.ParallelOp, Builder, list[SSAValue], dict[SSAValue, SSAValue]]:
        """An empty loop like the outer one, its body, its point, and its counters for the old."""
        outer, old = self._outer, self._outer.body.block.args
        inner = host.inside(*[INDEX] * len(old))
        for counter, model in zip(inner.block.args, old, strict=True):
            named(counter, model.name_hint).location = location_of(model)
        bounds = outer.lowerBound, outer.upperBound, outer.step
        kernel = host.insert(ParallelOp(*bounds, Region(inner.block)))
        builder = Builder.before(inner.op("scf.reduce"))
        point = builder.values(position_of(builder, kernel, axis) for axis in range(len(old)))
        return kernel, builder, point, dict(zip(old, inner.block.args, strict=True))

    def _resumed(
        self, host: Builder, ops: Sequence[Operation]
    ) -> tuple[scf.ParallelOp, Builder, list[SSAValue], dict[SSAValue, SSAValue]]:
        """As `_kernel`, with the values that these ops take from earlier ones."""
        kernel, builder, point, mapping = self._kernel(host)
        mapping |= {value: builder.load(array, point) for value, array in self._saved.items()}
        copy_ops(builder, self._recomputed(ops), mapping)
        return kernel, builder, point, mapping
