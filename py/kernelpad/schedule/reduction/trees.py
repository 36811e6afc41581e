"""Runs a long reduction with whole workgroups, which fold their threads' results between them."""

from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Region, SSAValue

from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    captured_by,
    children,
    named,
    replace,
    terminator_of,
)
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.types import INDEX
from kernelpad.ir.unit import Unit
from kernelpad.loops.edits import copy_ops, needed_for
from kernelpad.loops.shapes import is_tree
from kernelpad.loops.trees import plan_trees
from kernelpad.lower.serial import combine
from kernelpad.schedule.accesses import Accesses, Motion
from kernelpad.schedule.nests import scratch
from kernelpad.schedule.schedules import Schedule, Tree
from kernelpad.schedule.situation import (
    Axes,
    Capacity,
    Situation,
    axes_of,
    count_of,
    counters_at,
    loops_in,
)

_THREADS = 256
_MIN_ROW = 128  # The terms of one output.
_WARP, _SHARE = 32, 16  # The fewest threads of a workgroup, and the fewest terms for each of more.
_ONE_GROUP = 1 << 14  # Terms that one workgroup folds sooner than a second launch would.
_MAX_SHARE, _MAX_UNROLL = 1 << 14, 32
_BUSY_GROUPS = 1024  # Enough to fill a large GPU.


class Trees:
    """Raises `Fault` unless each point of the loop runs one parallel reduction."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        _, outer, inner = self._instantiate()
        self._outputs, self._terms = count_of(axes_of(outer)), count_of(axes_of(inner))
        self._reads_rows = _reads_rows(outer, inner)

    def _instantiate(self) -> tuple[ModuleOp, scf.ParallelOp, scf.ParallelOp]:
        module, block = self._situation.instantiate()
        outer, options = loops_in(block)[0], self._situation.options
        if options.float == "relaxed" and not any(map(is_tree, children(outer))):
            plan_trees(Unit(module, options, set()), lambda _, terms, __: terms >= _MIN_ROW)
        trees = [loop for loop in loops_in(outer.body.block) if is_tree(loop)]
        if len(trees) != 1 or not all(axes_of(loop) for loop in (outer, *trees)):
            raise Fault("it is not one reduction at each point")
        return module, outer, trees[0]

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        threads = min(_THREADS, max(_WARP, 1 << (self._terms // _SHARE).bit_length() >> 1))
        threads = min(threads, 1 << self._terms.bit_length() >> 1)
        groups = min(_BUSY_GROUPS // max(1, self._outputs), self._terms // _THREADS // 4)
        groups = groups if self._terms > _ONE_GROUP else 1
        found = [
            Tree(threads, max(1, int(groups * n)), unroll)
            for n in (1, 2, 4, 0.5)
            for unroll in (8, 16)
        ]
        return [each for each in dict.fromkeys(found) if self.fits(each, capacity)]

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        """Where outputs lie side by side in memory, the default's threads read neighbours."""
        return self.candidates(capacity) if self._outputs < _WARP or self._reads_rows else []

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        return (
            isinstance(schedule, Tree)
            and 0 < schedule.threads <= capacity.threads
            and 0 < schedule.unroll <= _MAX_UNROLL
            and 0 < (threads := schedule.threads * schedule.groups) <= self._terms
            and self._terms // threads <= _MAX_SHARE
            and self._outputs > 0
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Tree)
        module, outer, inner = self._instantiate()
        _Kernels(outer, inner, schedule).write()
        replace(outer)
        return module


def _reads_rows(outer: scf.ParallelOp, inner: scf.ParallelOp) -> bool:
    """True if loads go along the terms, and none jumps from term to term."""
    accesses, term = Accesses(outer), inner.body.block.args[-1]
    loads = [each for each in accesses.all if inner.is_ancestor(each)]
    along = [each for each in loads if accesses.motion(each, term) is Motion.CONTIGUOUS]
    across = (each for each in loads if accesses.motion(each, term) is Motion.SCATTERED)
    return bool(along) and not any(across)


