"""Runs a reduction as a tree: rounds of threads that each fold a share of what is left."""

import math
from collections.abc import Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.trips import trip_counts
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    captured_by,
    replace,
    terminator_of,
)
from kernelpad.ir.diagnostics import error
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.simplify import simplify
from kernelpad.ir.traits import combiner_of
from kernelpad.ir.types import DEVICE_INTEGERS
from kernelpad.ir.unit import Unit
from kernelpad.loops.edits import copy_ops, needed_for
from kernelpad.loops.shapes import is_tree
from kernelpad.loops.zeros import only_signs_a_zero
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.lower.serial import combine
from kernelpad.schedule.nests import allocate, counter_at, host_loops, position_of, unflatten

_THREADS = 65536  # In the first round, for all outputs together.
_LAST_WIDTH = 256  # The partial results that one thread, or the host, folds in the end.
_MAX_SHARE = 4096  # Terms for one thread.


def split_host_reductions(unit: Unit) -> None:
    for loop in host_loops(unit.module):
        if loop.results and find_obstacle(loop) is None:
            _split(unit, loop, None)


def split_reductions(unit: Unit) -> None:
    for loop in host_loops(unit.module):
        if (trees := [*filter(is_tree, body_of(loop.body))]) and find_obstacle(loop) is None:
            for tree in trees:
                _split(unit, cast(scf.ParallelOp, tree), loop)
            simplify(loop)


def _split(unit: Unit, tree: scf.ParallelOp, outer: scf.ParallelOp | None) -> None:
    where = "one thread" if outer else "the host"
    for counter in tree.body.block.args:
        text = f"{_describe(tree)} as a parallel tree, which {where} finishes"
        unit.loops.note(counter, "reduction", text)
    _Tree(tree, outer).split()


def _describe(loop: scf.ParallelOp) -> str:
    firsts = (cast(Operation, each.block.first_op) for each in terminator_of(loop.body).regions)
    nouns = (
        combiner.noun if (combiner := combiner_of(op)) else "result"
        for op, result in zip(firsts, loop.results, strict=True)
        if not only_signs_a_zero(result)
    )
    return f"finds its {' and '.join(dict.fromkeys(nouns))}"


class _Tree:
    """For a reduction on the host, or for one at each point of an outer loop."""

    def __init__(self, loop: scf.ParallelOp, outer: scf.ParallelOp | None) -> None:
        self._loop, self._outer = loop, outer
        self._host = Builder.before(outer or loop)
        self._host.origin = loop
        self._counts = trip_counts(self._host, loop)
        counts = trip_counts(self._host, outer) if outer else []
        self._outputs = {axis: count for axis, count in enumerate(counts) if count != 1}

    def split(self) -> None:
        host, total, rounds = self._host, cast(Index, 1), list[list[SSAValue]]()
        for count in self._counts:
            total = host.mul(total, count)
        if isinstance(total, int) and total not in DEVICE_INTEGERS:
            raise error(self._loop, f"{total} points are over the limit of 2^31. Split the loop.")
        for width in self._widths(total):
            if isinstance(total, int):
                threads = min(total, width)
            else:
                threads = host.compute("arith.minsi", total, width)
            rounds.append(self._round(total, threads, width, rounds[-1] if rounds else None))
            total = threads
        builder = Builder.before(self._loop)
        point = [position_of(builder, self._outer or self._loop, axis) for axis in self._outputs]
        results = builder.loop(
            0,
            total,
            1,
            self._loop.initVals,
            lambda inner, at, sums: combine(
                inner, self._loop, sums, [inner.load(each, [*point, at]) for each in rounds[-1]]
            ),
        )
        after = Builder.after(self._outer) if self._outer else builder
        for array in (array for partials in rounds for array in partials):
            after.op("memref.dealloc", [array])
        replace(self._loop, results)

    def _widths(self, total: Index) -> list[int]:
        """The threads of each round, for one output."""
        counts = self._outputs.values()
        outputs = math.prod(n if isinstance(n, int) else _LAST_WIDTH for n in counts)
        width = max(_THREADS // max(outputs, 1), 1)
        if isinstance(total, int):
            width = max(width, -(-total // _MAX_SHARE))
            if total <= width:
                return [min(width, _LAST_WIDTH)]
        return [width, _LAST_WIDTH] if width > _LAST_WIDTH else [width]

    def _round(
        self, total: Index, threads: Index, width: int, source: Sequence[SSAValue] | None
    ) -> list[SSAValue]:
        host, sizes = self._host, [*self._outputs.values(), threads]
        partials = [allocate(host, type, sizes, "partials") for type in self._loop.result_types]
        body = host.parallel([0] * len(sizes), sizes)
        set_origin(cast(Operation, body.block.parent_op()), Origin.SCHEDULED)
        *point, thread = body.block.args
        thread.name_hint = "first"
        around = self._surroundings(body, point) if source is None else {}

        def terms(builder: Builder, at: SSAValue) -> list[SSAValue]:
            if source is not None:
                return [builder.load(array, [*point, at]) for array in source]
            positions = enumerate(unflatten(builder, at, self._counts))
            counters = [counter_at(builder, self._loop, axis, at) for axis, at in positions]
            mapping = around | dict(zip(self._loop.body.block.args, counters, strict=True))
            return builder.clone(self._loop.body, mapping)

        sums = body.loop(
            body.add(thread, width),
            total,
            width,
            terms(body, thread),
            lambda inner, at, sums: combine(inner, self._loop, sums, terms(inner, at)),
        )
        for value, array in zip(sums, partials, strict=True):
            body.store(value, array, [*point, thread])
        return partials

    def _surroundings(
        self, builder: Builder, point: Sequence[SSAValue]
    ) -> dict[SSAValue, SSAValue]:
        """Computes again what the terms take from the outer loop's body."""
        if (outer := self._outer) is None:
            return {}
        positions = dict(zip(self._outputs, point, strict=True))
        mapping: dict[SSAValue, SSAValue] = {
            counter: counter_at(builder, outer, counter.index, positions.get(counter.index, 0))
            for counter in outer.body.block.args
        }
        copy_ops(builder, needed_for(captured_by(self._loop), body_of(outer.body)), mapping)
        return mapping
