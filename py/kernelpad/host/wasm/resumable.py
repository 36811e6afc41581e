"""Functions that can stop at certain points, and go on from there in a later call.

Each takes fuel, its caller's frame and the point to go on from, and gives back the fuel that is
left. One that stops writes its live locals to its frame and gives -1, so its callers stop too. They
are then resumed one at a time, the innermost first. That also empties the engine's own stack, which
is how recursion goes deeper than that allows. Until a function stops, its frame is only an address.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from kernelpad.host.wasm.module import (
    BLOCK,
    IF,
    JUMP,
    Construct,
    Function,
    Jump,
    Label,
    Module,
    Set,
    storing,
)
from kernelpad.host.wasm.values import I32, Local, Type, Value, constant, greatest

# The i32s that start a frame. A word for each local follows.
PARENT, FUNCTION, POINT, _SAVED = 0, 4, 8, 16
_FOR_EVER = 1 << 62
_PERIOD = 64  # Statements.


class Stack:
    """What the resumable functions of a module share. Frames go down in memory."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.innermost = module.global_()  # The frame that stopped first, or 0.
        self.limit = module.global_()  # A call whose frame is below it stops at once.
        self.spare_fuel = module.global_()  # What such a call had left.

    def note(self, f: Function, frame: Value, *header: Value) -> None:
        for offset, value in zip((PARENT, FUNCTION, POINT), header, strict=True):
            f.store(frame, value, offset)
        with f.when(~self.innermost):
            f.set(self.innermost, frame)


class _Save(NamedTuple):
    """Stands for the stores of the locals that are alive at this statement."""

    time: int


class _Landing(NamedTuple):
    """A construct that a point comes just before, and what to set on the way there."""

    point: int
    values: Sequence[tuple[Local, Value]] = ()


