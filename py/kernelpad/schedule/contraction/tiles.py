"""Chooses the tiles of a contraction."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kernelpad.ir.builder import body_of, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import LANES, scalar_of
from kernelpad.loops.shapes import is_tree
from kernelpad.lower.serial import inner_reductions, serialize
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.contraction.cost import Work, tiled_seconds, untiled_seconds
from kernelpad.schedule.contraction.kernel import write_tiles
from kernelpad.schedule.contraction.layout import Layout
from kernelpad.schedule.contraction.recognise import Contraction, contraction_of, is_along_terms
from kernelpad.schedule.schedules import Schedule, Tiled
from kernelpad.schedule.situation import (
    Capacity,
    Situation,
    count_of,
    drop_unit_axes,
    loops_in,
)

_SHAPES = [
    Tiled((16, 8), (8, 8), 16),
    Tiled((16, 16), (8, 8), 8),
    Tiled((16, 16), (8, 8), 16),
    Tiled((16, 8), (8, 8), 8),
    Tiled((8, 16), (8, 8), 16),
    Tiled((8, 8), (8, 8), 8),
    Tiled((8, 8), (8, 8), 16, slices=2),
    Tiled((8, 8), (8, 8), 32, slices=4),
    Tiled((16, 8), (4, 8), 16),
    Tiled((8, 16), (4, 8), 16),
    Tiled((8, 8), (4, 8), 32, slices=2),
    Tiled((16, 16), (4, 4), 16),
    Tiled((16, 8), (4, 4), 16),
    Tiled((8, 8), (4, 4), 16),
    Tiled((8, 8), (4, 4), 32, slices=2),
    Tiled((8, 8), (4, 4), 64, slices=4),
    Tiled((8, 4), (4, 4), 64, slices=8),
    # Few rows, few columns, or both.
    Tiled((32, 4), (4, 4), 16),
    Tiled((32, 1), (4, 8), 16, slices=4),
    Tiled((16, 1), (4, 4), 32, slices=8),
    Tiled((8, 2), (4, 4), 64, slices=16),
    Tiled((4, 32), (4, 4), 16),
    Tiled((4, 8), (4, 4), 64, slices=8),
    Tiled((1, 64), (4, 2), 16, slices=2),
    Tiled((1, 16), (4, 2), 64, slices=8),
    Tiled((4, 4), (4, 4), 64, slices=16),
    Tiled((4, 8), (4, 2), 16),
    Tiled((2, 4), (4, 2), 128, slices=16),
]
_WIDE = [Tiled((16, 8), (8, 16), 8), Tiled((8, 16), (16, 8), 8)]  # These nearly fill the registers.
_GROUPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512)
_MAX_OUTPUTS, _MAX_DEPTH, _MAX_OPS = 128, 32, 8000
_MAX_PARTIALS = 1 << 23
_MOST_CANDIDATES = 10
_DOUBT = 1.15  # The first shape was the fastest for large matrices on an H100.
_FUNCTION, _DIVISION = 30, 8  # Their ops.


def _ops_in(ops: Sequence[Operation]) -> int:
    """For each point, apart from subscripts, which a vector's points share."""

    def weight(op: Operation) -> int:
        if op.name == "arith.constant" or all(scalar_of(each) == "index" for each in op.operands):
            return 0
        return _FUNCTION if op.name.startswith("math.") else _DIVISION if "div" in op.name else 1

    every = (each for op in ops for each in walk(op))
    return sum(weight(op) for op in every if op.name.startswith(("arith.", "math.", "scf.if")))


