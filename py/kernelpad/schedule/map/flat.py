"""Runs a map over whole arrays as one long row, so that vectors fit whatever its own rows are."""

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp, i64
from xdsl.ir import Block, SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Builder, find, named, producer, replace
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.simplify import simplify
from kernelpad.ir.types import LANES, dense_strides
from kernelpad.schedule.accesses import Access, Accesses
from kernelpad.schedule.map import choose
from kernelpad.schedule.map.widen import has_lanes
from kernelpad.schedule.schedules import Flat, Schedule
from kernelpad.schedule.situation import (
    Array,
    Capacity,
    Situation,
    axes_of,
    count_of,
    counters_at,
    drop_unit_axes,
    loops_in,
)

_THREADS = (128, 256, 64)
_FULL_ROW = 128  # One that a workgroup's row of threads takes in vectors.


def _rejoined(algebra: Algebra, place: Polynomial) -> Polynomial:
    """With each remainder in terms of its quotient, so that a reshape's two parts cancel."""
    for _ in range(len(place.terms)):
        values = [algebra.unknowns[number] for number in place.unknowns]
        if not (rests := [op for value in values if (op := producer(value, "arith.remui"))]):
            break
        whole, divisor = rests[0].operands
        users = (use.operation for use in whole.uses)
        twins = [
            op for op in users if op.name == "arith.divui" and [*op.operands] == [whole, divisor]
        ]
        if not twins:
            break
        rest = algebra.read(rests[0].results[0])
        same = algebra.read(whole) - algebra.read(twins[0].results[0]) * algebra.read(divisor)
        place += place.divide(rest)[0] * (same - rest)
    return place


class Flats:
    """Raises `Fault` unless the loop's points go through each array that it writes in order."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        _, loop, flat = self._instantiate()
        accesses, axes = Accesses(loop), axes_of(loop)
        if find(loop, scf.ForOp) or not all(
            has_lanes(op, accesses, situation.lanes) for op in accesses.ops
        ):
            raise Fault("it has no vector form")
        stores = find(loop, memref.StoreOp)
        runs = [len(run) for run in axes.values() if len(run) > 1]
        if len(runs) < 2 or not stores or not all(op in flat for op in stores):
            raise Fault("it does not write whole arrays of several rows, without gaps")
        self._points, self._row = count_of(axes), runs[-1]
        self._is_elementwise = len(flat) == len(accesses.all)
        last = [counter for counter, run in axes.items() if len(run) > 1][-1]
        self._is_reshaped = not all(accesses.is_row_access(op, last) for op in flat)

    def _instantiate(self) -> tuple[ModuleOp, scf.ParallelOp, dict[Access, Array]]:
        module, block = self._situation.instantiate()
        drop_unit_axes(module)
        loop = loops_in(block)[0]
        return module, loop, self._in_order(block, loop)

    def _in_order(self, block: Block, loop: scf.ParallelOp) -> dict[Access, Array]:
        """The accesses whose place in their array is the number of the point."""
        accesses, axes, found = Accesses(loop), axes_of(loop), dict[Access, Array]()
        arrays = dict[SSAValue, object](zip(block.args, self._situation.arguments, strict=True))
        read, steps = accesses.algebra.read, dense_strides(tuple(map(len, axes.values())))
        number = read(0)
        for (counter, run), step in zip(axes.items(), steps, strict=True):
            number += (read(counter) - run.start) * (step if len(run) > 1 else 0)
        for op in accesses.all:
            array = arrays.get(op.memref)
            if isinstance(array, Array) and array.is_contiguous and op.indices:
                place = read(0)
                for index, stride in zip(op.indices, array.strides, strict=True):
                    place += read(index) * stride
                if _rejoined(accesses.algebra, place) == number:
                    found[op] = array
        return found

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        return [each for each in map(Flat, _THREADS) if self.fits(each, capacity)]

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        """Where rows are short, ragged or unlike. What is broadcast is gathered, at a cost."""
        is_short = self._row < (_FULL_ROW if self._is_elementwise else choose.MIN_VECTOR_ROW)
        pays = is_short or self._row % LANES > 0 or self._is_reshaped
        return self.candidates(capacity) if pays and self._points >= choose.LARGE_MAP else []

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        return isinstance(schedule, Flat) and 0 < schedule.threads <= capacity.threads

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Flat)
        module, loop, flat = self._instantiate()
        host, views = Builder.before(loop), dict[SSAValue, SSAValue]()
        for op, array in flat.items():
            if op.memref not in views:
                groups = ArrayAttr(
                    [ArrayAttr(IntegerAttr(n, i64) for n in range(len(array.sizes)))]
                )
                view = host.op(
                    "memref.collapse_shape", [op.memref], [array.flat.type], reassociation=groups
                )
                views[op.memref] = named(view.results[0], op.memref.name_hint)
        body = host.parallel([0], [self._points])
        (point,) = body.block.args
        for op in flat:
            op.operands = [*op.operands[: -1 - len(op.indices)], views[op.memref], point]
        body.clone(loop.body, counters_at(body, axes_of(loop), point))
        replace(loop)
        simplify(module)
        row = choose.Schedule((0,), (schedule.threads, 1, 1), (LANES, 1, 1))
        find(module, scf.ParallelOp)[0].attributes[choose.SCHEDULE] = row.to_attribute()
        return module