class Resumable(Function):
    def __init__(self, stack: Stack, parameters: Sequence[Type], results: Sequence[Type]) -> None:
        super().__init__(stack.module, [I32, I32, I32, *parameters], [I32, *results])
        self._stack = stack
        self.fuel, self._parent, self._point, *self.arguments = self.parameters
        self.frame, self._choice = self.local(I32), self.local(I32)
        self._unsaved = {self.fuel, self._parent, self._point, self.frame, self._choice}
        self._landings: dict[Construct, _Landing] = {}
        self._stopped = Construct(BLOCK, 0)

    @cached_property
    def frame_bytes(self) -> int:
        """Once it is written."""
        return _SAVED + 8 * len(self.number_locals())

    def enter(self, cost: int) -> None:
        """Its first statement."""
        stack = self._stack
        self.set(self.fuel, self.fuel - cost)
        with self.when((self.fuel < 0) | (self.frame < stack.limit)) as test:
            self.set(stack.spare_fuel, self.fuel)
            self._stop(test)

    def checkpoint(self) -> None:
        """Stops here if the fuel is spent."""
        with self.when(self.fuel <= 0) as test:
            self._stop(test)

    def spend(self, cost: Value) -> None:
        """The next point sees to it if that is all the fuel."""
        self.set(self.fuel, greatest(self.let(self.fuel - cost), 0))

    @contextmanager
    def metered_loop(self, cost: int) -> Iterator[Construct]:
        """It stops at the top of a turn, and goes on from outside, so a turn has only one test."""
        with self.loop() as loop:
            self.set(self.fuel, self.fuel - cost)
            with self.when(self.fuel < 0):
                self._stop(loop)
            yield loop

    def invoke(
        self, callee: "Resumable", arguments: Sequence[Value], late: Sequence[Value]
    ) -> list[Local]:
        """`late` loads the results of a callee that had stopped, and has since ended."""
        fuel, *results = self.call(callee, self.fuel, self.frame, constant(I32, 0), *arguments)
        self.set(self.fuel, fuel)
        with self.when(self.fuel < 0) as test:
            self._stop(test, [*zip(results, late, strict=True)])
        return results

    def finish(self, values: Sequence[Value]) -> None:
        self.give(self.fuel, *values)

    def abandon(self) -> None:
        """Stops, never to go on."""
        self.jump(self._stopped)

    def _stop(self, landing: Construct, values: Sequence[tuple[Local, Value]] = ()) -> None:
        self._landings[landing] = _Landing(point := len(self._landings) + 1, values)
        self._arm.append(_Save(self.now))
        header = self._parent, constant(I32, self.number), constant(I32, point)
        self.use(self._stack.note, self.frame, *header)
        self.abandon()

    def number_locals(self) -> list[Type]:
        for local in self._unsaved:
            local.last = _FOR_EVER
        return super().number_locals()

    def statements(self) -> list[Any]:
        frame = self._parent - self.frame_bytes
        self._stopped.arms = [self._with_ways_in(self.body, 0)[0]]
        nothing = [constant(I32, -1), *(constant(type, 0) for type in self.results[1:])]
        return [*_setting(self.frame, frame), self._stopped, *(x.code[0] for x in nothing)]

    def _alive(self, time: int, since: int = 0) -> list[Local]:
        return [x for x in self._by_period[time // _PERIOD] if since <= x.first < time <= x.last]

    @cached_property
    def _by_period(self) -> list[list[Local]]:
        """The locals to be saved that are alive at some time in each."""
        periods: list[list[Local]] = [[] for _ in range(self.now // _PERIOD + 1)]
        for local in (each for each in self.locals if each not in self._unsaved):
            for period in periods[local.first // _PERIOD : local.last // _PERIOD + 1]:
                period.append(local)
        return periods

    def _with_ways_in(self, arm: Sequence[Any], since: int) -> tuple[list[Any], int]:
        """The arm with a jump from its start to each construct with points, and the last point.

        A jump restores just the locals that it passes over, so no others seem to be alive.
        """
        stretches: list[list[Any]] = [[]]
        ways: list[tuple[int, list[Any]]] = []
        for each in arm:
            if type(each) is _Save:
                for local in self._alive(each.time):
                    stretches[-1] += self.frame, local, storing(local.type, _slot(local))
                continue
            if type(each) is Construct and (way := self._way_into(each, since)):
                if each.condition:
                    stretches[-1] += _setting(self._choice, each.condition)
                    each.condition = self._choice
                ways.append(way)
                stretches.append([])
            stretches[-1].append(each)
        if not ways:
            return stretches[0], 0
        labels = [Label() for _ in ways]
        statements = [*reversed(labels), choose := Construct(IF, 0, self._point), *stretches[0]]
        for label, (last, restoring), stretch in zip(labels, ways, stretches[1:], strict=True):
            choose.arms[0].append(way := Construct(IF, 0, self._point <= last))
            way.arms = [[*restoring, Jump(JUMP, label)]]
            statements += label, *stretch
        return statements, ways[-1][0]

    def _way_into(self, construct: Construct, since: int) -> tuple[int, list[Any]] | None:
        """Its last point, and what must be set before it to come to any of them."""
        arms = [self._with_ways_in(arm, construct.start) for arm in construct.arms]
        construct.arms, lasts = [arm for arm, _ in arms], [last for _, last in arms]
        landing = self._landings.get(construct)
        if not landing and not any(lasts):
            return None
        alive = self._alive(construct.start, since)
        values = [(local, self.frame.load(local.type, _slot(local))) for local in alive]
        if construct.condition:
            values.append((self._choice, self._point <= lasts[0]))
        if landing:
            values += (pair for pair in landing.values if pair[0] in alive)
            values.append((self._point, self._point * self._point.ne(landing.point)))
        last = max(*lasts, landing.point if landing else 0)
        return last, [token for pair in values for token in _setting(*pair)]


def _slot(local: Local) -> int:
    return _SAVED + 8 * local.index


def _setting(local: Local, value: Value) -> list[Any]:
    return [*value.code, Set(local)]
