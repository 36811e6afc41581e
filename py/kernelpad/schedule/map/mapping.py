"""Applies each loop's schedule: the loop becomes a `gpu.launch`."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Region, SSAValue

from kernelpad.analysis.trips import trip_counts
from kernelpad.ir.builder import Builder, Index, find, named, replace
from kernelpad.ir.dialects.dispatch import NestOp
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.types import INDEX, LANES
from kernelpad.lower.serial import serialize
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.map.choose import SCHEDULE, Schedule
from kernelpad.schedule.map.widen import Row, Tail, Widener
from kernelpad.schedule.nests import counter_at, unflatten
from kernelpad.schedule.riders import board, is_rider


def map_to_threads(module: ModuleOp) -> None:
    for loop in find(module, scf.ParallelOp):
        if is_rider(loop) and board(loop):
            continue
        if SCHEDULE in loop.attributes and not loop.results:
            _Mapping(loop).apply()
    for root in (op for op in module.ops if not isinstance(op, NestOp)):
        for loop in reversed(find(root, scf.ParallelOp)):  # In kernels, or left on the host.
            serialize(loop)


class _Mapping:
    def __init__(self, loop: scf.ParallelOp) -> None:
        self._loop = loop
        self._schedule = Schedule.from_attribute(loop.attributes[SCHEDULE])
        self._host = Builder.before(loop)
        self._counts = trip_counts(self._host, loop)
        axes = self._schedule.axes
        # The loop's axes behind each of x, y and z, slowest first.
        self._groups = [list(axes[:1]), list(axes[1:2]), list(reversed(axes[2:]))]
        self._extents = [
            reduce(self._host.mul, (self._counts[axis] for axis in group), 1)
            for group in self._groups
        ]
        for group, extent in zip(self._groups, self._extents, strict=True):
            if not isinstance(extent, int):
                named(extent, f"{self._name(group)}_count")

    def apply(self) -> None:
        host, schedule = self._host, self._schedule
        spans = map(int.__mul__, schedule.workgroup, schedule.tile)
        grid = [
            host.ceil_div(extent, span) for extent, span in zip(self._extents, spans, strict=True)
        ]
        kernel = host.inside(*[INDEX] * 12)
        if 0 not in self._extents:
            self._fill(kernel)
        kernel.op("gpu.terminator")
        launch = LaunchOp.of(host.values([*grid, *schedule.workgroup]), Region(kernel.block))
        host.insert(launch)
        replace(self._loop)

    def _name(self, group: Sequence[int]) -> str:
        return "".join(self._loop.body.block.args[axis].name_hint or f"i{axis}" for axis in group)

    def _fill(self, builder: Builder) -> None:
        schedule, tile, counters = self._schedule, self._schedule.tile, self._loop.body.block.args
        firsts: list[Index] = []
        inside: list[SSAValue] = []
        for dimension, (group, extent) in enumerate(zip(self._groups, self._extents, strict=True)):
            points, span = tile[dimension], tile[dimension] * schedule.workgroup[dimension]
            id = builder.id("global_id", dimension) if group else 0
            if points > 1 and not isinstance(id, int):
                named(id, f"{self._name(group)}_tile")
            firsts.append(builder.mul(id, points))
            if not _divides(span, extent, round_up_to=points):
                inside.append(builder.compare("slt", firsts[-1], extent))
        if (guard := _all(builder, inside)) is not None:
            builder = builder.when(guard)
        if tile[0] == 1:
            builder.clone(self._loop.body, self._counters(builder, firsts))
            return
        rows = [
            self._row(builder, firsts, (0, y, z))
            for z, y in product(range(tile[2]), range(tile[1]))
        ]
        width, tail = self._extents[0], None
        if not _divides(LANES, width):
            remaining = named(builder.value(builder.sub(width, firsts[0])), "remaining")
            tail = Tail(remaining, width % LANES if isinstance(width, int) else None)
        widener = Widener(Accesses(self._loop), counters[schedule.axes[0]], tail)
        widener.emit(builder, self._loop.body, rows)

    def _row(self, builder: Builder, firsts: Sequence[Index], steps: Sequence[int]) -> Row:
        positions = list(map(builder.add, firsts, steps))
        checks = [
            builder.compare("slt", position, extent)
            for position, step, extent, points in zip(
                positions, steps, self._extents, self._schedule.tile, strict=True
            )
            if step and not (isinstance(extent, int) and step < (extent % points or points))
        ]
        return Row(self._counters(builder, positions), _all(builder, checks))

    def _counters(self, builder: Builder, positions: Sequence[Index]) -> dict[SSAValue, SSAValue]:
        values: dict[SSAValue, SSAValue] = {}
        for group, position in zip(self._groups, positions, strict=True):
            if group:
                parts = unflatten(
                    builder, builder.value(position), [self._counts[a] for a in group]
                )
                for axis, part in zip(group, parts, strict=True):
                    counter = self._loop.body.block.args[axis]
                    value = counter_at(builder, self._loop, axis, part)
                    values[counter] = named(value, counter.name_hint)
        return values


def _divides(span: int, extent: Index, round_up_to: int = 1) -> bool:
    return isinstance(extent, int) and (extent + -extent % round_up_to) % span == 0


def _all(builder: Builder, conditions: Sequence[SSAValue]) -> SSAValue | None:
    if not conditions:
        return None
    return reduce(lambda a, b: builder.compute("arith.andi", a, b), conditions)
