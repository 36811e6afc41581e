"""One loop with the values that it is about to run on, and the schedules that could run it."""

from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.ir import Attribute, Operation

from kernelpad.analysis.proof import is_safe
from kernelpad.compiler import Compiled, compile_alternative
from kernelpad.ir.builder import find
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import INDEX, element_of
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.site import extent_of
from kernelpad.schedule.choice import ChoiceOp
from kernelpad.schedule.contraction.tiles import Tiles
from kernelpad.schedule.map.direct import Mapped
from kernelpad.schedule.map.originals import vouch_for
from kernelpad.schedule.reduction.trees import Trees
from kernelpad.schedule.schedules import Default, Fused, Region, Schedule
from kernelpad.schedule.situation import Array, Fixed, Problem, Situation, Target
from kernelpad.schedule.steps.time_steps import TimeSteps

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine

Use = tuple[ChoiceOp, Sequence[Any]]
# Runs the work so many times in the way that the compiler wrote it, or one of those ways.
Plainly = Callable[[int, int], Awaitable[None]]
# These read past the edges on purpose, so they take only loops that are proved to have no fault.
_UNCHECKED = (Tiles, TimeSteps)


@dataclass
class Work:
    """A loop, or a period of a time loop, with the values that it is about to run on."""

    machine: "Machine"
    compiled: Compiled
    op: Operation
    situation: Situation
    arguments: Sequence[Any]
    plainly: Plainly
    target: Target

    @property
    def problems(self) -> Sequence[Problem]:
        built = self.compiled.built
        if self.situation not in built:
            built[self.situation] = [*self._problems()]
        return built[self.situation]

    def _problems(self) -> Iterator[Problem]:
        is_choice = isinstance(self.op, ChoiceOp)
        kinds = (
            [TimeSteps]
            if not is_choice
            else [Tiles, Trees, Mapped]
            if self.situation.uses[0][0].recipe
            else []
        )
        for kind in kinds:
            with suppress(Fault):
                problem = kind(self.situation)
                if kind not in _UNCHECKED or is_safe(self.situation.instantiate()[0]):
                    yield problem

    def candidates(self) -> list[Schedule]:
        regions = map(Region, range(1, len(self.op.regions)))
        return [*regions, *(each for p in self.problems for each in p.candidates(self.target))]

    def problem_for(self, schedule: Schedule) -> Problem | None:
        return next((p for p in self.problems if p.fits(schedule, self.target)), None)

    def allows(self, schedule: Schedule) -> bool:
        if isinstance(schedule, Region):
            return isinstance(self.op, ChoiceOp) and schedule.number < len(self.op.regions)
        return isinstance(schedule, Default) or self.problem_for(schedule) is not None

    def granule(self, schedule: Schedule) -> int:
        """How many times the work is that one round of the schedule does."""
        problem = self.problem_for(schedule) if isinstance(schedule, Fused) else None
        return (
            problem.periods_in(schedule)
            if isinstance(problem, TimeSteps) and isinstance(schedule, Fused)
            else 1
        )

    def modelled(self, times: int) -> Schedule:
        """The cost model's pick, for work that is done so many times."""
        if not self.machine.queue.device.adapter.is_software:
            for problem in self.problems:
                for schedule in problem.worthwhile(self.target):
                    if not isinstance(schedule, Fused) or self.granule(schedule) < times:
                        return schedule
        return Default()

    async def run(self, schedule: Schedule, times: int) -> None:
        # The proof takes it that each view lies within its allocation.
        strays = any(isinstance(v, View) and not extent_of(v).is_inside for v in self.arguments)
        if strays or isinstance(schedule, Default | Region):
            await self.plainly(getattr(schedule, "number", 0), times)
        elif isinstance(schedule, Fused):
            granule = self.granule(schedule)
            if rounds := (times - 1) // granule:
                await self._call(schedule, rounds)
            await self.plainly(0, times - rounds * granule)
        else:
            await self.machine.queue.do_over(lambda: self._call(schedule), times)

    async def _call(self, schedule: Schedule, *more: int) -> None:
        built, key = self.compiled.built, (self.situation, schedule)
        if key not in built:
            problem = self.problem_for(schedule)
            assert problem is not None
            module = problem.build(schedule)
            if isinstance(problem, _UNCHECKED):
                vouch_for(module)
            built[key] = compile_alternative(module, self.compiled)
        program = built[key]
        await self.machine.call(
            program, find(program.module, func.FuncOp)[0], [*self.arguments, *more]
        )


def describe(compiled: Compiled, uses: Sequence[Use]) -> tuple[Situation, list[Any]]:
    """And the values of its arguments."""
    numbers: dict[Hashable, int] = {}
    allocations: dict[Buffer, int] = {}
    arguments: list[Array | Attribute] = []
    values: list[Any] = []

    def number_of(choice: ChoiceOp, position: int, value: Any) -> int | Fixed:
        type = choice.inputs[position].type
        if type == INDEX:
            return Fixed(value)
        key = value if isinstance(value, View) else (choice, position, repr(value))
        if key not in numbers:
            numbers[key] = len(values)
            values.append(value)
            if isinstance(value, View):
                allocation = allocations.setdefault(value.buffer, len(allocations))
                arguments.append(Array(element_of(type), allocation, *value[1:]))
            else:
                arguments.append(type)
        return numbers[key]

    described = tuple(
        (choice, tuple(number_of(choice, *pair) for pair in enumerate(inputs)))
        for choice, inputs in uses
    )
    return Situation(described, tuple(arguments), compiled.options), values