class _Kernels:
    """One folds the terms. If an output takes several workgroups, a second folds their results."""

    def __init__(self, outer: scf.ParallelOp, inner: scf.ParallelOp, schedule: Tree) -> None:
        self._outer, self._inner, self._schedule = outer, inner, schedule
        self._host = Builder.before(outer)
        self._host.origin = inner
        self._points: Axes = axes_of(outer)

    def write(self) -> None:
        threads, groups, terms = self._schedule.threads, self._schedule.groups, axes_of(self._inner)
        kernel, point = self._launch(groups, threads)
        copy_ops(
            kernel,
            needed_for(captured_by(self._inner), body_of(self._outer.body)),
            around := dict(point),
        )

        def term(builder: Builder, at: Index) -> list[SSAValue]:
            return builder.clone(self._inner.body, around | counters_at(builder, terms, at))

        totals = self._fold(kernel, term, count_of(terms), groups * threads)
        if groups > 1:
            start, shape = (
                Builder.at_start(self._host.block, self._inner),
                (count_of(self._points), groups),
            )
            partials = [scratch(start, MemRefType(each.type, shape), "partials") for each in totals]
            leader = _leader(kernel)
            for total, array in zip(totals, partials, strict=True):
                leader.store(total, array, [leader.id("block_id", 1), leader.id("block_id", 0)])
            kernel, point = self._launch(1, width := min(groups, threads))

            def partial(builder: Builder, at: Index) -> list[SSAValue]:
                return [builder.load(array, [builder.id("block_id", 1), at]) for array in partials]

            totals = self._fold(kernel, partial, groups, width)
            for array in partials:
                self._host.op("memref.dealloc", [array])
        self._finish(_leader(kernel), point, totals)

    def _launch(self, groups: int, threads: int) -> tuple[Builder, dict[SSAValue, SSAValue]]:
        body = self._host.inside(*[INDEX] * 12)
        kernel = Builder.before(body.op("gpu.terminator"))
        sizes = self._host.values([groups, count_of(self._points), 1, threads, 1, 1])
        self._host.insert(LaunchOp.of(sizes, Region(body.block)))
        return kernel, counters_at(kernel, self._points, kernel.id("block_id", 1))

    def _fold(
        self,
        kernel: Builder,
        term: Callable[[Builder, Index], list[SSAValue]],
        count: int,
        width: int,
    ) -> list[SSAValue]:
        """Each thread takes every `width`th term, so that neighbours read neighbours."""
        first, unroll = named(kernel.id("global_id", 0), "first"), self._schedule.unroll

        def add(
            builder: Builder, sums: Sequence[SSAValue], base: Index, more: int
        ) -> Sequence[SSAValue]:
            for terms in [term(builder, builder.add(base, n * width)) for n in range(more)]:
                sums = combine(builder, self._inner, sums, terms)
            return sums

        rounds, rest = divmod(count // width - 1, unroll)
        sums: Sequence[SSAValue] = term(kernel, first)
        if rounds:
            sums = kernel.loop(
                0,
                rounds,
                1,
                sums,
                lambda inner, n, sums: add(
                    inner,
                    sums,
                    inner.add(inner.add(inner.mul(n, unroll * width), first), width),
                    unroll,
                ),
            )
        sums = add(kernel, sums, kernel.add(first, (1 + rounds * unroll) * width), rest)
        if count % width:
            then, otherwise = kernel.inside(), kernel.inside()
            then.op("scf.yield", add(then, sums, then.add(first, count - count % width), 1))
            otherwise.op("scf.yield", sums)
            has_more = kernel.compare("slt", first, count % width)
            sums = kernel.op(
                "scf.if", [has_more], self._inner.result_types, [then.block, otherwise.block]
            ).results
        totals = []
        for value, region in zip(sums, terminator_of(self._inner.body).regions, strict=True):
            body = kernel.inside(value.type, value.type)
            body.op(
                "gpu.yield",
                body.clone(region, dict(zip(region.block.args, body.block.args, strict=True))),
            )
            totals += kernel.op("gpu.all_reduce", [value], [value.type], [body.block]).results
        return totals

    def _finish(
        self, leader: Builder, mapping: dict[SSAValue, SSAValue], totals: Sequence[SSAValue]
    ) -> None:
        for op in body_of(self._outer.body):
            if op is self._inner:
                starts = [mapping.get(value, value) for value in self._inner.initVals]
                mapping.update(
                    zip(op.results, combine(leader, self._inner, starts, totals), strict=True)
                )
            else:
                leader.keep(op.clone(mapping))


def _leader(kernel: Builder) -> Builder:
    return kernel.when(kernel.compare("eq", kernel.id("thread_id", 0), 0))