class Tiles:
    """Raises `Fault` if the loop is no contraction."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        if not situation.is_safe:
            raise Fault("an access may be out of bounds")
        _, found = self._instantiate()
        factors, accesses = (found.columns, found.rows), Accesses(found.loop)
        tail = [op for op in body_of(found.loop.body) if op is not found.sum]
        self._tail = len(tail) + 1
        self._work = Work(
            (count_of(found.columns.axes), count_of(found.rows.axes)),
            count_of(found.terms),
            count_of(found.batch),
            (_ops_in(found.columns.ops), _ops_in(found.rows.ops)),
            tuple(is_along_terms(accesses, each, found.terms) for each in factors),
            _ops_in(tail) + 2,
            any(map(is_tree, walk(situation.uses[0][0]))),
        )

        self._ranked = cache(self._rank)

    def _instantiate(self) -> tuple[ModuleOp, Contraction]:
        module, block = self._situation.instantiate()
        for tree in inner_reductions(loops_in(block)[0]):
            serialize(tree)
        drop_unit_axes(module)
        found = next(map(contraction_of, loops_in(block)), None)
        if found is None:
            raise Fault("it is not a sum of products of rows and columns")
        if self._situation.options.float == "strict" and scalar_of(found.sum.results[0]) == "f32":
            raise Fault("tiles would reorder its sums")
        if self._situation.writes_any(found.loop, [*found.rows.loads, *found.columns.loads]):
            raise Fault("it writes an array that its products read")
        return module, found

    def layout(self, schedule: Tiled) -> Layout:
        return Layout(schedule, self._work.along_terms)

    def _variants(self, shape: Tiled) -> Iterator[Tiled]:
        """With no more depth than there are terms, and the terms shared out in any way."""
        terms, step = self._work.terms, LANES * shape.slices
        shape = replace(shape, depth=min(shape.depth, terms + -terms % step))
        return (replace(shape, groups=n) for n in _GROUPS if n == 1 or n * shape.depth <= terms)

    def _is_within(self, schedule: Tiled, capacity: Capacity) -> bool:
        layout, gpu = self.layout(schedule), capacity.profile
        is_small = (
            layout.registers <= gpu.registers_in_thread and layout.bytes <= gpu.workgroup_bytes
        )
        return is_small and self.fits(schedule, capacity)

    def _rank(self, capacity: Capacity) -> list[tuple[float, Tiled]]:
        """The best variant of each shape, with its seconds."""
        gpu, found = capacity.profile, dict[Tiled, float]()
        for shape in _SHAPES:
            seconds = {
                each: tiled_seconds(self._work, self.layout(each), gpu)
                for each in self._variants(shape)
                if self._is_within(each, capacity)
            }
            if seconds:
                doubt = 1 if shape is _SHAPES[0] else _DOUBT
                found[min(seconds, key=seconds.__getitem__)] = doubt * min(seconds.values())
        return sorted(((seconds, each) for each, seconds in found.items()), key=lambda p: p[0])

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        """The model's best, and some that it cannot judge."""
        best = [each for _, each in self._ranked(capacity)[:_MOST_CANDIDATES]]
        others = [*(replace(each, buffers=2) for each in best[:2]), *_WIDE]
        return [*best, *(each for each in others if self._is_within(each, capacity))]

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        """A gain of less than a launch takes is not worth the building of a larger kernel."""
        gpu = capacity.profile
        if (limit := untiled_seconds(self._work, gpu) - gpu.dispatch_seconds / 2) <= 0:
            return []
        return [each for seconds, each in self._ranked(capacity) if seconds < limit]

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Tiled):
            return False
        layout, work, outputs = self.layout(schedule), self._work, math.prod(schedule.outputs)
        if not (0 < layout.threads <= capacity.threads and outputs and schedule.groups):
            return False
        pairs = zip(work.outputs, layout.sides, strict=True)
        tiled = work.batch * math.prod(count + -count % side.span for count, side in pairs)
        return (
            outputs <= min(_MAX_OUTPUTS, _MAX_OPS // self._tail)
            and 0 < schedule.depth <= _MAX_DEPTH * schedule.slices
            and schedule.outputs[0] % LANES == schedule.depth % (LANES * schedule.slices) == 0
            and schedule.buffers in (1, 2)
            and (schedule.groups == 1 or tiled * schedule.groups <= _MAX_PARTIALS)
            and layout.bytes <= capacity.workgroup_bytes
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Tiled)
        module, found = self._instantiate()
        write_tiles(found, self.layout(schedule), self._situation.lanes)
        return module
