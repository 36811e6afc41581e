"""Gives each row of a reduction to a team of threads, and picks how large a team is."""

import math

from xdsl.dialects.builtin import ModuleOp

from kernelpad.ir.builder import replace, walk
from kernelpad.ir.types import LANES, bytes_of
from kernelpad.schedule.accesses import Motion
from kernelpad.schedule.reduction.phases import Phases
from kernelpad.schedule.reduction.teams import Kernels, Shape
from kernelpad.schedule.schedules import Schedule, Tree
from kernelpad.schedule.situation import Capacity, Situation

_THREADS = 256  # In a workgroup.
_LINE = 32  # So many neighbouring threads read whole lines of a cache.
_HELD = 32  # The terms that a thread keeps in registers.
_LEAST_SHARE = 16  # The terms that pay for a thread's part in the exchange.
_ONE_GROUP = 1 << 14  # Terms that one workgroup folds sooner than a second launch would.
_ONE_THREAD = 48  # The same, for a thread that goes down a column.
_MAX_SHARE, _MAX_UNROLL, _MAX_OPS = 1 << 14, 32, 3000
_BUSY_GROUPS = 1024  # Enough to fill a large GPU.
_BUSY_THREADS = 1 << 16


def _power_below(count: float) -> int:
    return 1 << max(1, int(count)).bit_length() >> 1


def _power_above(count: float) -> int:
    return 1 << (max(1, math.ceil(count)) - 1).bit_length()


class Trees:
    """Raises `Fault` unless each point runs one reduction, or phases share their rows."""

    def __init__(self, situation: Situation) -> None:
        self._situation, phases = situation, Phases(situation)
        lead, self._is_across = phases.lead, phases.is_across
        rows, terms = ([*map(len, lead.lengths(each))] or [1] for each in (lead.rows, lead.terms))
        self._terms, self._is_alone = math.prod(terms), len(phases.all) == 1
        assert lead.fold
        self._bytes = sum(map(bytes_of, lead.fold.results))
        self._ops = sum(len(walk(each.fold or each.loop)) for each in phases.all)
        # Rows that lie side by side are read as vectors, and a few of them share much work.
        self._rows = self._width = 1
        self._is_scattered = False
        if self._is_across and self._bytes * LANES * _THREADS <= 8 << 10:
            self._rows = rows[-1] if rows[-1] <= LANES else 1 if rows[-1] % LANES else LANES
        elif not self._is_across and lead.terms:
            is_wide = terms[-1] % LANES == 0 and lead.loads(Motion.CONTIGUOUS, lead.terms[-1])
            self._width = LANES if is_wide and situation.lanes else 1
            self._is_scattered = bool(lead.loads(Motion.SCATTERED, lead.terms[-1]))
        self._teams = math.prod(rows) // self._rows

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        threads = self._threads()
        shared = self._teams_in_group(threads)
        groups = _BUSY_GROUPS // math.ceil(self._teams / shared)
        groups = min(groups, self._terms // threads // _LEAST_SHARE)
        if self._terms * shared * self._rows <= _ONE_GROUP or not self._is_alone:
            groups = 1
        if groups > 1 and self._is_across and (more := self._threads_of_one_group(capacity)):
            threads, groups = more, 1
        most = max(1, _MAX_OPS // (self._ops * self._rows * self._width))
        unroll = min(most, 8 if self._is_alone else _HELD // (self._rows * self._width))
        found = [
            Tree(max(1, int(threads * t)), max(1, int(groups * g)), max(1, int(unroll * u)))
            for t, g, u in [
                *((1, 1, 1), (1, 1, 0.5), (1, 1, 2), (0.5, 1, 1), (0.5, 1, 2), (2, 1, 1)),
                *((1, 2, 1), (1, 4, 1), (1, 0.5, 1), (0.25, 1, 1), (4, 1, 1)),
            ]
        ]
        return [each for each in dict.fromkeys(found) if self.fits(each, capacity)]

    def _threads(self) -> int:
        most = _power_below(self._terms // self._width)
        if self._is_across:
            return min(most, _THREADS // min(_LINE, _power_above(self._teams)))
        threads = max(_power_above(self._terms / _HELD), _LINE // LANES)
        return min(most, _THREADS, max(threads, _power_below(_BUSY_THREADS / self._teams)))

    def _threads_of_one_group(self, capacity: Capacity) -> int | None:
        """Narrower strips of columns make more workgroups, which may spare the second launch."""
        fewest = max(1, capacity.profile.run_bytes // (4 * self._rows))
        shared = min(_LINE, max(fewest, _power_below(self._teams / capacity.profile.cores)))
        threads = min(_THREADS // shared, _power_below(self._terms))
        return threads if self._terms <= threads * _ONE_THREAD else None

    def _teams_in_group(self, threads: int) -> int:
        room = _THREADS if self._is_across else _THREADS // 2
        return max(1, min(room // threads, self._teams))

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        """The default gives a row to a thread. That does where there are many, side by side."""
        if self._is_alone:
            pays = self._teams < _BUSY_THREADS or not (self._is_across or self._is_scattered)
        else:  # Few long rows had better each be shared between workgroups.
            shared = self._teams_in_group(self._threads())
            is_busy = self._teams // shared >= capacity.profile.cores
            pays = is_busy or self._terms * shared * self._rows <= 2 * _ONE_GROUP
        return self.candidates(capacity) if pays else []

    def _shape(self, schedule: Tree) -> Shape:
        threads, groups = schedule.threads, schedule.groups
        width = self._width if threads * groups * self._width <= self._terms else 1
        teams = self._teams_in_group(threads)
        return Shape(threads, teams, groups, schedule.unroll, self._rows, width, self._is_across)

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Tree) or not schedule.threads * schedule.groups:
            return False
        shape, threads = self._shape(schedule), schedule.threads * schedule.groups
        return (
            (size := shape.threads * shape.teams) <= capacity.threads
            and 2 * size * self._rows * self._bytes <= capacity.workgroup_bytes
            and 0 < schedule.unroll <= _MAX_UNROLL
            and threads <= self._terms <= threads * _MAX_SHARE
            and (self._is_alone or schedule.groups == 1)
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Tree)
        phases = Phases(self._situation)
        Kernels(phases, self._shape(schedule), self._situation.lanes).write()
        for phase in phases.all:
            replace(phase.loop)
        return phases.module
