"""Other shapes of workgroup and tile for a loop that maps straight onto threads."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import product

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.scf import ParallelOp

from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import LANES
from kernelpad.loops.shapes import is_tree
from kernelpad.schedule.map import choose
from kernelpad.schedule.map.unroll import unroll_inner_loops
from kernelpad.schedule.schedules import Direct, Schedule
from kernelpad.schedule.situation import Capacity, Situation, loops_in

_MAX_OPS = 2400


class Mapped:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        if any(map(is_tree, walk(situation.uses[0][0]))):
            raise Fault("it holds a reduction")

    @cached_property
    def _loop(self) -> ParallelOp:
        return self._unrolled()[1]

    @cached_property
    def _usual(self) -> choose.Schedule:
        return choose.choose(self._loop, self._situation.lanes)

    def _unrolled(self) -> tuple[ModuleOp, ParallelOp]:
        module, block = self._situation.instantiate()
        unroll_inner_loops(module)
        return module, loops_in(block)[0]

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        rank, width = min(3, len(self._usual.axes)), self._usual.tile[0]
        threads = {
            1: [(64, 1, 1), (128, 1, 1), (256, 1, 1)],
            2: [(32, 2, 1), (32, 4, 1), (32, 8, 1), (128, 1, 1)],
            3: [(16, 4, 2), (16, 8, 1), (32, 4, 1)],
        }[rank]
        rows = {
            1: [(1, 1)],
            2: [(1, 1), (2, 1), (4, 1), (8, 1)],
            3: [(2, 1), (2, 2), (2, 4), (4, 2)],
        }
        tiles = [(width, *each) for each in (rows[rank] if width == LANES else rows[1])]
        found = [Direct(*pair) for pair in product(threads, tiles)]
        usual = Direct(self._usual.workgroup, self._usual.tile)
        return [each for each in found if each != usual and self.fits(each, capacity)]

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Direct):
            return False
        (width, *rows), rank = schedule.points, len(self._usual.axes)
        has_rows = (rank > 1, rank == 3) if width == LANES else (False, False)
        return (
            width in (1, self._usual.tile[0])
            and all(
                count == 1 or (count and has) for count, has in zip(rows, has_rows, strict=True)
            )
            and all(count == 1 for count in schedule.threads[rank:])
            and 0 < math.prod(schedule.threads) <= capacity.threads
            and math.prod(rows) * len(walk(self._loop)) <= max(_MAX_OPS, len(walk(self._loop)))
        )

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        return []  # The default is this kind's pick.

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Direct)
        module, loop = self._unrolled()
        wanted = replace(self._usual, workgroup=schedule.threads, tile=schedule.points)
        loop.attributes[choose.SCHEDULE] = wanted.to_attribute()
        return module
