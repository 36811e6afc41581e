"""Makes a plain stencil of one whose edges are padded, mirrored or periodic.

Those come as branches, or as subscripts with `min`, `max` and `mod`. Either way each load is a
choice between a few that lie a fixed distance from the point. One that is not chosen may lie
outside its array, so only a fused kernel can run the result: that takes care of its own addresses.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import (
    Builder,
    body_of,
    move_before,
    named,
    producer,
    replace,
    terminator_of,
)
from kernelpad.ir.simplify import simplify
from kernelpad.ir.types import shape_of
from kernelpad.schedule.accesses import only_loads
from kernelpad.schedule.situation import Axes, axes_of
from kernelpad.schedule.steps.pieces import NotLinear, pieces_of

_MOST_REACH = 16

Choices = list[tuple[range, int]]  # For each run of a counter, a distance from it.


def straighten(loop: scf.ParallelOp) -> set[int]:
    """Gives the axes of the arrays along which a distance now counts round the edge."""
    axes, ops = axes_of(loop), body_of(loop.body)
    if not axes or not all(axes.values()):
        return set()
    straightener = _Straightener(axes)
    for op in ops:
        if isinstance(op, memref.StoreOp):
            straightener.forget(op.memref)
        straightener.rewrite(op, axes)
    simplify(loop)
    return straightener.wrapped


def _where(condition: SSAValue, outcome: bool, axes: Axes) -> Axes:
    """A box around the points at which the condition has that outcome."""
    both = producer(condition, "arith.andi" if outcome else "arith.ori")
    if both:
        return _where(both.operands[1], outcome, _where(both.operands[0], outcome, axes))
    for counter, whole in axes.items():
        with suppress(NotLinear):
            runs = [
                each.run for each in pieces_of(condition, counter, whole) if each.start == outcome
            ]
            return axes | {counter: range(runs[0].start, runs[-1].stop) if runs else whole[:1]}
    return axes


class _Straightener:
    def __init__(self, axes: Axes) -> None:
        self._axes, self.wrapped = axes, set[int]()
        self._loads: dict[tuple[SSAValue | int, ...], SSAValue] = {}

    def forget(self, array: SSAValue) -> None:
        self._loads = {key: value for key, value in self._loads.items() if key[0] is not array}

    def rewrite(self, op: Operation, axes: Axes) -> None:
        """`axes` holds the points at which the op counts."""
        if isinstance(op, scf.IfOp) and op.results and only_loads(op):
            for region, outcome in zip(op.regions, (True, False), strict=True):
                for inner in body_of(region):
                    move_before(op, [inner])
                    self.rewrite(inner, _where(op.cond, outcome, axes))
            pairs = zip(*(terminator_of(region).operands for region in op.regions), strict=True)
            replace(op, [_select(Builder.before(op), op.cond, *pair) for pair in pairs])
        elif isinstance(op, memref.LoadOp) and len(op.indices) == len(axes):
            with suppress(NotLinear):
                choices = [self._choices(op, *each) for each in enumerate(axes.items())]
                replace(op, [self._chosen(op, choices, ())])

    def _choices(self, op: memref.LoadOp, axis: int, along: tuple[SSAValue, range]) -> Choices:
        found: Choices = []
        for piece in pieces_of(op.indices[axis], *along):
            if piece.slope == 1:
                found.append((piece.run, piece.start))
            elif len(piece.run) <= _MOST_REACH and piece.run != self._axes[along[0]]:
                found += [(range(n, n + 1), piece.at(n) - n) for n in piece.run]
            else:
                raise NotLinear
        size = shape_of(op.memref.type)[axis] or 0
        if self._axes[along[0]] == range(size):
            nearest = [(run, (far + size // 2) % size - size // 2) for run, far in found]
            self.wrapped.update([axis] * (nearest != found))
            found = nearest
        return [[*same][-1] for _, same in groupby(found, lambda each: each[1])]

    def _chosen(
        self, op: memref.LoadOp, choices: Sequence[Choices], distances: tuple[int, ...]
    ) -> SSAValue:
        builder, counters = Builder.before(op), [*self._axes]
        if len(distances) == len(choices):
            if (key := (op.memref, *distances)) not in self._loads:
                load = builder.load(op.memref, map(builder.add, counters, distances))
                self._loads[key] = named(load, op.res.name_hint)
            return self._loads[key]
        (_, last), *earlier = choices[len(distances)][::-1]
        value = self._chosen(op, choices, (*distances, last))
        for run, distance in earlier:
            other = self._chosen(op, choices, (*distances, distance))
            is_before = builder.compare("slt", counters[len(distances)], run.stop)
            value = _select(builder, is_before, other, value)
        return value


def _select(builder: Builder, condition: SSAValue, a: SSAValue, b: SSAValue) -> SSAValue:
    return a if a is b else builder.compute("arith.select", condition, a, b)
